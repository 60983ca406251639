"""Chooses the first viewpoint in a world."""

import numpy as np

from worldbridge.base.maths import vec3
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.graph import overview
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene


def start_view(scene: Scene, for_picture: bool) -> Viewpoint:
    """Returns the world's camera for a picture, and its spawn point for a visit.

    Each stands in for the other. A world with neither gets a view of everything.
    """
    camera, spawn = scene.info.camera, scene.info.spawn
    if view := (camera or spawn) if for_picture else (spawn or camera):
        return view
    if not len(slots := drawn_slots(scene)):
        return Viewpoint()
    low, high = vec3(scene.boxes[slots, 0].min(axis=0)), vec3(scene.boxes[slots, 1].max(axis=0))
    bare_models = scene.info.sole_asset or scene.info.origin.prebaked
    if bare_models and not for_picture:
        return overview.arrival_at(low, high)
    return overview.picture_of(low, high)


def drawn_slots(scene: Scene) -> Slots:
    """Returns the slots of the world's own entities that are drawn."""
    scene.update()
    return as_slots(np.flatnonzero(scene.shown & (scene.renderable > 0) & (scene.key >= 0)))
