"""`worldbridge inspect`"""

import logging
from collections import Counter
from contextlib import nullcontext
from typing import Annotated

import typer

from worldbridge.app.lockstep import run_scripts
from worldbridge.app.scene_report import SceneReport, report_scene
from worldbridge.app.world import World
from worldbridge.base import kernels
from worldbridge.commands.options import (
    Address,
    Json,
    MapUrl,
    NoScripts,
    Offline,
    Record,
    Units,
    Up,
    open_options,
)
from worldbridge.scene_sync.address import MODEL_ENDINGS
from worldbridge.settings import load_settings
from worldbridge.startup.compiler import compile_if_watched
from worldbridge.system.terminal import print_json, print_table

_LONGEST_TIME = 86400


def command(
    address: Address,
    json: Json = False,
    time: Annotated[float, typer.Option(metavar="S", help="The world time to report on.")] = 0.0,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Load a world with all of its assets, and report on it. It needs no display."""
    if not 0 <= time <= _LONGEST_TIME:
        raise typer.BadParameter(f"{time} is not from 0 to {_LONGEST_TIME}", param_hint="--time")
    settings = load_settings()
    logging.getLogger(World.__module__).setLevel(logging.ERROR)  # the report has the warnings
    how = open_options(map_url, offline, record, units, up, no_scripts)
    request = how.request(address, settings, lockstep=True, silent=True)
    lone_model = address.lower().endswith(MODEL_ENDINGS)
    if not lone_model:
        compile_if_watched()
    # One entity is too little work to be worth starting Numba for.
    with kernels.interpreted() if lone_model else nullcontext(), World(request, settings) as world:
        world.has_visitor = not lone_model
        world.settle()
        run_scripts(world, time)
        world.simulation.show_at(time)
        report = report_scene(world.scene, list(world.warnings), world.scripts.status)
    if json:
        print_json(report)
    else:
        print_table([("World", world.name), *_summary(report)])


def _summary(report: SceneReport) -> list[tuple[str, str]]:
    kinds = Counter(entity.kind for entity in report.entities)
    size = " × ".join(f"{high - low:,.2f}" for low, high in zip(*report.bounds, strict=True))
    running, failed = report.scripts.running, report.scripts.failed
    return [
        ("Entities", f"{len(report.entities):,}"),
        *((f"  {kind}", f"{count:,}") for kind, count in kinds.most_common()),
        ("Triangles", f"{report.triangles:,}"),
        ("Size", f"{size} m"),
        *([("Scripts", f"{running:,} running, {failed:,} failed")] if running or failed else []),
        *(("Warning", warning) for warning in report.warnings),
    ]
