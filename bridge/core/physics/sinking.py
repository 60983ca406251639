"""Keeps dynamic bodies above the ground.

A mesh has no inside, so Rapier pushes a body out on whichever side its centre is. A body that is
pressed through a fixed surface is therefore put back, and one that starts beneath the ground is
lifted onto it.
"""

from itertools import islice

import numpy as np
import rapier3d as rapier

from worldbridge.base.maths import add
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.physics.awake import LOST_DISTANCE
from worldbridge.core.physics.colliders import Colliders
from worldbridge.core.physics.queries import cast, is_back, those_in
from worldbridge.core.physics.shapes import Floats
from worldbridge.core.physics.space import Space
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene

_DEEPEST = 1.0
"""A body whose centre starts farther than this under a surface is meant to be there."""
_AROUND = np.array([[-0.1], [0.1]])
_PROBE = rapier.SharedShape.ball(5e-4)
"""Stands for a centre. A ray could slip between two triangles."""
_WHOLE_WAY = rapier.ShapeCastOptions(1.0, 0.0, stop_at_penetration=True)
_MOST_WATCHED = 64
_MOST_STARTS_A_TICK = 64
_DOWN: Vec3 = (0.0, -1.0, 0.0)
_FIXED = rapier.QueryFilter(rapier.QueryFilterFlags.ONLY_FIXED)
Watched = list[tuple[rapier.RigidBody, rapier.Point3]]
"""Bodies, each with its centre before a step."""


class Sinking:
    def __init__(self, scene: Scene, space: Space, colliders: Colliders) -> None:
        self._scene, self._space, self._colliders = scene, space, colliders

    def watch(self) -> Watched:
        """Finds the bodies that are by a kinematic one, which alone can press that hard."""
        scene, colliders = self._scene, self._colliders
        if not (colliders.kinematic and colliders.dynamic):
            return []
        regions = scene.boxes[list(colliders.kinematic)] + _AROUND
        near = those_in(scene, as_slots(sorted(colliders.dynamic)), regions)
        bodies = map(self._body, near[:_MOST_WATCHED].tolist())
        return [(body, body.center_of_mass) for body in bodies if body]

    def put_back(self, watched: Watched) -> None:
        """Undoes the step's move for those whose centre went down through a fixed surface."""
        for body, before in watched:
            move = body.center_of_mass - before
            if move.y < 0 and self._first_fixed(before.to_tuple(), move.to_tuple()) is not None:
                body.translation = body.translation - move
                body.linvel = rapier.Vec3.zeros()

    def lift_buried(self, visitor: Vec3) -> None:
        """Checks the bodies that have just started, once the colliders around them are built."""
        started = self._colliders.started
        if self._colliders.building:
            return
        for slot in list(islice(started, _MOST_STARTS_A_TICK)):
            del started[slot]
            if (body := self._body(slot)) and (depth := self._depth_of(body, visitor)):
                body.translation = body.translation + rapier.Vec3(0.0, depth, 0.0)
                body.linvel = body.angvel = rapier.Vec3.zeros()

    def _body(self, slot: int) -> rapier.RigidBody | None:
        """A compound body has none here, since its centre may lie between its parts."""
        solid = self._colliders.bodies.get(slot)
        if solid is None or not solid.dynamic or self._colliders.is_compound(slot):
            return None
        return self._space.world.rigid_bodies[solid.handle]

    def _first_fixed(self, start: Vec3, way: Vec3) -> int | None:
        """Returns the first fixed entity on a way through Rapier's space."""
        world = self._space.world
        met = world.query_pipeline.cast_shape(
            rapier.Isometry3(start), way, _PROBE, _WHOLE_WAY, _FIXED
        )
        return world.colliders[met[0]].user_data if met else None

    def _depth_of(self, body: rapier.RigidBody, visitor: Vec3) -> float:
        """Returns how far its underside is beneath the ground, or 0 if it is not buried."""
        scene, world, origin = self._scene, self._space.world, self._space.origin
        centre = body.center_of_mass.to_tuple()
        if (cover := self._first_fixed(centre, (0.0, _DEEPEST, 0.0))) is None:
            return 0.0
        centre = add(centre, origin)
        top = cast(scene, add(centre, UP, _DEEPEST), _DOWN, _DEEPEST, accept=cover.__eq__)
        if top is None:
            return 0.0
        box = world.colliders[body.colliders[0]].compute_aabb()
        low, high, level = box.mins.y + origin[1], box.maxs.y + origin[1], top.point[1]
        below = cast(
            scene, centre, _DOWN, LOST_DISTANCE, among=scene.placed, accept=self._is_ground
        )
        if below is None:
            buried = True
        elif is_back(scene, below, _DOWN):  # it is in a closed shape, which may be a room or a jar
            buried = level < high or _is_over(visitor, scene.boxes[cover], level)
        else:  # it is over a floor, and may be under a table
            buried = level < high and below.point[1] < low - _DEEPEST
        return level - low if buried else 0.0

    def _is_ground(self, slot: int) -> bool:
        return slot not in self._colliders.loose and self._colliders.is_solid(slot)


def _is_over(feet: Vec3, box: Floats, level: float) -> bool:
    within = (box[0, ::2] <= feet[::2]).all() and (box[1, ::2] >= feet[::2]).all()
    return bool(within) and feet[1] > level - _DEEPEST / 4
