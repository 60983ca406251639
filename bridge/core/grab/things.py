"""Says what can be picked up, and finds it by a hand or along a pointer."""

import math
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.substances import lineage
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.physics import queries
from worldbridge.core.physics.compounds import MOST_PARTS, family_of
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit
from worldbridge.core.visitor.locomotion import CharacterController
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene

FARTHEST = 30.0
HANDY = 3.0
"""Anything larger takes a squeeze, since a pinch or a drag at it means something else."""
_HAND_RADIUS = 0.09
_SMALL = 0.6
"""A hand near the box of anything larger must also be near its surface."""
_MOST_CANDIDATES = 8


class Target(NamedTuple):
    slot: int
    point: Vec3
    near: bool


class Things:
    def __init__(
        self, scene: Scene, physics: Physics, character: CharacterController, others: OthersThings
    ) -> None:
        self._scene, self._physics, self._others = scene, physics, others
        self._character = character
        self._edited = scene.track(Topic.GRABBABLE)
        self._marked: set[int] = set()

    def any_exist(self) -> bool:
        if self._edited:
            slots = self._edited.take()
            self._marked.difference_update(slots.tolist())
            marks = self._scene.values["grabbable"]
            self._marked.update(
                s for s in slots[marks[slots].astype(bool)].tolist() if marks[s].allowed
            )
        return bool(self._marked or self._physics.loose or self._physics.debris)

    def thing_at(self, slot: int) -> int | None:
        """Returns what a hand on an entity would take: itself, an ancestor, or nothing."""
        scene = self._scene
        for thing in lineage(scene, slot):
            mark, body = scene.values["grabbable"][thing], scene.values["body"][thing]
            if scene.values["attachment"][thing] or (mark and not mark.allowed):
                return None
            if mark or (body and body.kind == "dynamic") or thing in self._physics.debris:
                return thing if scene.shown[thing] and not self._others.holds(thing) else None
        return None

    def is_underfoot(self, thing: int) -> bool:
        support = self._character.support
        return support is not None and thing in lineage(self._scene, support)

    def size_of(self, thing: int) -> float:
        """Returns the longest side of the box about a thing and its descendants."""
        scene = self._scene
        slots = as_slots(family_of(scene, thing)[:MOST_PARTS])
        boxes = scene.boxes[slots[scene.renderable[slots] > 0]]
        return float((boxes[:, 1].max(axis=0) - boxes[:, 0].min(axis=0)).max()) if len(boxes) else 0

    def near(self, hand: Vec3) -> Target | None:
        """Returns the thing that a hand touches. Of several, it is the one centred nearest."""
        scene = self._scene
        low, high = maths.add(hand, (-_HAND_RADIUS,) * 3), maths.add(hand, (_HAND_RADIUS,) * 3)
        slots = queries.slots_in(scene, (low, high))
        if self._physics.debris:
            pieces = as_slots(list(self._physics.debris))
            boxes = scene.boxes[pieces]
            slots = np.append(slots, pieces[((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(1)])
        if not len(slots):
            return None
        distances = np.linalg.norm(scene.boxes[slots].mean(axis=1) - hand, axis=1)
        for slot in slots[distances.argsort()[:_MOST_CANDIDATES]].tolist():
            if (thing := self.thing_at(slot)) is not None and (
                thing in self._physics.debris
                or np.ptp(scene.boxes[slot], axis=0).max() < _SMALL
                or queries.triangles_in(scene, low, high, accept=slot.__eq__)
            ):
                return Target(thing, hand, near=True)
        return None

    def along(self, aim: Pose, hit: Hit | None, reach: float) -> Target | None:
        """Returns the thing that a pointer is on, given its hit, which passes through debris."""
        if self._physics.debris:
            ahead, pieces = maths.rotate(aim.rotation, maths.FORWARD), list(self._physics.debris)
            way = min(hit.distance, reach) if hit else reach
            if found := queries.first_box(self._scene, as_slots(pieces), aim.position, ahead, way):
                piece, distance = found
                if self.thing_at(piece) is not None:
                    return Target(piece, maths.add(aim.position, ahead, distance), near=False)
        if hit is None or math.dist(hit.point, aim.position) > reach:
            return None
        thing = self.thing_at(hit.slot)
        return None if thing is None else Target(thing, hit.point, near=False)
