"""The scene's renderables. Entities with equal geometry, material and text share one.

Each has a number, which the scene's `renderable` column holds for every entity. A renderable is
built from the assets that have loaded so far, and requires whichever it looked for. It goes stale
when one of those comes or goes, and is then rebuilt under the same number. An entity whose
model changes may keep its old renderable for a while: see `replacements.py`.
"""

import math
import time
import weakref
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.assets import SceneAssets
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns, grown
from worldbridge.scene_sync.graph.fitting import fit
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.renderable import Renderable, RenderableKey, make_renderable
from worldbridge.scene_sync.graph.replacements import Replacements


class Renderables:
    def __init__(self, scene: Columns, assets: SceneAssets) -> None:
        self._scene: Columns = weakref.proxy(scene)  # the scene owns this; a cycle would keep both
        self._assets = assets
        self._rekeyed = scene.track(Topic.GEOMETRY, Topic.MATERIAL, Topic.TEXT)
        self._resized = scene.track(Topic.FIT)
        self._removed = scene.track()
        self._nothing = make_renderable(RenderableKey(None), lambda _: None)
        self._renderables = [self._nothing]
        self._numbers = {self._nothing.key: 0}
        self._replacements = Replacements(self._renderables, assets)
        self.awaited = self._replacements.awaited
        """The renderable that each slot is to draw next, while it still draws another."""
        self._users: Counter[int] = Counter()
        """How many entities draw or await each renderable."""
        self._free: list[int] = []
        self._stale = assets.stale_renderables
        self.bounds = np.zeros((1, 2, 3), np.float32)
        """The bounds of each renderable's model."""
        self._stretches, self._aspects = np.zeros((1, 2, 3), np.float32), np.zeros(1, np.float32)
        self.with_lights: dict[int, NDArray[np.void]] = {}
        """The lights of each renderable whose model has any."""
        self.paced = False
        """Whether a streamer calls `rebuild` as time allows. If not, `update` does it at once."""

    def __getitem__(self, number: int) -> Renderable:
        return self._renderables[number]

    def __len__(self) -> int:
        return len(self._renderables)

    def of(self, slot: int) -> Renderable:
        return self._renderables[int(self._scene.renderable[slot])]

    def grouped(self, slots: Slots) -> list[tuple[Renderable, Slots]]:
        """Returns each renderable that any of the slots draws, with those slots."""
        renderable = self._scene.renderable
        slots = slots[np.argsort(renderable[slots], kind="stable")]
        numbers, starts = np.unique(renderable[slots], return_index=True)
        spans = pairwise([*starts.tolist(), len(slots)])
        return [
            (self._renderables[n], slots[a:b])
            for n, (a, b) in zip(numbers.tolist(), spans, strict=True)
        ]

    @property
    def settled(self) -> bool:
        return not (self._stale or self._rekeyed)

    @property
    def stale(self) -> int:
        """How many were built before one of their assets came or went."""
        return len(self._stale)

    def update(self) -> None:
        scene = self._scene
        if self._resized.batches:
            slots = self._resized.take()
            if len(with_text := slots[scene.values["text"][slots].astype(bool)]):
                self._rekeyed.note(with_text)
            self._refit(slots)
        if self._rekeyed.batches:
            self._reassign(self._rekeyed.take())
        while self._stale and not self.paced:
            self.rebuild()
            if self._rekeyed:
                self._reassign(self._rekeyed.take())

    def rebuild(self, until: float = math.inf) -> None:
        """Rebuilds one stale renderable, and more until that time on the performance counter."""
        scene, rebuilt = self._scene, np.zeros(len(self._renderables), bool)
        for number in list(self._stale):
            del self._stale[number]
            self._build(number, self._renderables[number].key)
            rebuilt[number] = True
            if time.perf_counter() > until:
                break
        self._refit(rebuilt[scene.renderable[: scene.count]].nonzero()[0].astype(np.int32))
        if affected := [
            slot
            for slot, number in self.awaited.items()
            if rebuilt[number] or rebuilt[scene.renderable[slot]]
        ]:
            self._rekeyed.note(np.array(affected, np.int32))

    def _reassign(self, slots: Slots) -> None:
        """Gives each slot its renderable, and frees those that no entity needs any more."""
        scene, listed, awaited = self._scene, slots.tolist(), self.awaited
        wanted, before = self._numbers_for(slots), scene.renderable[slots].tolist()
        released = before + [awaited[slot] for slot in awaited.keys() & listed]
        # A slot that was emptied and filled again holds another entity, which inherits nothing.
        emptied = set(self._removed.take().tolist())
        for slot in awaited.keys() & emptied:
            del awaited[slot]
        numbers = [
            self._replacements.choose(slot, old, new) if old and slot not in emptied else new
            for slot, old, new in zip(listed, before, wanted, strict=True)
        ]
        waiting = list(awaited.keys() & listed)
        self._users.update(numbers + [awaited[slot] for slot in waiting])
        self._users.subtract(released)
        for number in {*released, *wanted} - {0}:
            if not self._users[number]:
                self._free_number(number)
        scene.renderable[slots] = numbers
        if waiting:  # refitting would drop the colliders of a model that stays
            slots = slots[~np.isin(slots, waiting) | np.not_equal(numbers, before)]
        self._refit(slots)

    def _free_number(self, number: int) -> None:
        del self._users[number], self._numbers[self._renderables[number].key]
        self._stale.pop(number, None)
        self.with_lights.pop(number, None)
        self._assets.require(number, ())
        self._renderables[number] = self._nothing
        self._free.append(number)

    def _numbers_for(self, slots: Slots) -> list[int]:
        """Returns the renderable that each slot's components call for, building any new one."""
        scene = self._scene
        columns = (scene.values[name][slots].tolist() for name in ("geometry", "material", "text"))
        by_identity: dict[tuple[int, int], int] = {}
        numbers = []
        for slot, geometry, material, text in zip(slots.tolist(), *columns, strict=True):
            if text is not None:
                width, height, _ = scene.size[slot].tolist()
                numbers.append(self._number(RenderableKey(None, None, text, (width, height))))
                continue
            # A delta's equal values are one object, which spares hashing most of them.
            identity = id(geometry), id(material)
            if identity not in by_identity:
                by_identity[identity] = self._number(RenderableKey(geometry, geometry and material))
            numbers.append(by_identity[identity])
        return numbers

    def _number(self, key: RenderableKey) -> int:
        if (number := self._numbers.get(key)) is None:
            if not self._free:
                self._free.append(len(self._renderables))
                self._renderables.append(self._nothing)
                self.bounds, self._stretches, self._aspects = (
                    grown(array, len(self._renderables))
                    for array in (self.bounds, self._stretches, self._aspects)
                )
            number = self._numbers[key] = self._free.pop()
            self._build(number, key)
        return number

    def _build(self, number: int, key: RenderableKey) -> None:
        asked: list[AssetRef] = []

        def lookup(ref: AssetRef) -> Asset | None:
            asked.append(ref)
            return self._assets.get(ref)

        renderable = self._renderables[number] = make_renderable(key, lookup)
        if not renderable.solid and renderable.asset in self._assets.abandoned:
            # It keeps its bounds, by which the streamer knows where the model is needed.
            renderable.model = replace(renderable.model, parts=renderable.model.parts[:0])
        self.bounds[number] = renderable.model.bounds
        self._stretches[number] = 0 if renderable.stretch is None else renderable.stretch
        self._aspects[number] = renderable.aspect
        self.with_lights.pop(number, None)
        if renderable.model.lights is not None:
            self.with_lights[number] = renderable.model.lights
        self._assets.require(number, asked)
        self._replacements.note_built(number, asked)

    def _refit(self, slots: Slots) -> None:
        scene = self._scene
        fit(
            slots,
            scene.renderable,
            self._stretches,
            self._aspects,
            scene.size,
            scene.offset,
            scene.fit,
        )
        scene.notify(Topic.RENDERABLE, slots)
        scene.mark_dirty(slots)
