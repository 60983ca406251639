"""Poses, and the rig that places the user's room in a world.

Stage space is OpenXR's name for the user's room. Its floor is y = 0.
"""

from msgspec import Struct

from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3


class Pose(Struct, frozen=True, gc=False):
    """A position and a rotation. It points along its own -Z."""

    position: Vec3 = ZERO
    rotation: Quat = IDENTITY


class Rig(Struct, frozen=True, gc=False):
    """The transform from stage space to world space."""

    position: Vec3 = ZERO
    rotation: Quat = IDENTITY
    scale: float = 1.0
    """World metres in a stage metre: above 1, the world is a miniature."""
