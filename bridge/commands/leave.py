"""`worldbridge leave`"""

from worldbridge.control import client, messages


def command() -> None:
    """Leave the current world."""
    client.ask(messages.Leave())
