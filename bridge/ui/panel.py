"""A flat surface that cards and words are drawn on, afresh in each frame."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.cache.types.material import Rgba
from worldbridge.cache.types.reference import TextLayout
from worldbridge.scene_sync.graph.frame import AtlasImage, Overhead, PanelBatch
from worldbridge.ui.glyph_atlas import GlyphAtlas, Label
from worldbridge.ui.icons import Icon

Align = Literal["left", "centre", "right"]
BACKGROUND: Rgba = (0.008, 0.011, 0.02, 0.985)
TEXT: Rgba = (0.92, 0.94, 1.0, 1.0)
FAINT: Rgba = (0.36, 0.42, 0.52, 1.0)
ALARM: Rgba = (1.0, 0.3, 0.22, 1.0)
ACCENT: Rgba = (0.02, 0.2, 0.42, 1.0)
BUTTON: Rgba = (0.03, 0.04, 0.065, 1.0)
HOVERED: Rgba = (0.05, 0.36, 0.7, 1.0)
HIGHLIGHT: Rgba = (1.0, 0.72, 0.05, 1.0)
_LONGEST_FITTED = 120
_ENDLESS = 1000
"""A size, in lines, that any text fits in."""
_CARD = np.array([(0, 0, 1, -1, 0, 0, 0, 0)], np.float32)
"""A unit square with no glyph, in the form of `Label.quads`."""


class Area(NamedTuple):
    """A rectangle in a panel's units, with y up."""

    left: float
    top: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left <= self.width and 0 <= self.top - y <= self.height

    def inset(self, across: float, down: float = 0.0) -> "Area":
        left, top, width, height = self
        return Area(left + across, top - down, width - 2 * across, height - 2 * down)

    def split(self, height: float, gap: float) -> tuple["Area", "Area"]:
        """Its top part of that height, and what lies below that after a gap."""
        below = Area(self.left, self.top - height - gap, self.width, self.height - height - gap)
        return self._replace(height=height), below


class Panel:
    """Each thing is drawn over those before it."""

    def __init__(self, atlas: GlyphAtlas, pose: Pose, unit: float) -> None:
        """`pose` is in the user's room, and `unit` in its metres. The panel faces its own +Z."""
        self._atlas, self._pose, self._unit = atlas, pose, unit
        self._quads: list[NDArray[np.float32]] = []
        self._placements: list[tuple[float, ...]] = []
        """For each array of quads: its scale in x and y, its origin, and its colour."""
        self._pictures: AtlasImage | None = None
        self._overhead: Overhead | None = None

    def card(self, area: Area, colour: Rgba) -> None:
        self._quads.append(_CARD)
        self._placements.append((area.width, area.height, area.left, area.top, *colour))

    def icon(self, icon: Icon, area: Area, colour: Rgba) -> None:
        self._quads.append(self._atlas.icon(icon))
        self._placements.append((area.width, area.height, area.left, area.top, *colour))

    def picture(self, image: AtlasImage, area: Area, rows: range | None = None) -> None:
        """Draws an RGBA image, or some of its rows. A panel's pictures all come from one image."""
        self._pictures, (height, width, _) = image, image.pixels.shape
        rows, edge = rows or range(height), 0.5 / width  # so that no neighbour bleeds in
        corners = edge, (rows.start + 0.5) / height, 1 - edge, (rows.stop - 0.5) / height
        self._quads.append(np.array([(0, 0, 1, -1, *corners)], np.float32))
        self._placements.append((area.width, area.height, area.left, area.top, 0, 0, 0, -1))

    def overhead(self, view: Overhead, area: Area) -> None:
        """Draws the world from above, as the panel's one picture."""
        self._pictures, self._overhead = view.image, view
        self._quads.append(np.array([(0, 0, 1, -1, 0, 1, 1, 0)], np.float32))
        self._placements.append((area.width, area.height, area.left, area.top, 0, 0, 0, -1))

    def width_of(self, text: str, line: float) -> float:
        quads = self._atlas.label(TextLayout(text, _ENDLESS, 1)).quads
        return float(quads[:, 2].max(initial=0)) * line

    def wrap(self, text: str, width: float, line: float) -> list[str]:
        return self._atlas.wrap(text, width / line)

    def rows(
        self, rows: list[str], left: float, top: float, line: float, colour: Rgba = TEXT
    ) -> None:
        """Draws what `wrap` gave. Many new rows take several frames to appear, and delay none."""
        for number, row in enumerate(rows):
            if self._atlas.affords(TextLayout(row, _ENDLESS, 1)):
                self.words(row, Area(left, top - number * line, math.inf, line), line, colour)

    def fitted(self, text: str, width: float, line: float) -> str:
        """The text on one line, cut with an ellipsis if it is wider than that."""
        shown = text = text[:_LONGEST_FITTED].replace("\n", " ")
        while text and (needed := self.width_of(shown, line)) > width:
            text = text[: max(min(int(len(text) * width / needed), len(text)) - 1, 0)]
            shown = text + "…"
        return shown

    def words(
        self,
        text: str,
        area: Area,
        line: float,
        colour: Rgba = TEXT,
        align: Align = "left",
        backing: Rgba | None = None,
    ) -> None:
        """Wraps the text, and centres it vertically. `backing` is a card that just fits it."""
        width = min(area.width / line, _ENDLESS)
        label = self._atlas.label(TextLayout(text, width, area.height / line, align))
        top = area.top - max(area.height - label.lines * line, 0) / 2
        if backing and len(label.quads):
            self.card(_extent(label, area.left, top, line).inset(-line * 0.7, -line / 4), backing)
        self._quads.append(label.quads)
        self._placements.append((line, line, area.left, top, *colour))

    def batch(self) -> PanelBatch:
        quads = np.concatenate(self._quads)
        counts = [len(some) for some in self._quads]
        placements = np.array(self._placements, np.float32).repeat(counts, axis=0)
        for corner in (quads[:, 0:2], quads[:, 2:4]):
            corner[:] = corner * placements[:, 0:2] + placements[:, 2:4]
        rows = np.hstack([quads, placements[:, 4:]])
        return PanelBatch(
            rows, self._pose, self._unit, self._atlas.image, self._pictures, self._overhead
        )


def intersect(panel: Pose, unit: float, aim: Pose) -> tuple[float, float, float] | None:
    """Where a ray meets a panel's plane from the front: x, y, and the distance along the ray."""
    back = maths.inverse(panel.rotation)
    start = maths.rotate(back, maths.subtract(aim.position, panel.position))
    direction = maths.rotate(back, maths.rotate(aim.rotation, maths.FORWARD))
    if start[2] <= 0 or direction[2] > -1e-6:
        return None
    distance = -start[2] / direction[2]
    x, y, _ = maths.add(start, direction, distance)
    return x / unit, y / unit, distance


def shorten(text: str, length: int) -> str:
    """Puts the text on one line of at most so many characters."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def _extent(label: Label, left: float, top: float, line: float) -> Area:
    start, end = float(label.quads[:, 0].min()), float(label.quads[:, 2].max())
    return Area(left + start * line, top, (end - start) * line, label.lines * line)
