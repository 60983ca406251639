"""Compound bodies: what hangs beneath a dynamic body is part of it, and collides as its hull."""

from collections.abc import Container, Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.physics import shapes
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.hierarchy import FIRST_CHILD
from worldbridge.scene_sync.graph.scene import Scene

MOST_PARTS = 256
_POINTS_A_PART = 500
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def family_of(scene: Scene, slot: int, without: Container[int] = ()) -> list[int]:
    """Returns the entity and its descendants, leaving out those in `without` and theirs."""
    found = [slot]
    for parent in found:
        if scene.placed[parent]:
            found += [child for child in scene.children(parent) if child not in without]
    return found


def compounds_among(scene: Scene, bodies: set[int]) -> dict[int, list[int]]:
    """Returns the solid parts of each body that has any."""
    slots, found = as_slots(sorted(bodies)), {}
    for root in slots[scene.links[slots, FIRST_CHILD] >= 0].tolist():
        below = family_of(scene, root, bodies)[1:]
        if parts := [part for part in below if shapes.is_solid(scene, part)]:
            found[root] = parts
    return found


def points_of(scene: Scene, slots: Iterable[int], frame: Pose) -> NDArray[np.float32]:
    """Returns a sample of the points that the entities draw, relative to a pose in world space."""
    found = [np.zeros((0, 3))]
    for slot in slots:
        if chunks := scene.renderables.of(slot).chunks:
            step = 1 + sum(len(chunk.positions) for chunk in chunks) // _POINTS_A_PART
            points = np.concatenate([chunk.positions[::step] for chunk in chunks])
            matrix = scene.model_matrix(slot)
        else:
            body = scene.values["body"][slot]
            points = _CORNERS * ((body and body.extent) or scene.size[slot]) + scene.offset[slot]
            matrix = scene.world[slot]
        found.append(points @ matrix[:, :3].T + (matrix[:, 3] - frame.position))
    axes = np.array([maths.rotate(frame.rotation, axis) for axis in np.eye(3).tolist()])
    return np.ascontiguousarray(np.concatenate(found) @ axes.T, np.float32)
