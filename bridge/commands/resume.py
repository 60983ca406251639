"""`worldbridge resume`"""

from worldbridge.control import client, messages


def command() -> None:
    """Obey the controllers and hands again."""
    client.ask(messages.Resume())
