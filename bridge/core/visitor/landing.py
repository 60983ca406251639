"""Where a teleport may put the visitor."""

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit, is_back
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
    return all(hit and is_back(scene, hit, way) for hit, way in hits)
