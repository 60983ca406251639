"""Decides which fracture work is done in each tick, within a counted budget.

Impacts are carried out one at a time. While there are none, the breakable entities near the visitor
are precut.
"""

from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.effects.coroutines import Work, advanced, finish
from worldbridge.core.effects.fracture.breaker import Breaker
from worldbridge.core.effects.fracture.precut import cells_ref
from worldbridge.core.effects.types import Impact
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.assets import Use
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.scene import Scene

IMPACT_BUDGET, _IDLE_BUDGET = 1500, 500
_MOST_IMPACTS_PER_ENTITY = 3
_CELLS_TIMEOUT = 30 * TICKS_A_SECOND
"""The ticks that an impact waits for a model's cells, before it uses a box instead."""
_PRECUT_INTERVAL = 30
_NEAR, _NEAREST = 8.0, 6


class _Waiting(NamedTuple):
    impact: Impact
    generation: int
    since: int


class FractureScheduler:
    def __init__(self, scene: Scene, breaker: Breaker) -> None:
        self.looks_ahead = False
        """Whether idle ticks precut what is near the visitor."""
        self._scene, self._breaker = scene, breaker
        self._ticks = 0
        self._impacts: deque[_Waiting] = deque()
        self._impacts_on: Counter[int] = Counter()
        self._job: Work[None] | None = None
        self._ahead: Work[None] | None = None
        self._changes = scene.track(Topic.BREAKABLE, Topic.RENDERABLE)
        self._marked = np.empty(0, np.int32)
        self._struck_cells: set[AssetRef] = set()

    @property
    def busy(self) -> bool:
        return bool(self._job or self._impacts)

    def add(self, impact: Impact) -> None:
        if self._impacts_on[impact.slot] < _MOST_IMPACTS_PER_ENTITY:
            self._impacts_on[impact.slot] += 1
            self._impacts.append(
                _Waiting(impact, int(self._scene.generation[impact.slot]), self._ticks)
            )
            self._want_cells(impact.slot)

    def clear(self) -> None:
        """Drops the impacts that wait, and finishes the one that is under way."""
        self._impacts.clear()
        self._impacts_on.clear()
        if self._job:
            finish(self._job)
        self._job = self._ahead = None

    def has_final_shape(self, slot: int) -> bool:
        """Asks for what breaking the entity needs, and says whether no more of it will come."""
        scene = self._scene
        assets, renderable = scene.assets, scene.renderables.of(slot)
        if not isinstance(geometry := scene.values["geometry"][slot], ModelRef):
            return True
        if geometry.asset in assets.failed:
            return True
        ref = cells_ref(renderable)
        current = renderable.key.geometry == geometry and geometry.asset not in assets.rough
        if ref is None or not current or int(scene.renderable[slot]) in assets.stale_renderables:
            return False
        return self._want_cells(slot) or ref in assets.failed

    def tick(self, eyes: Vec3) -> None:
        self._ticks += 1
        self.follow_scene()
        self._job = self._job or self._next_job()
        if self._job:
            self._job, self._ahead = advanced(self._job, IMPACT_BUDGET), None
        elif self._ahead:
            self._ahead = advanced(self._ahead, _IDLE_BUDGET)
        elif self.looks_ahead and len(self._marked) and self._ticks % _PRECUT_INTERVAL == 0:
            self._ahead = self._precut_nearby(eyes)

    def follow_scene(self) -> None:
        """Asks for the cells of every breakable model, so that they are there in time."""
        if not self._changes:
            return
        scene, slots = self._scene, self._changes.take()
        marked = slots[scene.values["breakable"][slots].astype(bool)]
        if not (len(marked) or len(self._marked)):
            return
        touched = np.isin(self._marked, slots)
        for slot in np.setdiff1d(self._marked[touched], marked).tolist():
            scene.assets.require(Use("cells", slot), ())
        for slot in marked.tolist():
            scene.assets.require(Use("cells", slot), [cells_ref(scene.renderables.of(slot))])
        self._marked = np.concatenate([self._marked[~touched], marked])

    def _want_cells(self, slot: int) -> bool:
        """Asks for what breaking the entity needs, and says whether it is all there."""
        renderable = self._scene.renderables.of(slot)
        if (ref := cells_ref(renderable)) is None:
            return renderable.solid or not isinstance(renderable.key.geometry, ModelRef)
        if ref not in self._struck_cells:
            self._struck_cells.add(ref)
            self._scene.assets.require(Use("cells"), self._struck_cells)
        return ref in self._scene.assets.loaded

    def _next_job(self) -> Work[None] | None:
        for _ in range(min(len(self._impacts), 8)):
            impact, generation, since = waiting = self._impacts.popleft()
            there = self._scene.generation[impact.slot] == generation
            if there and not self._want_cells(impact.slot) and self._ticks < since + _CELLS_TIMEOUT:
                self._impacts.append(waiting)
                continue
            self._impacts_on -= Counter([impact.slot])
            if there:
                return self._breaker.strike(impact)
        return None

    def _precut_nearby(self, eyes: Vec3) -> Work[None]:
        scene = self._scene
        slots = self._marked[scene.shown[self._marked]]
        boxes = scene.boxes[slots]
        distances = np.linalg.norm(np.clip(eyes, boxes[:, 0], boxes[:, 1]) - eyes, axis=1)
        near = np.flatnonzero(distances < _NEAR)
        for slot in slots[near[np.argsort(distances[near])[:_NEAREST]]].tolist():
            yield 200
            ref = cells_ref(scene.renderables.of(slot))
            if ref is None or ref in scene.assets.loaded:
                yield from self._breaker.prepare(slot)
