"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from worldbridge.app.open_options import OpenOptions
from worldbridge.base import model_axes
from worldbridge.scene_sync.address import with_home

_LARGEST_SIDE = 16384

Address = Annotated[
    str,
    typer.Argument(help="A world: demo, a file or folder, a URL, or a name.", metavar="ADDRESS"),
]
MapUrl = Annotated[
    list[str] | None,
    typer.Option(
        "--map-url", metavar="PREFIX=FOLDER", help="Read URLs under PREFIX from a local folder."
    ),
]
Offline = Annotated[bool, typer.Option("--offline", help="Use only the cache and mapped folders.")]
NoScripts = Annotated[bool, typer.Option("--no-scripts", help="Run none of the world's scripts.")]
Record = Annotated[
    Path | None, typer.Option("--record", metavar="FILE", help="Save an Overte visit's packets.")
]
Units = Annotated[
    model_axes.Units | None, typer.Option("--units", help="The unit of a model's coordinates.")
]
Up = Annotated[model_axes.Up | None, typer.Option("--up", help="The axis that is up in a model.")]
NoHeadset = Annotated[bool, typer.Option("--no-headset", help="Leave any headset alone.")]
Overlay = Annotated[bool, typer.Option("--overlay", help="Show over another OpenXR program.")]
Tabletop = Annotated[bool, typer.Option("--tabletop", help="Show the world as a miniature.")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def open_options(
    map_url: list[str] | None = None,
    offline: bool = False,
    record: Path | None = None,
    units: model_axes.Units | None = None,
    up: model_axes.Up | None = None,
    no_scripts: bool = False,
) -> OpenOptions:
    return OpenOptions(
        mappings=tuple(map(_mapping, map_url or ())),
        offline=offline,
        no_scripts=no_scripts,
        record=str(record.absolute()) if record else None,
        units=units,
        up=up,
    )


def _mapping(text: str) -> tuple[str, str]:
    # Either side may hold an = of its own, so the split is the one that leaves a folder.
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    splits = [(prefix, folder) for prefix, folder in splits if prefix and folder]
    for prefix, folder in splits:
        if (path := with_home(folder)).is_dir():
            return prefix, str(path.resolve())
    problem = f"there is no folder {splits[0][1]}" if splits else f"{text} is not PREFIX=FOLDER"
    raise typer.BadParameter(problem, param_hint="--map-url")


def picture_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})[xX×]([0-9]{1,5})", text.strip())
    if not match or not all(1 <= int(side) <= _LARGEST_SIDE for side in match.groups()):
        problem = f"{text} is not WIDTHxHEIGHT, each from 1 to {_LARGEST_SIDE}"
        raise typer.BadParameter(problem, param_hint="--size")
    return int(match[1]), int(match[2])
