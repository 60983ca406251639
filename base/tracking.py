"""What is tracked of a person: the head and the hands, from which the rest of the body follows."""

import math

import numpy as np
from msgspec import Struct

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT, Side
from worldbridge.base.pose import Pose

FINGER_ANGLES = 20
_FIST_IN_HAND = (0.0, 0.075, 0.028)
_ACROSS_PALM = maths.about((1, 0, 0), math.radians(180 + 20))
"""A handle lies across the palm at a slant: the knuckles point a little towards its top."""
_WRIST_IN_GRIP = {
    "left": maths.multiply(_ACROSS_PALM, maths.about((0, 1, 0), math.pi / 2)),
    "right": maths.multiply(_ACROSS_PALM, maths.about((0, 1, 0), -math.pi / 2)),
}


def wrist_at(side: Side, grip: Pose) -> Pose:
    """Converts OpenXR's grip pose to that of the wrist, as in `TrackedHand`."""
    rotation = maths.multiply(grip.rotation, _WRIST_IN_GRIP[side])
    return Pose(maths.subtract(grip.position, maths.rotate(rotation, _FIST_IN_HAND)), rotation)


def grip_at(side: Side, wrist: Pose) -> Pose:
    """The inverse of `wrist_at`."""
    return maths.compose(wrist, Pose(_FIST_IN_HAND, maths.inverse(_WRIST_IN_GRIP[side])))


class TrackedHand(Struct, frozen=True, gc=False):
    """A hand, in the space of its `Tracking`."""

    wrist: Pose
    """As the hand joint of `humanoid`: +Y points to the knuckles, and +Z out of the palm."""
    fingers: tuple[float, ...] = (0.0,) * FINGER_ANGLES
    """Radians from rest. For each of `humanoid.FINGERS`: a turn about its Z, then three bends."""
    pointer: Pose = Pose()
    beam: float = 0.0
    """The length of the pointer's beam, or 0 if none is shown."""


class Tracking(Struct, frozen=True, gc=False):
    """A person's head and hands. In a message they are in world space."""

    eyes: Pose
    floor: float = math.nan
    """The height of the ground under their feet, or NaN in the air."""
    height: float = STANDING_EYE_HEIGHT
    """How far their eyes are above the ground when they stand straight."""
    left: TrackedHand | None = None
    right: TrackedHand | None = None

    def row(self) -> tuple[object, ...]:
        """Returns a value for one row of a `TRACKING` array."""
        hands = self.left or _NO_HAND, self.right or _NO_HAND
        return (
            self.eyes.position + self.eyes.rotation,
            self.floor,
            self.height,
            (self.left is not None, self.right is not None),
            [hand.wrist.position + hand.wrist.rotation for hand in hands],
            [hand.fingers for hand in hands],
            [hand.pointer.position + hand.pointer.rotation for hand in hands],
            [hand.beam for hand in hands],
        )


_NO_HAND = TrackedHand(Pose())

TRACKING = np.dtype(
    [
        ("eyes", "f8", 7),
        ("floor", "f8"),
        ("height", "f8"),
        ("has_hand", "u1", 2),
        ("wrists", "f8", (2, 7)),
        ("fingers", "f4", (2, FINGER_ANGLES)),
        ("pointers", "f8", (2, 7)),
        ("beams", "f4", 2),
    ],
    align=True,
)
"""`Tracking` for many people. A pose is a position and then a rotation; a pair is left, right."""
