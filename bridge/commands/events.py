"""`worldbridge events`"""

from worldbridge.commands.options import Json
from worldbridge.control import client
from worldbridge.system.terminal import print_json


def command(json: Json = True) -> None:
    """Stream what happens in the running Worldbridge's world, as JSON lines."""
    for event in client.events():
        print_json(event)
