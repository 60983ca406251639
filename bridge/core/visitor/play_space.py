"""How the user's own room lies in the world, given where the visitor's feet are."""

import math

from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import UP, ZERO, Vec3

_LEAN = 0.15
"""The head may stray this far before the body follows it."""
_LONGEST_STRIDE = 1.0


class PlaySpace:
    def __init__(self) -> None:
        self.head: Pose = Input().head
        self.yaw = 0.0
        self.lift = 0.0
        """Raises a seated user to standing height."""
        self._anchor: Vec3 = ZERO
        """The point of the room's floor that the body stands on."""
        self._front = 0.0
        """The way that the user faced in their room when last centred."""

    @property
    def eye_height(self) -> float:
        return self.head.position[1] + self.lift

    @property
    def heading(self) -> float:
        return self.yaw + maths.yaw_pitch(self.head.rotation)[0]

    def rig(self, feet: Vec3) -> Rig:
        rotation = maths.about(UP, self.yaw)
        floor = maths.subtract(feet, maths.rotate(rotation, self._anchor))
        return Rig(maths.add(floor, UP, self.lift), rotation)

    def face(self, heading: float) -> None:
        """Puts the body right under the head, and turns the room so that they look that way."""
        self._anchor, self._front = self._under_head(), maths.yaw_pitch(self.head.rotation)[0]
        self.yaw = heading - self._front

    def recentre(self) -> None:
        self.face(self.yaw + self._front)

    def turn(self, angle: float) -> None:
        """About the head, which stays where it is in the world."""
        lean = maths.subtract(self._under_head(), self._anchor)
        lean = maths.rotate(maths.about(UP, -angle), lean)
        self._anchor, self.yaw = maths.subtract(self._under_head(), lean), self.yaw + angle

    def take_stride(self) -> Vec3:
        """How far, in the world, the body must go to keep up with a user who walks about."""
        lean = maths.subtract(self._under_head(), self._anchor)
        if (length := math.hypot(*lean)) <= _LEAN:
            return ZERO
        if length > _LONGEST_STRIDE:  # tracking was lost, or another display has taken over
            self._anchor = self._under_head()
            return ZERO
        stride = maths.scaled(lean, 1 - _LEAN / length)
        self._anchor = maths.add(self._anchor, stride)
        return maths.rotate(maths.about(UP, self.yaw), stride)

    def _under_head(self) -> Vec3:
        return self.head.position[0], 0.0, self.head.position[2]
