"""Moves a visitor who has just arrived inside somebody to a free spot nearby.

It needs nothing from a server. Two who arrive at once both step aside, each a random way, and try
again if they chose alike. Only a visitor who is watching does, so `play` still repeats exactly.
"""

import math
import random
from collections.abc import Iterator

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.frame import Frame
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.visitor.locomotion import DOWN
from worldbridge.core.visitor.placement import Placement
from worldbridge.core.visitor.visitor import Visitor

_ARRIVING_SECONDS = 5.0
"""Time enough to hear who is there."""
_CHECK_SECONDS = 0.25
_TOO_NEAR, _CLEAR = 0.6, 1.1
_RINGS, _SPOTS_A_RING = (1.3, 2.4, 3.5), 8
_FROM_WALLS = 0.4
_HIGHEST_STEP = 0.4
_FARTHEST_GROUND = 100.0


class Spacing:
    def __init__(
        self, visitor: Visitor, placement: Placement, physics: Physics, avatars: PeerAvatars
    ) -> None:
        self._visitor, self._placement = visitor, placement
        self._physics, self._avatars = physics, avatars
        self._arrivals = 0
        self._seconds = self._next_check = 0.0

    def keep_apart(self, frame: Frame) -> None:
        if not frame.input.watched or self._arrivals != self._placement.arrivals:
            self._arrivals, self._seconds, self._next_check = self._placement.arrivals, 0.0, 0.0
            return
        self._seconds += frame.dt
        due = self._next_check <= self._seconds < _ARRIVING_SECONDS
        if not (due and self._placement.placed) or self._visitor.has_moved or frame.rig_override:
            return
        self._next_check = self._seconds + _CHECK_SECONDS
        eyes, heads = self._visitor.eyes, [one.head.position for one in self._avatars.present()]
        if _any_within(_TOO_NEAR, eyes.position, heads):
            for spot in _spots_around(eyes.position):
                if not _any_within(_CLEAR, spot, heads) and self._can_walk(eyes.position, spot):
                    self._placement.place(Pose(spot, eyes.rotation), "drop")
                    self._visitor.blink = 1.0
                    return

    def _can_walk(self, eyes: Vec3, spot: Vec3) -> bool:
        """Whether nothing is in the way, and the ground there is level with the ground here."""
        cast, way = self._physics.cast, maths.subtract(spot, eyes)
        waist = maths.add(eyes, UP, -0.6 * self._visitor.eye_height)
        if any(cast(at, maths.unit(way), math.hypot(*way) + _FROM_WALLS) for at in (eyes, waist)):
            return False
        here, there = (cast(at, DOWN, _FARTHEST_GROUND) for at in (eyes, spot))
        return not here or bool(there and abs(there.distance - here.distance) < _HIGHEST_STEP)


def _any_within(distance: float, eyes: Vec3, heads: list[Vec3]) -> bool:
    x, y, z = eyes
    return any(math.hypot(a - x, c - z) < distance and abs(b - y) < 1.5 for a, b, c in heads)


def _spots_around(eyes: Vec3) -> Iterator[Vec3]:
    for radius in _RINGS:
        first = random.uniform(0, math.tau)
        for step in range(_SPOTS_A_RING):
            angle = first + math.tau * step / _SPOTS_A_RING
            yield maths.add(eyes, (math.cos(angle), 0.0, math.sin(angle)), radius)
