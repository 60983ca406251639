"""`worldbridge say`"""

import re
from typing import Annotated

import typer

from worldbridge.control import client, messages

Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="The line to say.")]
Everywhere = Annotated[
    bool, typer.Option("--everywhere", help="Reach the whole domain, and not only those nearby.")
]

command = typer.Typer()


# A word such as "-5" is part of the line.
@command.command(context_settings={"ignore_unknown_options": True})
def say(text: Words, everywhere: Everywhere = False) -> None:
    """Say a line in the chat of the running Worldbridge's world."""
    for word in text:
        if re.fullmatch(r"--[a-z][a-z-]*", word):  # a mistyped option must not be said to all
            raise typer.BadParameter(f"there is no option {word}. To say it, quote the whole line.")
    client.ask(messages.Say(" ".join(text), everywhere))
