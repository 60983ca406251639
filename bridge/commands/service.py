"""`worldbridge service`"""

from typing import Annotated

import typer

from worldbridge.startup.compiler import compile_all
from worldbridge.system import service

command = typer.Typer(help="Install or remove the user service and the desktop entry.")


@command.command()
def install(
    enable: Annotated[
        bool, typer.Option(help="Start it, now and at each log-in, besides writing the files.")
    ] = True,
) -> None:
    """Start Worldbridge with your session, and list it in launchers."""
    compile_all()  # or the first to put the headset on would wait for it
    for line in service.install(enable=enable):
        print(line)


@command.command()
def uninstall() -> None:
    """Stop the service and remove its files. Settings, bookmarks and the cache stay."""
    for line in service.uninstall():
        print(line)
