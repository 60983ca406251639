"""One thing in one hand: how it sits there, and how fast it has lately moved."""

import math
from collections import deque

from worldbridge.base import maths
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import ZERO, Quat, Vec3
from worldbridge.core.physics.clearance import Clearance

_RECENT_SECONDS = 0.06
_FASTEST, _FASTEST_SPIN = 25.0, 30.0


class Hold:
    """A point of the thing keeps its place in the holder's frame, and the thing turns about it."""

    def __init__(
        self, slot: int, pose: Pose, clearance: Clearance, holder: Pose, facing: Quat, point: Vec3
    ) -> None:
        """The thing turns with `facing`, which need not be the holder's whole rotation."""
        self.slot, self.pose, self.clearance = slot, pose, clearance
        self._point = _within(holder, point)
        self._origin = maths.scaled(_within(pose, point), -1)
        self._turn = maths.multiply(maths.inverse(facing), pose.rotation)
        self._recent: deque[tuple[float, Pose]] = deque()
        """Its middle in stage space, so that no step, turn or teleport counts as a throw."""

    @property
    def distance(self) -> float:
        return math.hypot(*self._point)

    def reel_to(self, distance: float) -> None:
        self._point = maths.scaled(maths.FORWARD, distance)

    def turn(self, axis: Vec3, angle: float) -> None:
        """Turns it about an axis of the frame that it faces with."""
        self._turn = maths.normalised(maths.multiply(maths.about(axis, angle), self._turn))

    def follow(self, holder: Pose, facing: Quat) -> None:
        point = maths.compose(holder, Pose(self._point)).position
        pivot = Pose(point, maths.multiply(facing, self._turn))
        self.pose = maths.compose(pivot, Pose(self._origin))

    def record(self, time: float, rig: Rig) -> None:
        middle, recent = maths.compose(self.pose, Pose(self.clearance.middle)), self._recent
        position = _within(Pose(rig.position, rig.rotation), middle.position)
        rotation = maths.multiply(maths.inverse(rig.rotation), middle.rotation)
        recent.append((time, Pose(position, rotation)))
        while len(recent) > 2 and recent[1][0] <= time - _RECENT_SECONDS:
            recent.popleft()

    def forget_motion(self) -> None:
        self._recent.clear()

    def motion(self, rig: Rig) -> tuple[Vec3, Vec3]:
        """Returns the velocity and the spin that the arm gives it, along the world's axes."""
        if not self._recent or (seconds := self._recent[-1][0] - self._recent[0][0]) <= 0:
            return ZERO, ZERO
        first, last = self._recent[0][1], self._recent[-1][1]
        velocity = maths.scaled(maths.subtract(last.position, first.position), 1 / seconds)
        *axis, w = maths.multiply(last.rotation, maths.inverse(first.rotation))
        angle = math.copysign(2 * math.atan2(math.hypot(*axis), abs(w)), w)
        spin = maths.scaled(maths.unit(axis), angle / seconds)
        return (
            maths.rotate(rig.rotation, _limited(velocity, _FASTEST)),
            maths.rotate(rig.rotation, _limited(spin, _FASTEST_SPIN)),
        )


def _within(frame: Pose, point: Vec3) -> Vec3:
    return maths.rotate(maths.inverse(frame.rotation), maths.subtract(point, frame.position))


def _limited(vector: Vec3, most: float) -> Vec3:
    return maths.scaled(vector, most / max(math.hypot(*vector), most))
