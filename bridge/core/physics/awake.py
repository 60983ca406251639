"""Copies the poses of Rapier's awake bodies into the scene, and interpolates them for display."""

import math

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.base.maths import inverse, multiply, vec3
from worldbridge.base.vectors import Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.shapes import Floats
from worldbridge.core.physics.space import Space
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots
from worldbridge.scene_sync.graph.hierarchy import PARENT, Slots
from worldbridge.scene_sync.graph.scene import Scene

LOST_DISTANCE = 1000.0
"""A body that is this far from the space's origin is given up."""
_ISOMETRY = np.dtype([("header", "u8"), ("rotation", "<f4", 4), ("translation", "<f4", 3)])
"""What `Isometry3.to_bytes` gives. It is three times as quick as asking for the numbers."""


class AwakeBodies:
    def __init__(self, scene: Scene, space: Space) -> None:
        self._scene, self._space = scene, space
        self._handles: list[rapier.RigidBodyHandle] = []
        self._bodies: list[rapier.RigidBody] = []
        self._owners: Slots = NO_SLOTS
        """These three list Rapier's active bodies, which seldom differ from the last tick's."""
        self.slots: Slots = NO_SLOTS
        """The dynamic bodies that moved in the last tick."""
        self.places = np.zeros((0, 3))
        """Where each now is, in world space."""
        self.moves = np.zeros((0, 3))
        """How far each went, in its parent's frame."""
        self._before = np.zeros((0, 7))
        self._generations = np.zeros(0, np.int32)

    def read(self) -> list[int]:
        """Takes in a step's result, and returns the slots of the bodies that are lost."""
        scene, world = self._scene, self._space.world
        self.interpolate(1.0)
        if (handles := world.active_bodies()) != self._handles:
            self._handles, self._bodies = (
                handles,
                list(map(world.rigid_bodies.__getitem__, handles)),
            )
            self._owners = as_slots([body.user_data for body in self._bodies])
        packed = [body.position.to_bytes() if body.is_dynamic else b"" for body in self._bodies]
        if not (len(self.slots) or any(packed)):
            return []
        isometries, owners = np.frombuffer(b"".join(packed), _ISOMETRY), self._owners
        if len(isometries) < len(owners):
            owners = owners[[bool(one) for one in packed]]
        slots, self.places, self._before, lost = _write(
            isometries, owners, vec3(self._space.origin), scene.local, scene.pose
        )
        self.slots, self._generations = slots, scene.generation[slots]
        for slot in slots[scene.links[:, PARENT][slots] >= 0].tolist():
            parent, pose = scene.world[scene.links[slot, PARENT]], scene.local[slot]
            pose[:3] = np.linalg.pinv(parent[:, :3]) @ (pose[:3] - parent[:, 3])
            pose[3:7] = multiply(inverse(rotation_of(parent)), pose[3:7].tolist())
            scene.pose[slot, :7] = pose[:7]
        self.moves = scene.local.take(slots, axis=0)[:, :3] - self._before[:, :3]
        scene.notify(Topic.LOCAL, slots)
        scene.mark_dirty(slots)
        return list(lost.tolist())

    def interpolate(self, part: float) -> None:
        """Poses the bodies at that fraction of the last tick."""
        if len(self.slots):
            scene, saved = self._scene, (self._before, self._generations)
            scene.mark_dirty(
                _blend(self.slots, *saved, part, scene.generation, scene.local, scene.pose)
            )


@kernel
def _write(
    isometries: NDArray[np.void], owners: Slots, origin: Vec3, local: Floats, pose: Floats
) -> tuple[Slots, Floats, Floats, Slots]:
    """Returns the slots written, their places, their poses until now, and the lost slots."""
    slots, lost = np.empty(len(owners), np.int32), np.empty(len(owners), np.int32)
    places, before, count = np.empty((len(owners), 3)), np.empty((len(owners), 7)), 0
    for index in range(len(owners)):
        slot, at = owners[index], isometries[index]["translation"]
        if not (
            abs(at[0]) < LOST_DISTANCE and abs(at[1]) < LOST_DISTANCE and abs(at[2]) < LOST_DISTANCE
        ):
            lost[index - count] = slot
            continue
        for i in range(7):
            before[count, i] = local[slot, i]
        for i in range(3):
            local[slot, i] = pose[slot, i] = places[count, i] = at[i] + origin[i]
        for i in range(4):
            local[slot, 3 + i] = pose[slot, 3 + i] = isometries[index]["rotation"][i]
        slots[count], count = slot, count + 1
    return slots[:count], places[:count], before[:count], lost[: len(owners) - count]


@kernel
def _blend(
    slots: Slots,
    before: Floats,
    generations_before: NDArray[np.int32],
    part: float,
    generations: NDArray[np.int32],
    local: Floats,
    pose: Floats,
) -> Slots:
    """Returns the slots that it posed."""
    posed, count = np.empty(len(slots), np.int32), 0
    for index in range(len(slots)):
        slot, cosine = slots[index], 0.0
        if generations[slot] != generations_before[index]:
            continue  # it has been emptied, and perhaps filled again, since the tick
        for i in range(3, 7):
            cosine += before[index, i] * local[slot, i]
        for i in range(7):
            start = before[index, i] * (math.copysign(1.0, cosine) if i >= 3 else 1.0)
            pose[slot, i] = start + (local[slot, i] - start) * part
        for i in range(7, 10):
            pose[slot, i] = local[slot, i]
        posed[count], count = slot, count + 1
    return posed[:count]
