"""When and where a walker's feet land."""

import math
from dataclasses import dataclass

from worldbridge.base import maths
from worldbridge.base.input import Side
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.types import Walker
from worldbridge.core.ticks import TICK

STEP = 0.7
_HALF_STANCE = 0.11
_ROUNDING = 1e-4
"""At the usual speed a step is a whole number of ticks, and rounding must not add one."""
_LONGEST_MOVE = 1.5
"""A longer move in one tick is a teleport."""


@dataclass(slots=True)
class Gait:
    feet: Vec3
    last_landing: Vec3
    """Steps are measured from here, so that swaying on the spot makes none."""
    last_foot: Side = "right"
    fall: float = 0.0
    """How far they dropped in their latest tick in the air."""

    def touch_down(self, walker: Walker) -> float:
        """Returns, once, the speed at which they have come down from a jump or a fall."""
        if walker.hovering:
            return 0.0
        speed, self.fall = self.fall / TICK, 0.0
        return speed

    def advance(self, walker: Walker) -> tuple[Side, Vec3] | None:
        """Follows the walker for a tick. If a foot has landed, returns which and where."""
        before = self.feet
        if any(walker.carried):
            before = maths.add(before, walker.carried)
            self.last_landing = maths.add(self.last_landing, walker.carried)
        moved = math.dist(before, walker.feet)
        if walker.hovering:
            self.fall = self.feet[1] - walker.feet[1] if moved <= _LONGEST_MOVE else 0.0
        self.feet = walker.feet
        if walker.hovering or moved > _LONGEST_MOVE:
            self.last_landing = walker.feet
            return None
        x, z = walker.feet[0] - self.last_landing[0], walker.feet[2] - self.last_landing[2]
        if walker.scale <= 0 or math.hypot(x, z) < STEP * walker.scale - _ROUNDING:
            return None
        self.last_landing = walker.feet
        self.last_foot = "left" if self.last_foot == "right" else "right"
        right = math.cos(walker.yaw), 0.0, -math.sin(walker.yaw)
        aside = _HALF_STANCE * walker.scale * (1 if self.last_foot == "right" else -1)
        return self.last_foot, maths.add(walker.feet, right, aside)
