"""An entity's rigid body in Rapier: how it is made, and how the scene moves it."""

from dataclasses import dataclass, field

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.base.vectors import Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.shapes import SCENERY, Floats
from worldbridge.core.physics.space import Space
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.graph.hierarchy import Slots

_JUMP_DISTANCE = 1.0
"""Whatever moves farther in a tick has jumped, and strikes nothing on the way."""


@dataclass(slots=True)
class EntityBody:
    """An entity's rigid body, with its colliders by chunk or by part."""

    handle: rapier.RigidBodyHandle
    body: Body
    stretch: Floats
    kind: str | None
    dynamic: bool
    colliders: dict[int, rapier.ColliderHandle | None] = field(default_factory=dict)

    def with_material(self, shape: rapier.ColliderBuilder, share: float) -> rapier.ColliderBuilder:
        """Gives a collider the body's surface, and that share of its mass."""
        body = self.body
        shape = shape.friction(max(body.friction, 0)).restitution(min(max(body.restitution, 0), 1))
        if self.dynamic:
            shape = shape.mass(min(max(body.mass, 1e-3), 1e9) * share)
            # One with no share lies within another, which reports their collisions.
            return shape.active_events(rapier.ActiveEvents.COLLISION_EVENTS) if share else shape
        if body is SCENERY:  # it has no say in how things bounce off it
            return shape.restitution_combine_rule(rapier.CoefficientCombineRule.MAX)
        return shape

    def move(self, space: Space, matrix: Floats, *, jump: bool) -> None:
        """Takes a body that is not dynamic to a world matrix, in the next step."""
        body = space.world.rigid_bodies[self.handle]
        pose = space.pose(matrix[:, 3].tolist(), rotation_of(matrix))
        if body.is_fixed:
            body.body_type = rapier.RigidBodyType.KINEMATIC_POSITION_BASED
        if jump:
            body.position = pose
        body.set_next_kinematic_position(pose)


def dynamic_body(body: Body, launch: tuple[Vec3, Vec3] | None) -> rapier.RigidBodyBuilder:
    """`launch` is the velocity and the spin of a throw, which must not pass through thin walls."""
    builder = rapier.RigidBody.dynamic().gravity_scale(body.gravity_scale)
    builder = builder.linear_damping(max(body.linear_damping, 0)).angular_damping(0.2)
    return builder.linvel(launch[0]).angvel(launch[1]).ccd_enabled(True) if launch else builder


@kernel
def take_moves(slots: Slots, world: Floats, seen: Floats) -> NDArray[np.int32]:
    """Brings the slots' `seen` matrices up to date.

    Returns a row for each that had changed: its slot, whether it jumped, and whether it stretched.
    """
    moves, count = np.empty((len(slots), 3), np.int32), 0
    for slot in slots:
        now, was = world[slot], seen[slot]
        changed, farthest, stretch, size = False, 0.0, 0.0, 0.0
        for i in range(3):
            farthest = max(farthest, abs(now[i, 3] - was[i, 3]))
            for j in range(3):  # the dot products of its axes, which turning leaves alone
                new = now[0, i] * now[0, j] + now[1, i] * now[1, j] + now[2, i] * now[2, j]
                old = was[0, i] * was[0, j] + was[1, i] * was[1, j] + was[2, i] * was[2, j]
                stretch, size = max(stretch, abs(new - old)), max(size, abs(old))
        for i in range(3):
            for j in range(4):
                changed |= now[i, j] != was[i, j]
                was[i, j] = now[i, j]
        moves[count, 0], moves[count, 1] = slot, farthest > _JUMP_DISTANCE
        moves[count, 2] = stretch > 1e-6 * size
        count += changed
    return moves[:count]
