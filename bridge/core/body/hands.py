"""Turns a controller or a tracked hand into a wrist and the angles of its fingers."""

import math

from worldbridge.base import humanoid, maths
from worldbridge.base.input import Hand, Side
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import wrist_at
from worldbridge.base.vectors import Vec3

_OPEN = (0.2, 0.25, 0.15)
_FIST = (1.35, 1.55, 0.95)
_THUMB_OPEN, _THUMB_DOWN = (0.1, 0.1, 0.1), (0.4, 0.55, 0.7)
_GRIP_FROM_AIM = Pose((0.0, -0.03, 0.09), maths.about((1, 0, 0), math.radians(60)))
"""Where a usual controller is held, for a runtime that gives no grip."""
_FROM_WRIST = {
    side: [
        maths.multiply(
            maths.inverse(humanoid.STANDARD.rotations[humanoid.INDEX[f"{side.title()}Hand"]]),
            humanoid.STANDARD.rotations[humanoid.INDEX[f"{side.title()}Hand{finger}1"]],
        )
        for finger in humanoid.FINGERS
    ]
    for side in ("left", "right")
}
"""Each finger's rest rotation in its hand's frame."""


def wrist_of(side: Side, hand: Hand) -> Pose:
    """Returns the wrist's pose in stage space."""
    return wrist_at(side, hand.grip or maths.compose(hand.aim, _GRIP_FROM_AIM))


def finger_angles(side: Side, hand: Hand, wrist: Pose) -> tuple[float, ...]:
    """Returns `TrackedHand.fingers`. With a controller, the buttons close them."""
    if hand.fingers is None:
        thumb_down = hand.primary or hand.secondary or hand.stick_click or any(hand.stick)
        thumb = maths.mix(_THUMB_OPEN, _THUMB_DOWN, thumb_down or min(hand.trigger, hand.squeeze))
        index, others = (maths.mix(_OPEN, _FIST, part) for part in (hand.trigger, hand.squeeze))
        return (0.0, *thumb, 0.0, *index, *(0.0, *others) * 3)
    angles: list[float] = []
    for finger, rest in enumerate(_FROM_WRIST[side]):
        to_finger = maths.inverse(maths.multiply(wrist.rotation, rest))
        joints = hand.fingers[4 * finger : 4 * finger + 4]
        angles += _bends(
            [maths.rotate(to_finger, maths.subtract(joints[i + 1], joints[i])) for i in range(3)]
        )
    return tuple(angles)


def _bends(bones: list[Vec3]) -> list[float]:
    """The spread and three bends that best give these bones, which are in the finger's frame."""
    # The bones' main direction, seen from the back of the hand. Doubling the angles lets a bone
    # that is curled back count for the same direction, and one that points at the palm for none.
    sine, cosine = sum(-2 * x * y for x, y, _ in bones), sum(y * y - x * x for x, y, _ in bones)
    spread = math.atan2(sine, cosine) / 2
    angles, before = [spread], 0.0
    for x, y, z in bones:
        pitch = math.atan2(z, y * math.cos(spread) - x * math.sin(spread))
        angles.append(math.remainder(pitch - before, math.tau))
        before = pitch
    return angles
