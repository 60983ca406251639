"""Converts poses and directions between world space and the frame of an entity's parent."""

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Quat, Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.shapes import Floats
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene


def world_pose(scene: Scene, slot: int) -> Pose:
    """Returns where an entity is drawn, such that `in_parent` gives back its own rotation."""
    rotation = maths.normalised(scene.pose[slot, 3:7].tolist())
    if (parent := scene.links[slot, PARENT]) >= 0:
        rotation = maths.multiply(rotation_of(scene.world[parent]), rotation)
    return Pose(scene.position(slot), rotation)


def in_parent(scene: Scene, slot: int, pose: Pose) -> Pose:
    if (parent := scene.links[slot, PARENT]) < 0:
        return pose
    matrix = scene.world[parent]
    position = maths.vec3(np.linalg.pinv(matrix[:, :3]) @ (pose.position - matrix[:, 3]))
    return Pose(position, maths.multiply(maths.inverse(rotation_of(matrix)), pose.rotation))


def motion_in_parent(scene: Scene, slot: int, velocity: Vec3, spin: Vec3) -> tuple[Vec3, Vec3]:
    if (parent := scene.links[slot, PARENT]) < 0:
        return velocity, spin
    matrix = scene.world[parent]
    back = maths.inverse(rotation_of(matrix))
    return maths.vec3((np.linalg.pinv(matrix[:, :3]) @ velocity).tolist()), maths.rotate(back, spin)


def split(matrix: Floats) -> tuple[Quat, Floats]:
    """Splits a matrix's linear part into a rotation and a stretch (its scale and shear)."""
    rotation = rotation_of(matrix)
    back = maths.inverse(rotation)
    return rotation, np.array([maths.rotate(back, axis) for axis in matrix[:, :3].T.tolist()]).T
