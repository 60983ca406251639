"""`worldbridge snapshot`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from worldbridge.base.vectors import Vec3
from worldbridge.commands.options import (
    Address,
    MapUrl,
    NoScripts,
    Offline,
    Record,
    Units,
    Up,
    open_options,
    picture_size,
)
from worldbridge.settings import load_settings
from worldbridge.startup.compiler import compile_if_watched
from worldbridge.xr.picture_formats import format_for


def command(
    address: Address,
    output: Annotated[Path, typer.Option("-o", "--output", help="The picture to write.")],
    stereo: Annotated[bool, typer.Option("--stereo", help="Both eyes, side by side.")] = False,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of each eye.")] = "1280x720",
    at: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="Where the eyes are.")] = None,
    look_at: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="What they face.")] = None,
    time: Annotated[float, typer.Option(metavar="S", help="World time.")] = 0.0,
    fov: Annotated[float | None, typer.Option(min=1, max=170, help="Vertical, in degrees.")] = None,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Save one frame of a world, once everything in it has loaded."""
    if not math.isfinite(time):
        raise typer.BadParameter(f"{time} is not a time", param_hint="--time")
    width, height = picture_size(size)
    eyes, target = _point(at, "--at"), _point(look_at, "--look-at")
    format_for(output)  # before the world is loaded for nothing
    settings = load_settings()
    how = open_options(map_url, offline, record, units, up, no_scripts)
    request = how.request(address, settings, lockstep=True, silent=True)

    from worldbridge.app.snapshot import SnapshotOptions, save_snapshot
    from worldbridge.app.world import World

    options = SnapshotOptions(width, height, stereo, eyes, target, fov and math.radians(fov), time)
    compile_if_watched()
    with World(request, settings) as world:
        save_snapshot(world, settings.render, options, output)


def _point(text: str | None, option: str) -> Vec3 | None:
    if text is None:
        return None
    try:
        x, y, z = map(float, text.split(","))
        if math.hypot(x, y, z) < 1e9:
            return x, y, z
    except ValueError:
        pass
    raise typer.BadParameter(f"{text} is not X,Y,Z", param_hint=option)
