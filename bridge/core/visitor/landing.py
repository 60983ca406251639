"""Where a teleport may put the visitor."""

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit, triangles_in
from worldbridge.core.visitor.locomotion import CharacterController
from worldbridge.scene_sync.graph.scene import Scene

_HEADROOM = 1.2
_CHEST, _SHOULDER, _WIDEST_SOLID = 1.0, 0.2, 100.0
_AROUND: tuple[Vec3, ...] = ((1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, -1.0))


def fault_of(ground: Hit, physics: Physics, character: CharacterController) -> str:
    """Why nobody can stand there, or an empty string."""
    if not (ground.normal[1] > 0 and character.can_stand_on(ground.normal)):
        return "it is too steep"
    if physics.cast(maths.add(ground.point, UP, 0.05), UP, _HEADROOM):
        return "there is no room to stand"
    return ""


def touches_wall(physics: Physics, feet: Vec3) -> bool:
    return any(physics.cast(maths.add(feet, UP, _CHEST), way, _SHOULDER) for way in _AROUND)


def is_inside_solid(scene: Scene, physics: Physics, feet: Vec3) -> bool:
    """Whether only the backs of faces are around. An arc cannot end there, but a map's ray can."""
    chest = maths.add(feet, UP, _CHEST)
    hits = ((physics.cast(chest, way, _WIDEST_SOLID), way) for way in _AROUND)
    return all(hit and _is_back(scene, hit, way) for hit, way in hits)


def _is_back(scene: Scene, hit: Hit, way: Vec3) -> bool:
    low, high = (maths.add(hit.point, (1.0, 1.0, 1.0), margin) for margin in (-1e-3, 1e-3))
    for _, corners in triangles_in(scene, low, high, accept=hit.slot.__eq__):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        parallel = abs(normals @ hit.normal) > 0.999 * np.linalg.norm(normals, axis=1)
        return bool(parallel.any() and (normals[parallel] @ way > 0).all())
    return False
