"""Splits an entity's matrix into a rigid pose and a stretch that is built into its fragments."""

from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import Quat, Vec3
from worldbridge.core.effects.fracture.polygons import Floats
from worldbridge.scene_sync.graph.scene import Scene


class SubjectTransform(NamedTuple):
    position: Vec3
    rotation: Quat
    stretch: Floats
    """The matrix from the model's space to the subject's, which is in metres."""

    def to_world(self, point: Vec3) -> Vec3:
        return maths.add(self.position, maths.rotate(self.rotation, point))

    def to_subject(self, point: Vec3) -> Vec3:
        return self.direction_to_subject(maths.subtract(point, self.position))

    def direction_to_subject(self, direction: Vec3) -> Vec3:
        return maths.rotate(maths.inverse(self.rotation), direction)


def transform_of(scene: Scene, slot: int, world: Floats | None = None) -> SubjectTransform:
    """`world` stands in for the entity's world matrix."""
    matrix = scene.model_matrix(slot, world)
    first, second, _ = matrix[:, :3].T.tolist()
    x = maths.unit(first, (1.0, 0.0, 0.0))
    z = maths.unit(maths.cross(x, second), (0.0, 0.0, 1.0))
    y = maths.cross(z, x)
    # Each row is the quaternion times one of its components. The largest is the most exact.
    rows = (
        (1 + x[0] - y[1] - z[2], x[1] + y[0], x[2] + z[0], y[2] - z[1]),
        (x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2]),
        (x[2] + z[0], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0]),
        (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]),
    )
    rotation = maths.normalised(rows[max(range(4), key=lambda i: rows[i][i])])
    return SubjectTransform(
        maths.vec3(matrix[:, 3].tolist()), rotation, np.array([x, y, z]) @ matrix[:, :3]
    )
