"""Lines, dots and upright labels in the user's room, which show through whatever is before them."""

import math
from collections.abc import Hashable

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.hud.immediate import glowing
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.panel import HIGHLIGHT

_LINE, _DOT = glowing("box", HIGHLIGHT, on_top=True), glowing("sphere", HIGHLIGHT, on_top=True)


def draw_line(canvas: Canvas, name: Hashable, start: Vec3, end: Vec3, width: float) -> None:
    if length := math.dist(start, end):
        pose = Pose(maths.mix(start, end, 0.5), maths.looking(maths.subtract(end, start)))
        canvas.entities.draw(("line", name), _LINE, pose, (width, width, length))


def draw_dot(canvas: Canvas, name: Hashable, place: Vec3, width: float) -> None:
    canvas.entities.draw(("point", name), _DOT, Pose(place), width)


def facing(head: Pose, place: Vec3) -> Pose:
    """The pose of a panel at that place which faces the user."""
    return Pose(place, maths.looking(maths.subtract(place, head.position)))
