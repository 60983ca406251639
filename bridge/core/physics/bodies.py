"""An entity's rigid body in Rapier: how it is made, and how the scene moves it."""

from dataclasses import dataclass, field

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.shapes import SCENERY, Floats
from worldbridge.core.physics.space import Space
from worldbridge.scene_sync.components.physics import Body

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


def compare(now: Floats, before: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Returns which of the world matrices have jumped, and which have changed their stretch."""
    jumped = np.abs(now - before)[:, :, 3].max(axis=1) > _JUMP_DISTANCE
    shape, was = (m[:, :, :3].transpose(0, 2, 1) @ m[:, :, :3] for m in (now, before))
    return jumped, np.abs(shape - was).max(axis=(1, 2)) > 1e-6 * np.abs(was).max(axis=(1, 2))
