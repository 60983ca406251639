"""A batch of changes on its way from a source's process to the scene, in columns."""

from types import GenericAlias
from typing import Any, get_type_hints

import numpy as np
from msgspec import Struct, defstruct

from worldbridge.scene_sync.components.entity import COMPONENTS, Entity, WorldInfo
from worldbridge.scene_sync.source.messages import FromSource

ROW = np.dtype(
    [
        ("key", "<i8"),
        ("parent", "<i8"),
        ("transform", "<f8", 10),
        ("size", "<f4", 3),
        ("offset", "<f4", 3),
        ("colour", "<f4", 4),
        ("visible", "<i8"),
    ]
)
POSITION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
"""The columns of a transform."""


def _column_type(name: str) -> type:
    """The struct for one component's changes: entity `keys[i]` gets `values[picks[i]]`."""
    values = GenericAlias(list, get_type_hints(Entity)[name])
    return defstruct(
        name, [("values", values), ("keys", list[int]), ("picks", list[int])], tag=True
    )


COLUMN_TYPES = {name: _column_type(name) for name in COMPONENTS}
Column: Any = COLUMN_TYPES[COMPONENTS[0]]
for _name in COMPONENTS[1:]:
    Column |= COLUMN_TYPES[_name]


class Delta(Struct, tag=True, omit_defaults=True):
    removed: list[int] = []
    rows: bytes = b""
    """An array of `ROW`. An entity's first row creates it."""
    labels: list[tuple[int, int | str, str, str]] = []
    """Key, id, name and kind."""
    columns: list[Column] = []
    info: WorldInfo | None = None
    complete: bool = False
    """Whether the scene holds the whole world once this delta is applied."""
    messages: list[FromSource] = []
    """Every queued message, even if some earlier changes did not fit into this delta."""
