"""`worldbridge stop`"""

from worldbridge.control import client


def command() -> None:
    """End the running Worldbridge."""
    client.stop()
