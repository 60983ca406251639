"""What all components share. Metres, seconds, radians, +Y up, right-handed, linear colour."""

from msgspec import Struct


class Component(Struct, frozen=True, gc=False, omit_defaults=True):
    """An immutable, hashable value. Equal components are sent and prepared once."""


class Variant(Component, frozen=True, gc=False, tag=True):
    """One member of a union of components."""
