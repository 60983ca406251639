"""Collides the visitor, as a capsule that floats a step's height above their feet."""

import math
from collections.abc import Callable

import rapier3d as rapier

from worldbridge.base.maths import add, dot, scaled, subtract, unit
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit
from worldbridge.core.physics.space import WITHOUT_DEBRIS
from worldbridge.core.ticks import TICK

_RADIUS = 0.22
_HEIGHT = 1.7
_SKIN = 0.02
"""The gap that the capsule keeps from what it touches."""
_MASS = 70.0
_DOWN = (0.0, -1.0, 0.0)
_GROUND_PROBES = ((0.12, 0, 0), (-0.12, 0, 0), (0, 0, 0.12), (0, 0, -0.12))
"""Offsets of further rays that look for ground, so that nobody falls between two planks."""
_SINK = 0.001
"""Rapier's normals are exact within the skin but not at its edge, so a touch goes this far in."""
_VEER = 3e-4
"""How sharply a slide leaves its wall, so that rounding does not stop it."""
_MOST_CASTS = 8
_CEILING_Y, _FLOOR_Y = -0.45, 0.9
"""A wall's normal has a Y between these. Rapier's controller handles other surfaces."""
_FIRST_TOUCH = rapier.ShapeCastOptions(1.0, _SKIN, stop_at_penetration=False)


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

    def walk(self, feet: Vec3, wish: Vec3) -> tuple[Vec3, bool]:
        """Returns how much of a level move is possible, and whether a moving thing pushed back.

        It slides along walls and stops in corners, where rapier's controller would bounce.
        """
        world, moved, way, part = self._space.world, ZERO, wish, 1.0
        walls: list[Vec3] = []
        for _ in range(_MOST_CASTS):
            pose = self._space.pose(add(add(feet, moved), UP, self._middle))
            found = world.query_pipeline.cast_shape(
                pose, way, self._shape, _FIRST_TOUCH, WITHOUT_DEBRIS
            )
            if found is None:
                return add(moved, way), False
            handle, hit = found
            x, y, z = hit.normal1.to_tuple()
            shoved = self._is_advancing(handle, hit, pose)
            if shoved or not _CEILING_Y < y < _FLOOR_Y or self._is_dynamic(handle):
                x, _, z = self.slide(add(feet, moved), way)[0]
                return add(moved, (x, 0.0, z)), shoved
            wall = unit((x, 0.0, z))
            if when := hit.time_of_impact:
                moved = add(add(moved, way, when), wall, -_SINK)
                way, part = scaled(way, 1 - when), part * (1 - when)
                continue
            if any(_is_cornered(wish, wall, other) for other in walls):
                break
            walls.append(wall)
            way = scaled(add(wish, wall, -min(dot(wish, wall), 0.0)), part)
            way = add(way, wall, _VEER * math.hypot(*wish) * part)
        return moved, False

    def slide(self, feet: Vec3, wish: Vec3) -> tuple[Vec3, int | None]:
        """Returns how much of any move is possible, and the last slot met. It pushes bodies."""
        world, pose = self._space.world, self._space.pose(add(feet, UP, self._middle))
        around = world.rigid_bodies, world.colliders, world.query_pipeline
        bumps: list[rapier.CharacterCollision] = []
        moved = self._controller.move_shape(
            TICK, *around, self._shape, pose, wish, WITHOUT_DEBRIS, bumps.append
        )
        if pushed := [bump.handle for bump in bumps if self._is_dynamic(bump.handle)]:
            self._controller.solve_character_collision_impulses(
                TICK, *around, self._shape, pose, _MASS, bumps, WITHOUT_DEBRIS
            )
            for handle in pushed:
                self._physics.disturb(world.colliders[handle].user_data)
        met = world.colliders[bumps[-1].handle].user_data if bumps else None
        return moved.translation.to_tuple(), met

    def ground(self, feet: Vec3, below: float, walkable: Callable[[Vec3], bool]) -> Hit | None:
        """Returns the highest surface between the capsule and `below` under the feet.

        If the middle ray misses, the others accept only ground whose normal is `walkable`.
        """
        lift, below = self._clearance + _RADIUS, below + 1e-3
        start = add(feet, UP, lift)
        if hit := self._ray(start, lift + below):
            return hit
        hits = (self._ray(add(start, probe), lift + below) for probe in _GROUND_PROBES)
        return next((hit for hit in hits if hit and walkable(hit.normal)), None)

    def _is_advancing(
        self, collider: rapier.ColliderHandle, hit: rapier.ShapeCastHit, pose: rapier.Isometry3
    ) -> bool:
        """Whether what was hit has come well into the skin, and is still coming."""
        if hit.time_of_impact or not self._physics.active:
            return False
        world, normal = self._space.world, hit.normal1.to_tuple()
        ours = add(pose.translation.to_tuple(), hit.witness2.to_tuple())
        gap = dot(subtract(ours, hit.witness1.to_tuple()), normal)
        body = world.colliders[collider].parent
        if body is None or gap > _SKIN / 2:
            return False
        return dot(world.rigid_bodies[body].velocity_at_point(hit.witness1).to_tuple(), normal) > 0

    def _is_dynamic(self, collider: rapier.ColliderHandle) -> bool:
        return self._physics.is_dynamic(self._space.world.colliders[collider].user_data)

    def _ray(self, start: Vec3, reach: float) -> Hit | None:
        world, ray = self._space.world, rapier.Ray(subtract(start, self._space.origin), _DOWN)
        found = world.query_pipeline.cast_ray_and_get_normal(ray, reach, False, WITHOUT_DEBRIS)
        if found is None:
            return None
        slot, hit = world.colliders[found[0]].user_data, found[1]
        return Hit(slot, add(start, _DOWN, hit.toi), hit.normal.to_tuple(), hit.toi, 0)


def _is_cornered(wish: Vec3, one: Vec3, other: Vec3) -> bool:
    """Whether sliding along either wall leads into the other."""
    return all(dot(add(wish, a, -dot(wish, a)), b) < 0 for a, b in ((one, other), (other, one)))
