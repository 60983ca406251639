"""Where to start looking at a world."""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.entity import Viewpoint
from worldbridge.scene_sync.maths import add, looking, scaled, unit, vec3
from worldbridge.scene_sync.scene import Scene

_OVERVIEW_FOV = math.radians(45)
_OVERVIEW_SIDE = unit((0.4, 0.35, 1.0))


def start_view(scene: Scene, for_picture: bool) -> Viewpoint:
    """The world's camera or its spawn point, as suits; without either, a view of everything."""
    camera, spawn = scene.info.camera, scene.info.spawn
    if view := (camera or spawn) if for_picture else (spawn or camera):
        return view
    if (bounds := bounds_of_world(scene)) is None:
        return Viewpoint()
    radius = max(math.dist(bounds[0], bounds[1]) / 2, 1e-3)
    distance = 1.05 * radius / math.sin(_OVERVIEW_FOV / 2)
    position = add(vec3(bounds.mean(axis=0)), _OVERVIEW_SIDE, distance)
    return Viewpoint(position, looking(scaled(_OVERVIEW_SIDE, -1)), _OVERVIEW_FOV)


def drawn_boxes(scene: Scene) -> NDArray[np.float64]:
    """Of the world's own entities."""
    scene.update()
    return scene.boxes[scene.shown & (scene.form > 0) & (scene.key >= 0)]


def bounds_of_world(scene: Scene) -> NDArray[np.float64] | None:
    boxes = drawn_boxes(scene)
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) if len(boxes) else None
