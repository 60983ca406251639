"""What the simulation hands to the renderer in each frame, beside the scene."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.input import Haptic
from worldbridge.base.pose import Rig
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.texture import Texture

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
class FrameState:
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
