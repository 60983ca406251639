"""A flat surface to lay cards and words on, over everything else."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Literal, NamedTuple

from worldbridge.base import maths
from worldbridge.base.pose import Pose, Rig
from worldbridge.cache.types.material import Rgba
from worldbridge.core.hud.immediate import ImmediateEntities, glowing
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Text

Align = Literal["left", "centre", "right"]
PAPER: Rgba = (0.008, 0.011, 0.02, 0.985)
INK: Rgba = (0.92, 0.94, 1.0, 1.0)
FAINT: Rgba = (0.36, 0.42, 0.52, 1.0)
ALARM: Rgba = (1.0, 0.3, 0.22, 1.0)
ACCENT: Rgba = (0.02, 0.2, 0.42, 1.0)


class Area(NamedTuple):
    """In a sheet's units, with y up."""

    left: float
    top: float
    width: float
    height: float

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top - self.height / 2

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left <= self.width and 0 <= self.top - y <= self.height

    def inset(self, across: float, down: float = 0.0) -> "Area":
        left, top, width, height = self
        return Area(left + across, top - down, width - 2 * across, height - 2 * down)


class Panel:
    """Things lie in the order that they first appeared, so give a new layout a new name."""

    def __init__(
        self, immediate: ImmediateEntities, name: Hashable, rig: Rig, pose: Pose, unit: float
    ) -> None:
        """`pose` is in stage space, and `unit` in stage metres. The sheet faces its own +Z."""
        placed = maths.in_world(rig, pose)
        self._immediate, self._name = immediate, name
        self._frame = Rig(placed.position, placed.rotation, unit * rig.scale)

    def card(self, name: Hashable, area: Area, colour: Rgba) -> None:
        scale = self._frame.scale
        size = (area.width * scale, area.height * scale, scale)
        self._immediate.draw((self._name, name), _card(colour), self._place(area), size)

    def words(
        self,
        name: Hashable,
        text: str,
        area: Area,
        line: float,
        colour: Rgba = INK,
        align: Align = "left",
    ) -> None:
        self.lay(name, _words(text, area.width, area.height, line, colour, align), area)

    def lay(self, name: Hashable, look: Entity, area: Area) -> None:
        self._immediate.draw((self._name, name), look, self._place(area), self._frame.scale)

    def _place(self, area: Area) -> Pose:
        frame = self._frame
        offset = maths.rotate(frame.rotation, (*area.middle, 0.0))
        return Pose(maths.add(frame.position, offset, frame.scale), frame.rotation)


def meeting(panel: Pose, unit: float, aim: Pose) -> tuple[float, float, float] | None:
    """Where a ray meets a sheet's plane from the front: x, y, and how far it went."""
    back = maths.inverse(panel.rotation)
    start = maths.rotate(back, maths.subtract(aim.position, panel.position))
    way = maths.rotate(back, maths.rotate(aim.rotation, maths.FORWARD))
    if start[2] <= 0 or way[2] > -1e-6:
        return None
    distance = -start[2] / way[2]
    x, y, _ = maths.add(start, way, distance)
    return x / unit, y / unit, distance


def cut(text: str, length: int) -> str:
    """On one line, and no longer than that."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


@lru_cache(maxsize=32)
def _card(colour: Rgba) -> Entity:
    return glowing("quad", colour, on_top=True)


@lru_cache(maxsize=512)
def _words(
    text: str, width: float, height: float, line: float, colour: Rgba, align: Align
) -> Entity:
    words = Text(text, line, align=align, vertical_align="centre", on_top=True)
    return Entity(text=words, size=(width, height, 0.0), colour=colour, no_shadow=True)
