"""`worldbridge view`."""

import logging
from typing import Annotated

import typer

from worldbridge.app.display_options import DisplayOptions
from worldbridge.base.errors import WorldbridgeError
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
from worldbridge.control import client
from worldbridge.control.server import AlreadyRunning, Control
from worldbridge.settings import load_settings
from worldbridge.startup.launch import launch
from worldbridge.xr.desktop.window_system import has_desktop

log = logging.getLogger(__name__)


def command(
    address: Annotated[
        str | None, typer.Argument(help="A world. By default, the demo.", metavar="ADDRESS")
    ] = None,
    no_headset: NoHeadset = False,
    no_mirror: Annotated[bool, typer.Option("--no-mirror", help="Open no window.")] = False,
    frames: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End after N frames.")
    ] = None,
    overlay: Overlay = False,
    tabletop: Tabletop = False,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Open a world in the headset, if there is one, and in the mirror window."""
    settings, how = load_settings(), open_options(map_url, offline, record, units, up, no_scripts)
    if address == "%u":  # WiVRn leaves the field code of an earlier version's desktop entry
        address = None
    world = "demo" if address is None else address
    try:
        control = Control()
    except AlreadyRunning:
        # A launcher gives no address, and must not take the visitor from where they are.
        if address is not None or not client.status().worlds:
            client.join(world, how)
        log.info("Worldbridge was running already; 'worldbridge status' shows where it is")
        for option, given in (("--overlay", overlay), ("--tabletop", tabletop)):
            if given:
                log.warning("%s applies only at the start: run 'worldbridge stop' first", option)
        return
    displays = DisplayOptions(not no_headset, has_desktop() and not no_mirror, overlay, tabletop)
    with control:
        if frames is None and not (displays.headset or displays.mirror):
            raise WorldbridgeError(
                "there is no display to use: 'worldbridge snapshot' saves a picture"
            )
        launch(control, settings, how, world, displays, daemon=False, frames=frames)
