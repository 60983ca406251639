"""`worldbridge say`"""

import re
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from worldbridge.control import client, messages

Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="The line to say.")]
Everywhere = Annotated[
    bool, typer.Option("--everywhere", help="Reach the whole domain, and not only those nearby.")
]
_OPTION = re.compile(r"-h|--[a-z][a-z-]*")

command = typer.Typer()


class _CommandOfWords(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Words such as -5 and -hot are text. A mistyped option is not, or all would hear it."""
        end = args.index("--") if "--" in args else len(args)
        options = [word for word in args[:end] if _OPTION.fullmatch(word)]
        words = [word for word in args[:end] if word not in options]
        return super().parse_args(ctx, [*options, "--", *words, *args[end + 1 :]])


@command.command(cls=_CommandOfWords)
def say(text: Words, everywhere: Everywhere = False) -> None:
    """Say a line in the chat of the running Worldbridge's world. All after -- is text."""
    client.ask(messages.Say(" ".join(text), everywhere))
