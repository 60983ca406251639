"""`worldbridge daemon`."""

from typing import Annotated

import typer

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
from worldbridge.system.error_log import keep_errors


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
    with Control() as control, keep_errors():
        from worldbridge.app.application import App

        with App(control, settings, how, address, daemon=True) as app:
            from worldbridge.app.displays import DisplayOptions
            from worldbridge.app.loop import Loop

            with Loop(
                app, DisplayOptions(not no_headset, mirror, overlay, tabletop), daemon=True
            ) as loop:
                loop.run()
