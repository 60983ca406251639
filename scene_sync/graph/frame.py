"""What the renderer is given in each frame: layers, each a scene with its state."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.input import Haptic
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.graph.audible import Audible
from worldbridge.scene_sync.graph.scene import Scene

DECAL_VERTEX = np.dtype(
    [
        ("position", "<f4", 3),  # about the batch's origin
        ("uv", "<f4", 2),  # in the atlas
        ("colour", "u1", 4),  # sRGB, linear alpha; multiplies the atlas
        ("fade", "<f4", 2),  # world times between which alpha falls linearly to 0
    ]
)
PANEL_QUAD = np.dtype(
    [
        ("area", "<f4", 4),  # left, top, right and bottom, in the panel's units
        ("uv", "<f4", 4),  # the same in the atlas, or zeros for a plain card
        ("colour", "<f4", 4),  # linear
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
    """A texture in the format `rgba8`."""


@dataclass(frozen=True, eq=False, slots=True)
class AtlasImage:
    """An image that is written a patch at a time: glyphs' distance fields, or sRGB with alpha."""

    pixels: NDArray[np.uint8]
    written: list[range] = field(default_factory=list)
    """The rows of each write, so that the renderer can send only what is new."""

    def write(self, x: int, y: int, patch: NDArray[np.uint8]) -> None:
        height, width = patch.shape[:2]
        self.pixels[y : y + height, x : x + width] = patch
        self.written.append(range(y, y + height))


class Overhead(NamedTuple):
    """A view of the world from straight above, with -Z at the top, for the renderer to draw."""

    image: AtlasImage
    """Stands for the picture, and gives its size. The pixels stay on the GPU."""
    centre: Vec3
    """Walls are outlined at this height."""
    width: float
    top: float
    """Whatever is higher than this is cut away."""
    depth: float
    contents: Hashable
    """The picture is drawn again only when this or another field changes."""


class PanelBatch(NamedTuple):
    """Cards and glyphs in one plane, which are drawn in order, over the world and its fade."""

    quads: NDArray[np.float32]
    """Rows of `PANEL_QUAD`."""
    pose: Pose
    unit: float
    """The length of one of its units, in metres."""
    glyphs: AtlasImage
    pictures: AtlasImage | None = None
    """What the quads with a negative alpha show."""
    overhead: Overhead | None = None
    """What the renderer is to draw into `pictures`."""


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
    owns_drag: bool = False
    """The mouse button went down on a thing to be carried, so a drag does not turn the view."""
    panels: tuple[PanelBatch, ...] = ()
    audible: Audible | None = None
    """None while the world makes no sound."""


class Layer(NamedTuple):
    """One of the scenes that a frame draws. Each has its own rig, and so its own space."""

    scene: Scene
    state: FrameState
