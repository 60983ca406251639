"""Holds Rapier's world, in single precision about an origin that follows the visitor."""

import math

import rapier3d as rapier

from worldbridge.base.maths import subtract, vec3
from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3
from worldbridge.core.ticks import TICK

_FARTHEST = 200.0
_WORLD, _DEBRIS = rapier.Group.GROUP_0, rapier.Group.GROUP_1
WORLD_GROUPS = rapier.InteractionGroups(_WORLD, rapier.Group.ALL)
DEBRIS_GROUPS = rapier.InteractionGroups(_DEBRIS, rapier.Group.ALL)
HELD_GROUPS = rapier.InteractionGroups(rapier.Group.GROUP_2, rapier.Group.ALL)
WALKED_ON = rapier.InteractionGroups(_WORLD, _WORLD)
"""Meets everything but debris and what the visitor holds."""
WITHOUT_DEBRIS = rapier.QueryFilter(groups=WALKED_ON)


class Space:
    def __init__(self) -> None:
        self.world = rapier.PhysicsWorld()
        self.world.set_num_threads(1)
        self.world.integration_parameters.dt = TICK
        self.origin: Vec3 = ZERO

    def pose(self, position: Vec3, rotation: Quat = IDENTITY) -> rapier.Isometry3:
        return rapier.Isometry3(subtract(position, self.origin), rotation)

    def follow(self, position: Vec3) -> bool:
        """Moves the origin if the position is far from it, and returns whether it did."""
        if math.dist(position, self.origin) < _FARTHEST:
            return False
        origin = vec3([round(x) for x in position])
        shift, self.origin = subtract(origin, self.origin), origin
        bodies = self.world.rigid_bodies
        for handle in bodies.handles():
            body = bodies[handle]
            body.translation = body.translation - shift
        return True
