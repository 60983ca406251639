"""The map's widget: the picture from above, with the visitor, other people and a scale."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.material import Rgba
from worldbridge.scene_sync.graph.frame import Overhead
from worldbridge.ui.panel import BACKGROUND, BUTTON, TEXT, Area, Panel

_VISITOR: Rgba = (0.05, 0.6, 1.0, 1.0)
_PERSON: Rgba = (1.0, 0.55, 0.04, 1.0)
_MARGIN, _LINE, _LONGEST_NAME = 0.025, 0.028, 0.2
_POINTER = [(0.0055 * step, 0.036 - 0.005 * step) for step in range(7)]
"""Discs that taper towards the heading: how far ahead each is, and how wide."""


class MapPicture(NamedTuple):
    view: Overhead
    eyes: Pose
    people: Sequence[tuple[str, Vec3]]
    go_to: Callable[[float, float], None]
    """Takes the world's x and z."""

    def press_at(self, right: float, up: float) -> None:
        x, _, z = self.view.centre
        self.go_to(x + right * self.view.width, z - up * self.view.width)

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        panel.card(area, BUTTON)
        panel.overhead(self.view, area)
        self._draw_scale(panel, area)
        for name, position in self.people:
            x, y = self._place(area, position)
            _disc(panel, x, y, 0.036, BACKGROUND)
            _disc(panel, x, y, 0.026, _PERSON)
            name = panel.fitted(name, _LONGEST_NAME, _LINE)
            on_left = x > area.left + area.width / 2
            beside = Area(
                x - 0.038 - area.width if on_left else x + 0.038, y + 0.02, area.width, 0.04
            )
            panel.words(name, beside, _LINE, TEXT, "right" if on_left else "left", BACKGROUND)
        (x, y), yaw = self._place(area, self.eyes.position), maths.yaw_pitch(self.eyes.rotation)[0]
        for rim, colour in ((0.012, TEXT), (0.0, _VISITOR)):
            for ahead, width in _POINTER:
                _disc(
                    panel, x - math.sin(yaw) * ahead, y + math.cos(yaw) * ahead, width + rim, colour
                )

    def _place(self, area: Area, position: Vec3) -> tuple[float, float]:
        """Whoever is off the map shows at its edge."""
        x, _, z = maths.scaled(
            maths.subtract(position, self.view.centre), area.width / self.view.width
        )
        across, down = area.width / 2, area.height / 2
        inside = 1 / max(abs(x) / (across - _MARGIN), abs(z) / (down - _MARGIN), 1)
        return area.left + across + x * inside, area.top - down - z * inside

    def _draw_scale(self, panel: Panel, area: Area) -> None:
        bar = Area(area.left + 0.02, area.top - area.height + 0.022, area.width / 5, 0.006)
        words = Area(bar.left, bar.top + 0.036, bar.width, 0.036)
        panel.card(words._replace(height=0.05).inset(-0.008), BACKGROUND)
        panel.card(bar, TEXT)
        panel.words(f"{self.view.width / 5:g} m", words, _LINE, TEXT, "centre")


def _disc(panel: Panel, x: float, y: float, width: float, colour: Rgba) -> None:
    panel.icon("disc", Area(x - width / 2, y + width / 2, width, width), colour)
