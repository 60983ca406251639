"""The visitor's shape: a capsule that floats a step's height above the feet."""

import rapier3d as rapier

from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.space import WITHOUT_DEBRIS
from worldbridge.core.surfaces import Hit
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.base import UP, Vec3
from worldbridge.scene_sync.maths import add, subtract

_RADIUS = 0.22
_HEIGHT = 1.7
_SKIN = 0.02
_MASS = 70.0
_DOWN = (0.0, -1.0, 0.0)
_TOES = ((0.12, 0, 0), (-0.12, 0, 0), (0, 0, 0.12), (0, 0, -0.12))
"""Other places to feel for ground, so that nobody falls between two planks."""


class Capsule:
    def __init__(self, physics: Physics, step_height: float) -> None:
        self._physics, self._space = physics, physics.space
        self._clearance = step_height + 2 * _SKIN
        self._middle = (_HEIGHT + self._clearance) / 2
        self._shape = rapier.SharedShape.capsule_y(_HEIGHT - self._middle - _RADIUS, _RADIUS)
        self._controller = rapier.KinematicCharacterController(
            offset=rapier.CharacterLength.absolute(_SKIN),
            autostep=None,
            snap_to_ground=None,
            max_slope_climb_angle=0.1,
            min_slope_slide_angle=0.1,
        )

    def slide(self, feet: Vec3, wish: Vec3) -> Vec3:
        """How much of a move is possible, sliding along walls. Loose things get pushed."""
        world, pose = self._space.world, self._space.pose(add(feet, UP, self._middle))
        around = world.rigid_bodies, world.colliders, world.query_pipeline
        bumps: list[rapier.CharacterCollision] = []
        moved = self._controller.move_shape(
            TICK, *around, self._shape, pose, wish, WITHOUT_DEBRIS, bumps.append
        )
        if bumps:
            self._controller.solve_character_collision_impulses(
                TICK, *around, self._shape, pose, _MASS, bumps, WITHOUT_DEBRIS
            )
            self._physics.disturb()
        return moved.translation.to_tuple()

    def ground(self, feet: Vec3, below: float) -> Hit | None:
        """The highest surface between the capsule and `below` under the feet."""
        lift, below = self._clearance + _RADIUS, below + 1e-3
        start = add(feet, UP, lift)
        if hit := self._ray(start, lift + below):
            return hit
        hits = (self._ray(add(start, toe), lift + below) for toe in _TOES)
        return next(filter(None, hits), None)

    def _ray(self, start: Vec3, reach: float) -> Hit | None:
        world, ray = self._space.world, rapier.Ray(subtract(start, self._space.origin), _DOWN)
        found = world.query_pipeline.cast_ray_and_get_normal(ray, reach, False, WITHOUT_DEBRIS)
        if found is None:
            return None
        slot, hit = world.colliders[found[0]].user_data, found[1]
        return Hit(slot, add(start, _DOWN, hit.toi), hit.normal.to_tuple(), hit.toi, 0)
