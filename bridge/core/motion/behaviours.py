"""Keeps a program for each entity that moves by itself, and runs them all in one call.

An entity's behaviours, and its drift by a server's velocity, are compiled when they change. All
programs lie in one array. A new one is appended, and the array is compacted when it is full.
"""

import numpy as np

from worldbridge.base.parallel import in_parallel
from worldbridge.core.motion import posing, programs
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene

_LONGEST_CHAIN = 16


class Behaviours:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._edited = scene.track(Topic.BEHAVIOURS, Topic.MOTION)
        self._served = scene.track(Topic.SERVED)
        self._code = np.zeros(0)
        self._used = 0
        self._spans = np.zeros((0, 2), np.int64)
        """For each slot, where its program starts and ends."""
        self._drifting = np.zeros(0, np.bool_)
        self._drifts_from = np.zeros((0, 7))
        self._targets: dict[int, list[tuple[int, int]]] = {}
        """For each slot that follows others: a place in its program, and the key followed."""
        self._order: Slots = NO_SLOTS
        self._leaders = 0
        """So many at the start of that order follow nothing."""

    def pose(self, time: float) -> None:
        if self._edited or self._served:
            self._take_changes(time)
        scene, order = self._scene, self._order
        if len(order):
            arguments = self._spans, self._code, time, scene.local, scene.pose
            in_parallel(self._leaders, lambda part: posing.run(order[part], *arguments))
            if self._leaders < len(order):
                posing.run(order[self._leaders :], *arguments)
            scene.mark_dirty(order)

    def _take_changes(self, time: float) -> None:
        scene = self._scene
        self._spans = grown(self._spans, scene.count)
        self._drifting = grown(self._drifting, scene.count)
        edited, served = self._edited.take(), self._served.take()
        # A drift starts again from each new transform, but not from a new colour.
        served = served[self._drifting[served]]
        corrected = served[(scene.served[served, :7] != self._drifts_from[served]).any(axis=1)]
        edited = np.union1d(edited, corrected)
        if len(edited):
            self._compile(edited, time)
        if len(edited) or self._targets:
            self._put_in_order()

    def _compile(self, slots: Slots, time: float) -> None:
        scene = self._scene
        scene.write(slots, pose=scene.local[slots])
        self._spans[slots] = 0
        motions, lists = scene.values["motion"][slots], scene.values["behaviours"][slots]
        self._drifting[slots] = motions.astype(bool)
        if len(drifting := slots[self._drifting[slots]]):
            self._drifts_from = grown(self._drifts_from, scene.count)
            self._drifts_from[drifting] = scene.served[drifting, :7]
        code: list[float] = []
        ends = [0]
        for slot, motion, behaviours in zip(slots.tolist(), motions, lists, strict=True):
            self._targets.pop(slot, None)
            if motion:
                code += programs.drift(motion, time)
            for behaviour in behaviours or ():
                if (key := programs.target_of(behaviour)) is not None:
                    place = len(code) - ends[-1] + posing.TARGET
                    self._targets.setdefault(slot, []).append((place, key))
                code += programs.instruction_for(behaviour)
            ends.append(len(code))
        if self._used + len(code) > len(self._code):
            self._compact(len(code))
        self._spans[slots] = self._used + np.column_stack([ends[:-1], ends[1:]])
        self._code[self._used : self._used + len(code)] = code
        self._used += len(code)

    def _compact(self, wanted: int) -> None:
        """Drops the programs that were replaced, and leaves room for as much again."""
        lengths = self._spans[:, 1] - self._spans[:, 0]
        starts, self._used = lengths.cumsum() - lengths, int(lengths.sum())
        kept = self._code[np.repeat(self._spans[:, 0] - starts, lengths) + np.arange(self._used)]
        self._code = grown(kept, 2 * (self._used + wanted) + 4096)
        self._spans = np.column_stack([starts, starts + lengths])

    def _put_in_order(self) -> None:
        """Orders each follower after what it follows, so that a pose depends only on the time."""
        followed: dict[int, list[int]] = {}
        for slot, targets in self._targets.items():
            for place, key in targets:
                target = self._scene.slots.get(key, slot)
                self._code[self._spans[slot, 0] + place] = -1 if target == slot else target
                followed.setdefault(slot, []).append(target)
        moving = self._spans[:, 1] > self._spans[:, 0]
        moving[list(followed)] = False
        followers: list[int] = []
        for _ in range(_LONGEST_CHAIN):
            ready = [slot for slot, ahead in followed.items() if followed.keys().isdisjoint(ahead)]
            followers += ready
            for slot in ready:
                del followed[slot]
        last = as_slots([*followers, *followed])
        self._order = np.concatenate([as_slots(np.flatnonzero(moving)), last])
        self._leaders = len(self._order) - len(last)
