"""`worldbridge pause`"""

from worldbridge.control import client, messages


def command() -> None:
    """Ignore the controllers and hands."""
    client.ask(messages.Pause())
