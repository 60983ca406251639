"""`worldbridge say`"""

from typing import Annotated

import typer

from worldbridge.control import client, messages

Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="The line to say.")]
Everywhere = Annotated[
    bool, typer.Option("--everywhere", help="Reach the whole domain, and not only those nearby.")
]


def command(text: Words, everywhere: Everywhere = False) -> None:
    """Say a line in the chat of the running Worldbridge's world."""
    client.ask(messages.Say(" ".join(text), everywhere))
