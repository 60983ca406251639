"""Carries out a room's breaks, so that every guest gets the same pieces under the same keys.

A cut depends on the blow and on the entity's final model, and never on where or when this guest
shows it. So a break waits for that model however long it takes, and for earlier breaks of the
same entities.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from worldbridge.base import maths
from worldbridge.core.effects.coroutines import Work, advanced, finish
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.fracture.breaker import SharedBreak
from worldbridge.core.effects.fracture.polygons import Floats
from worldbridge.core.effects.fracture.scheduler import IMPACT_BUDGET
from worldbridge.core.effects.types import Impact
from worldbridge.core.frame import Frame
from worldbridge.core.physics.compounds import family_of
from worldbridge.core.sharing.pieces import Pieces
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import MOST_PARTS, Hit

_RETRY_TICKS = 10
_GREATEST_SCALE = 1e4


class _Cut(NamedTuple):
    """The breaking of one entity: the one that was hit, or a descendant."""

    hit: int
    """The key of the entity that was hit."""
    key: int
    impact: Impact
    shared: SharedBreak


class SharedBreaks:
    def __init__(self, scene: Scene, effects: Effects, pieces: Pieces) -> None:
        self._scene, self._effects, self._pieces = scene, effects, pieces
        self._waiting: list[_Cut] = []
        self._cut: _Cut | None = None
        self._job: Work[None] | None = None
        self._struck: set[int] = set()
        """The keys of the entities that the room has broken, whether or not they are cut yet."""
        self._apart: set[int] = set()
        """Those that have been cut."""
        self._retry_at = 0

    def is_broken(self, key: int) -> bool:
        return key in self._struck

    def add(self, hit: Hit, impact: Impact) -> None:
        scene, key = self._scene, hit.blow.entity
        worlds = {impact.slot: _world_at_blow(scene, impact.slot, hit.blow.matrix)}
        below = [s for s in family_of(scene, impact.slot)[:0:-1] if scene.key[s] >= 0]
        parts = {slot: n for n, slot in enumerate(sorted(below, key=scene.key.__getitem__), 1)}
        for slot in reversed(below) if key not in self._struck else ():
            parent = int(scene.links[slot, PARENT])
            if parent in worlds and (scene.visible[slot] or int(scene.key[slot]) in self._struck):
                worlds[slot] = _child_world(worlds[parent], scene.local[slot].tolist())
        for slot, world in reversed(worlds.items()):  # children are hidden with their parent
            if (part := parts.get(slot, 0)) < MOST_PARTS:
                struck = structs.replace(impact, slot=slot, strength=1.0) if part else impact
                on_piece = partial(self._pieces.add, hit, part)
                shared = SharedBreak(world, hit.blow.velocity, hit.past, on_piece)
                self._waiting.append(_Cut(key, int(scene.key[slot]), struck, shared))
        self._struck.add(key)
        self._retry_at = 0

    def mend(self, entities: set[int]) -> None:
        """Takes away the pieces and remnants of these entities, and their breaks that wait."""
        cut, remnants = self._cut, self._effects.breaker.remnants
        if self._job and cut and not entities.isdisjoint((cut.key, cut.hit)):
            cut.shared.cancelled = True
            finish(self._job)
            self._job = None
        self._waiting = [cut for cut in self._waiting if entities.isdisjoint((cut.key, cut.hit))]
        self._pieces.remove(entities)
        for key in entities & self._apart & self._scene.slots.keys():
            remnants.remove(self._scene.slots[key])
        self._struck -= entities
        self._apart -= entities

    def mend_all(self) -> None:
        self.mend(self._struck | self._apart)

    def tick(self, frame: Frame) -> None:
        if not self._struck:
            return
        self._pieces.wake_nearby()
        if frame.tick % TICKS_A_SECOND == 0:
            self._pieces.remove_lost()
        if not self._job and self._waiting and frame.tick >= self._retry_at:
            self._start_next(frame.tick)
        if self._job:
            self._job = advanced(self._job, IMPACT_BUDGET)

    def _start_next(self, tick: int) -> None:
        scene, effects, blocked = self._scene, self._effects, set[int]()
        for place, cut in enumerate(self._waiting):
            slot, keys = cut.impact.slot, (cut.key, cut.hit)
            if scene.slots.get(cut.key) != slot:  # it is gone, and the room will say so
                continue
            if not (blocked.isdisjoint(keys) and effects.scheduler.has_final_shape(slot)):
                blocked.update(keys)
                continue
            del self._waiting[place]
            if cut.key not in self._apart or effects.breaker.remnants.of(slot):
                self._cut = cut
                self._job = _carry_out(scene, effects, cut, self._apart)
            return
        self._retry_at = tick + _RETRY_TICKS


def _carry_out(scene: Scene, effects: Effects, cut: _Cut, apart: set[int]) -> Work[None]:
    yield from effects.breaker.strike(cut.impact, cut.shared)
    if not scene.visible[cut.impact.slot]:
        apart.add(cut.key)


def _world_at_blow(scene: Scene, slot: int, matrix: tuple[float, ...]) -> Floats:
    """Returns the matrix that came with a blow, unless it is unfit to cut by."""
    if len(matrix) == 12:
        world = np.reshape(np.array(matrix, float), (3, 4))
        scales = np.linalg.svd(world[:, :3], compute_uv=False)
        if scales.min() > 1 / _GREATEST_SCALE and scales.max() < _GREATEST_SCALE:
            return world
    return np.array(scene.world[slot])


def _child_world(parent: Floats, local: list[float]) -> Floats:
    rotation, axes = maths.normalised(local[3:7]), np.diag(local[7:]).tolist()
    columns = [*(maths.rotate(rotation, axis) for axis in axes), local[:3]]
    world: Floats = parent[:, :3] @ np.transpose(columns)
    world[:, 3] += parent[:, 3]
    return world
