"""`worldbridge inspect`"""

import logging
from collections import Counter

from worldbridge.app.scene_report import SceneReport, report_scene
from worldbridge.app.world import World
from worldbridge.commands.options import (
    Address,
    Json,
    MapUrl,
    Offline,
    Record,
    Units,
    Up,
    open_options,
)
from worldbridge.settings import load_settings
from worldbridge.system.terminal import print_json, print_table


def command(
    address: Address,
    json: Json = False,
    map_url: MapUrl = None,
    offline: Offline = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Load a world with all of its assets, and report on it. It needs no display."""
    settings = load_settings()
    logging.getLogger(World.__module__).setLevel(logging.ERROR)  # the report has the warnings
    with World(
        open_options(map_url, offline, record, units, up).request(address, settings), settings
    ) as world:
        world.settle()
        world.simulation.show_at(0.0)
        report = report_scene(world.scene, list(world.warnings))
    if json:
        print_json(report)
    else:
        print_table([("World", world.name), *_summary(report)])


def _summary(report: SceneReport) -> list[tuple[str, str]]:
    kinds = Counter(entity.kind for entity in report.entities)
    size = " × ".join(f"{high - low:,.2f}" for low, high in zip(*report.bounds, strict=True))
    return [
        ("Entities", f"{len(report.entities):,}"),
        *((f"  {kind}", f"{count:,}") for kind, count in kinds.most_common()),
        ("Triangles", f"{report.triangles:,}"),
        ("Size", f"{size} m"),
        *(("Warning", warning) for warning in report.warnings),
    ]
