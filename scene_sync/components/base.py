"""What all components share. Metres, seconds, radians, +Y up, right-handed, linear colour."""

from msgspec import Struct

Vec3 = tuple[float, float, float]
Quat = tuple[float, float, float, float]
"""(x, y, z, w)."""

ZERO: Vec3 = (0.0, 0.0, 0.0)
ONE: Vec3 = (1.0, 1.0, 1.0)
UP: Vec3 = (0.0, 1.0, 0.0)
UNTURNED: Quat = (0.0, 0.0, 0.0, 1.0)


class Component(Struct, frozen=True, gc=False, omit_defaults=True):
    """An immutable, hashable value. Equal components are sent and prepared once."""


class Variant(Component, frozen=True, gc=False, tag=True):
    """One member of a union of components."""
