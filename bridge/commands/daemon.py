"""`worldbridge daemon`."""

from typing import Annotated

import typer

from worldbridge.app.display_options import DisplayOptions
from worldbridge.commands.options import (
    MapUrl,
    NoHeadset,
    NoScripts,
    Offline,
    Overlay,
    Record,
    Tabletop,
    Units,
    Up,
    open_options,
)
from worldbridge.control.server import Control
from worldbridge.settings import load_settings
from worldbridge.startup.launch import launch


def command(
    address: Annotated[
        str | None, typer.Argument(help="A world to start in.", metavar="[ADDRESS]")
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Open the mirror window.")] = False,
    no_headset: NoHeadset = False,
    overlay: Overlay = False,
    tabletop: Tabletop = False,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Run as a service: wait for a headset, show it the world, and outlive it."""
    settings, how = load_settings(), open_options(map_url, offline, record, units, up, no_scripts)
    displays = DisplayOptions(not no_headset, mirror, overlay, tabletop)
    with Control() as control:
        launch(control, settings, how, address, displays, daemon=True)
