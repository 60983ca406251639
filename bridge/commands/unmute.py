"""`worldbridge unmute`"""

from worldbridge.control import client, messages


def command() -> None:
    """Open the microphone."""
    client.ask(messages.Unmute())
