"""Places the user's real room in the world, given where the visitor's feet are."""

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
        self.lift = 0.0
        """The height that raises a seated user to standing height."""
        self._front = 0.0
        """The way that the user faced in their room when last centred."""
        self._set(ZERO, 0.0)

    @property
    def eye_height(self) -> float:
        return self.head.position[1] + self.lift

    @property
    def heading(self) -> float:
        return self.yaw + maths.yaw_pitch(self.head.rotation)[0]

    def rig(self, feet: Vec3) -> Rig:
        x, y, z = maths.subtract(feet, self._turned_anchor)
        return Rig((x, y + self.lift, z), self._rotation)

    def face(self, heading: float) -> None:
        """Puts the body right under the head, and turns the room so that they look that way."""
        self._front = maths.yaw_pitch(self.head.rotation)[0]
        self._set(self._under_head(), heading - self._front)

    def recentre(self) -> None:
        self.face(self.yaw + self._front)

    def turn(self, angle: float) -> None:
        """Turns the room about the head, which stays where it is in the world."""
        lean = maths.subtract(self._under_head(), self._anchor)
        lean = maths.rotate(maths.about(UP, -angle), lean)
        self._set(maths.subtract(self._under_head(), lean), self.yaw + angle)

    def take_stride(self) -> Vec3:
        """Returns how far the body must go, in the world, to keep up with a user who walks."""
        lean = maths.subtract(self._under_head(), self._anchor)
        if (length := math.hypot(*lean)) <= _LEAN:
            return ZERO
        if length > _LONGEST_STRIDE:  # tracking was lost, or another display has taken over
            self._set(self._under_head(), self.yaw)
            return ZERO
        stride = maths.scaled(lean, 1 - _LEAN / length)
        self._set(maths.add(self._anchor, stride), self.yaw)
        return maths.rotate(self._rotation, stride)

    def _set(self, anchor: Vec3, yaw: float) -> None:
        """Sets the point of the room's floor that the body stands on, and the room's turn."""
        self._anchor, self.yaw = anchor, yaw
        self._rotation = maths.about(UP, yaw)
        self._turned_anchor = maths.rotate(self._rotation, anchor)

    def _under_head(self) -> Vec3:
        return self.head.position[0], 0.0, self.head.position[2]
