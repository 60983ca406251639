"""`worldbridge export`."""

from pathlib import Path
from typing import Annotated

import typer

from worldbridge.commands.options import (
    Address,
    MapUrl,
    NoScripts,
    Offline,
    Units,
    Up,
    open_options,
)
from worldbridge.settings import load_settings
from worldbridge.startup.compiler import compile_if_watched


def command(
    address: Address,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="The model to write, such as world.glb.")
    ],
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    units: Units = None,
    up: Up = None,
) -> None:
    """Save a world as it is drawn, with its hierarchy, names and materials."""
    from worldbridge.app.lockstep import SCENERY_SECONDS, run_scripts
    from worldbridge.app.world import World
    from worldbridge.export.files import check_destination, save
    from worldbridge.export.graph import to_trimesh

    check_destination(output)  # before the world is loaded for nothing
    settings = load_settings()
    how = open_options(map_url, offline, None, units, up, no_scripts)
    request = how.request(address, settings, lockstep=True, silent=True)
    compile_if_watched()
    with World(request, settings) as world:
        world.settle()
        run_scripts(world, SCENERY_SECONDS)
        world.simulation.show_at(0.0)
        save(to_trimesh(world.scene, world.warn), output)
