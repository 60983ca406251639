"""Draws one picture of a fully loaded world, with no display."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.app.lockstep import SCENERY_SECONDS, run_scripts
from worldbridge.app.world import World
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.viewpoint import start_view
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.graph import overview
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.settings import RenderSettings

if TYPE_CHECKING:
    from worldbridge.xr.render.renderer import Renderer

_USUAL_FOV = math.radians(60)


class SnapshotOptions(NamedTuple):
    """Whatever is not given comes from the world's own camera."""

    width: int = 1280
    height: int = 720
    stereo: bool = False
    at: Vec3 | None = None
    look_at: Vec3 | None = None
    fov: float | None = None
    time: float = 0.0


def save_snapshot(
    world: World, settings: RenderSettings, options: SnapshotOptions, path: Path
) -> None:
    with OffscreenContext():
        from worldbridge.xr.offscreen import save
        from worldbridge.xr.render.renderer import Renderer

        best = structs.replace(settings, quality="high") if settings.quality == "auto" else settings
        save(snapshot_pixels(world, Renderer(best), options), path)


def snapshot_pixels(
    world: World, renderer: "Renderer", options: SnapshotOptions
) -> NDArray[np.uint8]:
    from worldbridge.xr.offscreen import flat_view, settled_pixels

    world.settle()
    usual = start_view(world.scene, True)
    position = options.at or usual.position
    turned = options.look_at and maths.looking(maths.subtract(options.look_at, position))
    head = Pose(position, turned or usual.rotation)
    run_scripts(world, max(options.time, SCENERY_SECONDS), head, pictured=options.time)
    fov = options.fov or _usual_fov(world.scene, usual, options)
    view = flat_view(head, options.width, options.height, fov, stereo=options.stereo)
    while True:
        world.simulation.show_at(options.time, position)
        world.zones.update(position)
        world.scene.update()
        if world.scene.settled:
            layer = Layer(world.scene, FrameState(time=options.time))
            return settled_pixels(renderer, [layer], view)
        world.simulation.place(head)
        world.settle()


def _usual_fov(scene: Scene, view: Viewpoint, options: SnapshotOptions) -> float:
    """Returns the camera's field of view, or else one that holds all of the world."""
    fov = view.fov or _USUAL_FOV
    if scene.info.camera or scene.info.spawn:
        return fov
    if options.at or options.look_at or options.stereo:  # a narrow view could miss a small model
        fov = max(fov, overview.FOV)
    upright = max(options.height / options.width, 1.0) if scene.info.sole_asset else 1.0
    return 2 * math.atan(math.tan(fov / 2) * (1.0 if options.at else upright))
