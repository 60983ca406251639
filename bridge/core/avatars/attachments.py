"""Moves the entities that people wear and hold."""

from typing import Any, NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.avatars import choosing, posing
from worldbridge.core.avatars.columns import Doubles, PeopleColumns
from worldbridge.core.avatars.figures import Bound, Figures
from worldbridge.core.avatars.skeletons import STANDARD
from worldbridge.core.motion.posing import rotation_of
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.components.people import Attachment
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.peer_poses import POINTS

_FARTHEST = 1e9
_JOINTS_OF_POINTS: dict[object, str] = {"left_hand": "LeftHand", "right_hand": "RightHand"}
"""What stands for a point that the person does not send. For the others, the root does."""


class _Resolved(NamedTuple):
    attachment: Attachment
    bound: Bound | None
    item: tuple[Any, ...]
    """A row of `CARRIED`."""


class Attachments:
    def __init__(self, scene: Scene, people: PeopleColumns, figures: Figures) -> None:
        self._scene, self._people, self._figures = scene, people, figures
        self._edited = scene.track(Topic.ATTACHMENT)
        self._resolved: dict[int, _Resolved] = {}
        """By slot, for each entity with an attachment."""
        self._carried = np.zeros(0, posing.CARRIED)
        self._version = figures.version

    def follow_changes(self) -> None:
        """Takes in new attachments and new figures. What is let go returns to its own place."""
        if not self._edited.batches and self._version == self._figures.version:
            return
        scene, stale = self._scene, set[int]()
        if self._edited.batches:
            edited = self._edited.take()
            stale = {*edited[scene.values["attachment"][edited].astype(bool)].tolist()}
            stale |= self._resolved.keys() & edited.tolist() if self._resolved else set()
        if self._version != self._figures.version:
            self._version, bound = self._figures.version, self._bound_of
            stale |= {s for s, r in self._resolved.items() if r.bound is not bound(r.attachment)}
        if not stale:
            return
        for slot in stale:
            self._resolved.pop(slot, None)
            if attachment := scene.values["attachment"][slot]:
                self._resolved[slot] = self._resolve(slot, attachment)
        self._carried = np.array([r.item for r in self._resolved.values()], posing.CARRIED)
        living = [slot for slot in stale if scene.alive[slot]]
        scene.write(living, pose=scene.local[living])

    def move(self) -> Slots:
        """Follows the figures. It writes poses in place, and returns the slots to mark as dirty."""
        if not len(carried := self._carried):
            return NO_SLOTS
        scene, people, slots = self._scene, self._people, np.empty(len(carried), np.int32)
        flags = people.shown, scene.served_visible, scene.visible
        if count := choosing.wrongly_worn(carried, *flags, slots):
            scene.write(slots[:count].copy(), visible=~scene.visible[slots[:count]])
        joints = people.rotations, people.joint_positions
        places = people.poses, people.scales, people.slots
        count = posing.carry(
            carried, people.bindings, joints, places, scene.local, scene.pose, slots
        )
        moved = slots[:count]
        for slot in moved[scene.parent_key.take(moved) != NO_PARENT].tolist():
            self._into_parent(slot, scene.pose[slot])
        return moved

    def _into_parent(self, slot: int, transform: Doubles) -> None:
        """Takes a transform from world space into the frame of the entity's parent."""
        if (parent := self._scene.slots.get(int(self._scene.parent_key[slot]))) is not None:
            matrix = self._scene.world[parent]
            transform[:3] = np.linalg.pinv(matrix[:, :3]) @ (transform[:3] - matrix[:, 3])
            back = maths.inverse(rotation_of(matrix))
            transform[3:7] = maths.multiply(back, transform[3:7].tolist())

    def _bound_of(self, attachment: Attachment) -> Bound | None:
        return self._figures.bound.get(self._people.rows.get(attachment.peer, -1))

    def _resolve(self, slot: int, attachment: Attachment) -> _Resolved:
        at, bound = attachment.held_at or Pose(), self._bound_of(attachment)
        row, place = -1, (-1, -1, -1)
        if bound and all(abs(x) < _FARTHEST for x in at.position):
            row, place = self._people.rows[attachment.peer], _place_of(attachment.joint, bound)
        held_at = at.position + maths.normalised(at.rotation)
        return _Resolved(attachment, bound, (slot, row, *place, not attachment.held_at, held_at))


def _place_of(joint: int | str | None, bound: Bound) -> tuple[int, int, int]:
    """Returns the point, the sent joint and the model's joint that are meant. Any may be -1."""
    sent, point = bound.sent, -1
    if joint in POINTS:
        joint, point = _JOINTS_OF_POINTS.get(joint), 1 + POINTS.index(joint)
    if isinstance(joint, str):
        joint = sent.find(joint)
    elif joint is None or sent is STANDARD or not 0 <= joint < len(sent.names):
        joint = -1
    # A joint that the model lacks, such as one of the hair, is placed at its nearest ancestor.
    sources, placed_by = bound.binding["sources"][: bound.binding["joints"]].tolist(), joint
    while placed_by >= 0 and placed_by not in sources:
        placed_by = sent.parents[placed_by]
    return point, joint, sources.index(placed_by) if placed_by >= 0 else -1
