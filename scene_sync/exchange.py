"""What the core, the displays and the renderer hand to one another in each frame.

Stage space is the user's room: its floor is y = 0. The core's `Rig` places the stage in the world.
The mirror acts as a simulated headset, so the core treats both alike.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from worldbridge.cache.texture import Texture
from worldbridge.scene_sync.components.base import UNTURNED, ZERO, Quat, Vec3

STANDING_EYE_HEIGHT = 1.7
Side = Literal["left", "right"]


class Pose(Struct, frozen=True, gc=False):
    """It points along its own -Z."""

    position: Vec3 = ZERO
    rotation: Quat = UNTURNED


class Rig(Struct, frozen=True, gc=False):
    """Stage space to world space."""

    position: Vec3 = ZERO
    rotation: Quat = UNTURNED
    scale: float = 1.0
    """World metres in a stage metre: above 1, the world is a miniature."""


class Hand(Struct, frozen=True, gc=False):
    """A controller or a tracked hand, in stage space. Buttons are levels; readers find edges."""

    aim: Pose
    velocity: Vec3 = ZERO
    trigger: float = 0.0
    """Or a pinch."""
    squeeze: float = 0.0
    stick: tuple[float, float] = (0.0, 0.0)
    """Raw: right and forward."""
    primary: bool = False
    secondary: bool = False
    stick_click: bool = False
    has_stick: bool = True


class Input(Struct, frozen=True, gc=False):
    """What the user is doing now, in stage space."""

    head: Pose = Pose((0.0, STANDING_EYE_HEIGHT, 0.0))
    in_headset: bool = False
    left: Hand | None = None
    right: Hand | None = None
    menu: bool = False
    recentre: bool = False

    # The keyboard and mouse. A press shorter than a frame is held for one.
    move: Vec3 = ZERO
    """Right, up and forward, each -1 to 1."""
    run: bool = False
    jump: bool = False
    toggle_flight: bool = False
    turn: int = 0
    """A snap turn: -1 left, 1 right."""
    pointer: Pose | None = None
    click: bool = False
    strike: bool = False
    teleport: bool = False
    """Aims along the pointer while held, and goes on release."""


class Haptic(Struct, frozen=True, gc=False):
    side: Side
    amplitude: float
    seconds: float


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


DECAL_VERTEX = np.dtype(
    [
        ("position", "<f4", 3),  # about the batch's origin
        ("uv", "<f4", 2),  # in the atlas
        ("colour", "u1", 4),  # sRGB, linear alpha; multiplies the atlas
        ("fade", "<f4", 2),  # world times between which alpha falls linearly to 0
    ]
)


@dataclass(frozen=True, eq=False, slots=True)
class DecalBatch:
    """Triangles that lie on the world's own, drawn in order in one call.

    A batch is uploaded when the renderer first sees it, so keep the object while nothing changes.
    """

    vertices: NDArray[np.void]
    origin: Vec3
    atlas: Texture
    """Of `rgba8`."""


@dataclass(slots=True)
class Presentation:
    """All that a frame shows beside the scene. Pointers, captions and debris are local entities."""

    time: float = 0.0
    """World time, in seconds."""
    rig: Rig = field(default_factory=Rig)
    decals: DecalBatch | None = None
    vignette: float = 0.0
    """0 to 1: how far the edges of the view close in."""
    fade: float = 0.0
    """0 to 1: towards black. What is `on_top` stays."""
    haptics: tuple[Haptic, ...] = ()
