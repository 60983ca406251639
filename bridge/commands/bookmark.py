"""`worldbridge bookmark`"""

from typing import Annotated

import typer

from worldbridge.commands.options import Json, MapUrl, Units, Up, open_options
from worldbridge.control import client, messages
from worldbridge.scene_sync.address import normalise, without_secret
from worldbridge.system import bookmarks
from worldbridge.system.terminal import one_line, print_json, print_table

command = typer.Typer()


@command.callback(invoke_without_command=True)
def _default(context: typer.Context, json: Json = False) -> None:
    """List, add or remove bookmarks. 'worldbridge join NAME' goes to one."""
    if context.invoked_subcommand is None:
        show(json)


@command.command("list")
def show(json: Json = False) -> None:
    """List the bookmarks."""
    rows = [(mark.name, without_secret(mark.address)) for mark in bookmarks.load_bookmarks()]
    if json:
        print_json([{"name": name, "address": address} for name, address in rows])
    elif rows:
        print_table(rows)
    else:
        print("There are no bookmarks; 'worldbridge bookmark add NAME' makes one.")


@command.command()
def add(
    name: Annotated[str, typer.Argument(help="By default, the world's own.")] = "",
    address: Annotated[str | None, typer.Argument(help="By default, where you are now.")] = None,
    map_url: MapUrl = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Bookmark an address, or the place where the running Worldbridge is."""
    if address is None:
        if units or up:
            raise typer.BadParameter("they need an ADDRESS.", param_hint="--units and --up")
        name = client.ask(messages.Bookmark(name))["name"]
    else:
        how = open_options(map_url, units=units, up=up)
        bookmarks.add_bookmark(bookmarks.Bookmark(name, normalise(address), None, how))
    print(f"Bookmarked {one_line(name)}")


@command.command()
def remove(name: str) -> None:
    """Remove a bookmark."""
    bookmarks.remove_bookmark(name)
