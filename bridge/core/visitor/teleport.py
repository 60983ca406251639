"""Traces and draws the teleport arc."""

import math
from itertools import pairwise

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.hud.immediate import ImmediateEntities, glowing
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.visitor.landing import fault_of
from worldbridge.core.visitor.locomotion import CharacterController

_SPEED = 11.0
_GRAVITY = 9.81
_SEGMENTS = 14
_SEGMENT_SECONDS = 0.2
_DOTS = 16
_GOOD, _BAD = (0.2, 0.85, 1.0, 0.9), (1.0, 0.15, 0.1, 0.7)
_DOT = {good: glowing("sphere", _GOOD if good else _BAD, (0.035,) * 3) for good in (True, False)}
_RING = glowing("torus", _GOOD, (0.6, 0.03, 0.6), ratio=0.06)


class TeleportArc:
    def __init__(
        self, physics: Physics, character: CharacterController, immediate: ImmediateEntities
    ) -> None:
        self._physics, self._character, self._immediate = physics, character, immediate
        self._landing: Vec3 | None = None

    def aim(self, pose: Pose) -> None:
        velocity = maths.scaled(maths.rotate(pose.rotation, maths.FORWARD), _SPEED)

        def point(t: float) -> Vec3:
            return maths.add(maths.add(pose.position, velocity, t), UP, -_GRAVITY * t * t / 2)

        self._landing, seconds = None, _SEGMENTS * _SEGMENT_SECONDS
        corners = [point(i * _SEGMENT_SECONDS) for i in range(_SEGMENTS + 1)]
        for index, (start, end) in enumerate(pairwise(corners)):
            length = math.dist(start, end)
            if hit := self._physics.cast(start, maths.unit(maths.subtract(end, start)), length):
                seconds = (index + hit.distance / length) * _SEGMENT_SECONDS
                if not fault_of(hit, self._physics, self._character):
                    self._landing = hit.point
                break
        for index in range(1, _DOTS + 1):
            dot = _DOT[self._landing is not None]
            self._immediate.draw(("arc", index), dot, Pose(point(seconds * index / _DOTS)))
        if self._landing:
            self._immediate.draw("landing", _RING, Pose(maths.add(self._landing, UP, 0.03)))

    def release(self) -> Vec3 | None:
        """Returns where the feet are to go, if the arc last ended somewhere fit to stand."""
        landing, self._landing = self._landing, None
        return landing
