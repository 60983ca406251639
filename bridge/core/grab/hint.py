"""Draws the ring that shows what can be taken."""

import math
from collections.abc import Hashable

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities, glowing

_RING = glowing("torus", (1.0, 0.62, 0.1, 0.9), (1.0, 0.12, 1.0), on_top=True, ratio=0.12)
_UPRIGHT = maths.about((1.0, 0.0, 0.0), math.pi / 2)


def draw_hint(immediate: ImmediateEntities, name: Hashable, point: Vec3, frame: Frame) -> None:
    way = maths.subtract(point, frame.eyes.position)
    pose = Pose(point, maths.multiply(maths.looking(way), _UPRIGHT))
    immediate.draw(("grab", name), _RING, pose, 0.03 * frame.rig.scale + 0.025 * math.hypot(*way))
