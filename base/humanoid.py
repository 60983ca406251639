"""The standard human skeleton, with the joints' names, order and frames of Overte's default avatar.

The model's frame is in metres. It stands on y = 0 and faces +Z, with its left hand at +X: a half
turn from a `Pose`, which faces -Z. Rotations are absolute in that frame, never relative to the
parent. A bone's +Y points to its child; its +Z is forward or, in the arms, out of the palm.
"""

import math

import numpy as np
from msgspec import Struct

from worldbridge.base import maths
from worldbridge.base.vectors import IDENTITY, UP, ZERO, Quat, Vec3

HALF_TURN: Quat = (0.0, 1.0, 0.0, 0.0)
"""Between the model's frame and a pose's, either way."""
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
HIPS_HEIGHT = 1.01
EYE_HEIGHT = 1.645


class RestPose(Struct, frozen=True):
    """A skeleton at rest, in the model's frame. Both positions and rotations are absolute."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """A root's is -1."""
    positions: tuple[Vec3, ...]
    rotations: tuple[Quat, ...]


_Joint = tuple[str, str, Vec3, Quat]
"""A name, the parent's name, a position and a rotation."""

_ARM: Quat = (0.5, 0.5, -0.5, 0.5)
_LEG: Quat = (0.0, 0.0, 1.0, 0.0)
_FOOT: Quat = (0.0, 0.5, math.sqrt(0.75), 0.0)
_TOES: Quat = (0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
# The thumb points out, forward and down, and is rolled so that it bends across the palm.
_THUMB = maths.multiply(_ARM, maths.from_euler_degrees((20, 0, 40)))
_THUMB = maths.multiply(_THUMB, maths.about(UP, math.radians(55)))
_WRIST: Vec3 = (0.72, 1.44, -0.03)
_KNUCKLES: dict[str, tuple[Vec3, tuple[float, float, float]]] = {
    "Pinky": ((0.084, -0.003, -0.035), (0.032, 0.02, 0.02)),
    "Ring": ((0.091, 0.0, -0.015), (0.039, 0.026, 0.023)),
    "Index": ((0.094, 0.0, 0.028), (0.04, 0.025, 0.023)),
    "Thumb": ((0.027, -0.012, 0.024), (0.039, 0.033, 0.028)),
    "Middle": ((0.096, 0.002, 0.006), (0.044, 0.028, 0.024)),
}
"""Where each finger of the left hand starts, from the wrist, and the lengths of its bones."""


def _left_leg() -> list[_Joint]:
    return [
        ("LeftUpLeg", "Hips", (0.09, 0.95, 0.0), _LEG),
        ("LeftLeg", "LeftUpLeg", (0.09, 0.515, 0.0), _LEG),
        ("LeftFoot", "LeftLeg", (0.09, 0.09, 0.0), _FOOT),
        ("LeftToeBase", "LeftFoot", (0.09, 0.02, 0.121), _TOES),
        ("LeftToe_End", "LeftToeBase", (0.09, 0.02, 0.19), _TOES),
    ]


def _left_arm() -> list[_Joint]:
    _, y, z = _WRIST
    joints: list[_Joint] = [
        ("LeftShoulder", "Spine2", (0.05, y, z), _ARM),
        ("LeftArm", "LeftShoulder", (0.18, y, z), _ARM),
        ("LeftForeArm", "LeftArm", (0.465, y, z), _ARM),
        ("LeftHand", "LeftForeArm", _WRIST, _ARM),
    ]
    for finger, (knuckle, lengths) in _KNUCKLES.items():
        rotation = _THUMB if finger == "Thumb" else _ARM
        parent, position = "LeftHand", maths.add(_WRIST, knuckle)
        for number, length in enumerate((*lengths, 0.0), 1):
            joints.append((name := f"LeftHand{finger}{number}", parent, position, rotation))
            parent, position = name, maths.add(position, maths.rotate(rotation, UP), length)
    return joints


def _mirrored(joints: list[_Joint]) -> list[_Joint]:
    return [
        (n.replace("Left", "Right"), p.replace("Left", "Right"), (-x, y, z), (i, -j, -k, w))
        for n, p, (x, y, z), (i, j, k, w) in joints
    ]


_JOINTS: list[_Joint] = [
    ("Hips", "", (0.0, HIPS_HEIGHT, 0.0), IDENTITY),
    *_left_leg(),
    *_mirrored(_left_leg()),
    ("Spine", "Hips", (0.0, 1.11, -0.01), IDENTITY),
    ("Spine1", "Spine", (0.0, 1.22, -0.015), IDENTITY),
    ("Spine2", "Spine1", (0.0, 1.34, -0.02), IDENTITY),
    *_mirrored(_left_arm()),
    *_left_arm(),
    ("Neck", "Spine2", (0.0, 1.49, -0.025), IDENTITY),
    ("Head", "Neck", (0.0, 1.57, -0.01), IDENTITY),
    ("LeftEye", "Head", (0.032, EYE_HEIGHT, 0.07), IDENTITY),
    ("RightEye", "Head", (-0.032, EYE_HEIGHT, 0.07), IDENTITY),
    ("HeadTop_End", "Head", (0.0, 1.755, -0.01), IDENTITY),
]

NAMES = tuple(joint[0] for joint in _JOINTS)
"""A parent comes before its children."""
INDEX = {name: index for index, name in enumerate(NAMES)}
JOINT_COUNT = len(NAMES)
STANDARD = RestPose(
    NAMES,
    tuple(INDEX.get(joint[1], -1) for joint in _JOINTS),
    tuple(joint[2] for joint in _JOINTS),
    tuple(joint[3] for joint in _JOINTS),
)
MANNEQUIN = RestPose(
    ("body", "face", *NAMES),
    (-1, -1, *(parent + 2 if parent >= 0 else -1 for parent in STANDARD.parents)),
    (ZERO, ZERO, *STANDARD.positions),
    (IDENTITY, IDENTITY, *STANDARD.rotations),
)
"""Overte's default avatar, which has no URL: two meshes, and then the standard joints."""
MANNEQUIN_UNIT = 0.01
"""The metres in one unit of its file, in which its translations are sent."""
PARENTS = np.array(STANDARD.parents, np.int32)
REST_POSITIONS = np.array(STANDARD.positions)
REST_ROTATIONS = np.array(STANDARD.rotations)
