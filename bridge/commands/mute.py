"""`worldbridge mute`"""

from worldbridge.control import client, messages


def command() -> None:
    """Close the microphone."""
    client.ask(messages.Mute())
