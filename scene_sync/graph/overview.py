"""Viewpoints from which the whole of a box is seen."""

import math

from worldbridge.base.maths import add, looking, mix, scaled, subtract, unit
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.entity import Viewpoint

FOV = math.radians(45)
_MARGIN = 1.05
_NEAREST = 0.3
"""Eyes cannot focus comfortably on anything nearer, in metres."""
_PICTURE_SIDE = unit((0.4, 0.35, 1.0))
_STEEPEST_GAZE = math.radians(15)


def picture_of(low: Vec3, high: Vec3) -> Viewpoint:
    """Returns a view from in front, above and to the right, which the box fills."""
    return _view_from(_PICTURE_SIDE, low, high)


def arrival_at(low: Vec3, high: Vec3) -> Viewpoint:
    """Returns a view for someone whose gaze is level, and who must find the box straight ahead.

    The flatter the box, the more it is seen from above, since a terrain has no edge to see.
    """
    width, height, depth = subtract(high, low)
    flatness = max(1 - height / max(min(width, depth), 1e-12), 0.0)
    level = unit((_PICTURE_SIDE[0], 0.0, _PICTURE_SIDE[2]))
    side = unit((level[0], math.tan(flatness * _STEEPEST_GAZE), level[2]))
    return _view_from(side, low, high)


def _view_from(side: Vec3, low: Vec3, high: Vec3) -> Viewpoint:
    """A small box is not approached closely. The field of view narrows instead."""
    radius = _MARGIN * max(math.dist(low, high) / 2, 1e-4)
    distance = max(radius / math.sin(FOV / 2), _NEAREST)
    position = add(mix(low, high, 0.5), side, distance)
    return Viewpoint(position, looking(scaled(side, -1)), 2 * math.asin(radius / distance))
