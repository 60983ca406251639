"""Follows the things that other people hold or have thrown, as columns."""

from collections.abc import Collection

import numpy as np

from worldbridge.core.frame import Frame
from worldbridge.core.grab import smoothing
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.smoothing import FOLLOWED, Rows
from worldbridge.core.physics.dynamics import Physics
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.moves import MOST_MOVES, MOVE_ROW, MoveState

_CLAIM = "others"
_RETRY_SECONDS = 0.1
_NO_MOVES = np.zeros(0, MOVE_ROW)


class OthersThings:
    def __init__(self, scene: Scene, physics: Physics, keys: ThingKeys) -> None:
        self._scene, self._carrying, self._keys = scene, physics.carrying, keys
        self._followed = np.zeros(0, FOLLOWED)
        self._active: Slots = NO_SLOTS
        self._waiting = _NO_MOVES
        """Moves that are not yet applied, as when their thing has yet to arrive."""
        self._retry_at = 0.0

    def holds(self, slot: int) -> bool:
        """Whether somebody else has the thing in their hand."""
        return slot in self._active and self._followed["state"][slot] == MoveState.HELD

    def receive(self, packed: bytes) -> None:
        rows, waiting = np.frombuffer(bytearray(packed), MOVE_ROW), self._waiting
        if len(waiting):
            rows = np.concatenate([waiting[~np.isin(waiting["key"], rows["key"])], rows])
        self._waiting, self._retry_at = rows[-MOST_MOVES:], 0.0

    def take_due(self, time: float) -> tuple[Slots, Rows] | None:
        """Returns the new moves of things that are here, for `follow`."""
        if not len(self._waiting) or time < self._retry_at:
            return None
        rows, slots = self._waiting, self._keys.slots_of(self._waiting["key"])
        self._waiting, self._retry_at = _NO_MOVES, time + _RETRY_SECONDS
        if slots.min() >= 0:
            return slots, rows
        self._waiting = rows[slots < 0]
        return slots[slots >= 0], rows[slots >= 0]

    def follow(self, slots: Slots, rows: Rows, time: float) -> None:
        """Starts each thing on its new move. Call it after `pose`, in the same frame."""
        scene = self._scene
        self._followed = grown(self._followed, scene.count)
        begun = smoothing.accept(self._followed, slots, rows, scene.generation, scene.local, time)
        if len(begun):
            self._active = np.concatenate([self._active, begun])
            for slot in begun.tolist():
                scene.claim(slot, _CLAIM)
                self._carrying.begin(slot, in_hand=False)

    def pose(self, frame: Frame) -> None:
        if len(slots := self._active):
            scene = self._scene
            ended = smoothing.advance(
                self._followed, slots, scene.generation, frame.time, scene.local, scene.pose
            )
            slots = slots[scene.alive[slots]] if len(ended) else slots
            scene.notify(Topic.LOCAL, slots)
            scene.mark_dirty(slots)
            self._stop(ended)
            for slot in ended.tolist():
                if self._followed["generation"][slot] == scene.generation[slot]:
                    self._carrying.pin(slot)

    def forget(self, slot: int) -> None:
        if slot in self._active:
            self._stop(as_slots(slot))

    def forget_moves(self, keys: Collection[int]) -> None:
        """Drops what was heard of some things, even if they have yet to arrive."""
        if len(self._waiting) or len(self._active):
            named = np.array(list(keys), np.int64)
            self._waiting = self._waiting[~np.isin(self._waiting["key"], named)]
            self._stop(self._active[np.isin(self._active, self._keys.slots_of(named))])

    def look_again(self) -> None:
        """Says that a thing has arrived, whose move may be waiting."""
        self._retry_at = 0.0

    def forget_all(self) -> None:
        self._stop(self._active)
        self._waiting = _NO_MOVES

    def _stop(self, slots: Slots) -> None:
        if len(slots):
            self._followed["active"][slots] = False
            self._active = self._active[self._followed["active"][self._active]]
            for slot in slots.tolist():
                self._scene.end_claim(slot, _CLAIM)
                self._carrying.end(slot)
