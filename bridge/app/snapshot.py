"""One settled picture of a world, with no display."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.app.world import World
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.viewpoint import start_view
from worldbridge.scene_sync.graph.frame import Presentation
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.settings import RenderSettings

if TYPE_CHECKING:
    from worldbridge.xr.render.renderer import Renderer

_USUAL_FOV = math.radians(60)


class Framing(NamedTuple):
    """Whatever is not given comes from the world's own camera."""

    width: int = 1280
    height: int = 720
    stereo: bool = False
    at: Vec3 | None = None
    look_at: Vec3 | None = None
    fov: float | None = None
    time: float = 0.0


def save_portrait(world: World, settings: RenderSettings, framing: Framing, path: Path) -> None:
    with OffscreenContext():
        from worldbridge.xr.offscreen import save
        from worldbridge.xr.render.renderer import Renderer

        best = structs.replace(settings, quality="high") if settings.quality == "auto" else settings
        save(portrait(world, Renderer(best), framing), path)


def portrait(world: World, renderer: "Renderer", framing: Framing) -> NDArray[np.uint8]:
    from worldbridge.xr.offscreen import flat_view, settled_pixels

    world.settle()
    usual = start_view(world.scene, True)
    position = framing.at or usual.position
    turned = framing.look_at and maths.looking(maths.subtract(framing.look_at, position))
    head = Pose(position, turned or usual.rotation)
    fov = framing.fov or usual.fov or _USUAL_FOV
    view = flat_view(head, framing.width, framing.height, fov, stereo=framing.stereo)
    shown = Presentation(time=framing.time)
    while True:
        world.core.show_at(framing.time, position)
        world.zones.update(position)
        world.scene.update()
        pixels = settled_pixels(renderer, world.scene, view, shown)
        # Only drawing tells which sky and which particles' textures are needed from here.
        if world.scene.forms.settled:
            return pixels
        world.core.place(head)
        world.settle()
