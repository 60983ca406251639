"""`worldbridge screenshot`"""

from pathlib import Path
from typing import Annotated

import typer

from worldbridge.commands.options import picture_size
from worldbridge.control import client, messages
from worldbridge.system.terminal import one_line


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save it.")
    ],
    stereo: Annotated[bool, typer.Option("--stereo", help="Both eyes, side by side.")] = False,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Of each eye.")] = None,
) -> None:
    """Save what the running Worldbridge shows."""
    request = messages.Screenshot(
        str(output.absolute()), stereo, picture_size(size) if size else None
    )
    # A first picture may have to wait for shaders to compile.
    print(one_line(client.ask(request, timeout=60)["path"]))
