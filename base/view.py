"""The eyes for which a display wants a frame."""

from msgspec import Struct

from worldbridge.base.pose import Pose


class Eye(Struct, frozen=True, gc=False):
    pose: Pose
    """In stage space."""
    fov: tuple[float, float, float, float]
    """OpenXR's angles: left (negative), right, up, down (negative)."""


class View(Struct, frozen=True, gc=False):
    """One or two eyes, each `width` × `height` pixels."""

    eyes: tuple[Eye, ...]
    width: int
    height: int
    clear_background: bool = False
    """Leave the sky transparent, for overlays and passthrough."""
