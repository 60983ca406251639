"""The scene's forms, shared among entities, and the assets that they wait for."""

import math
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.renderable import Form, Recipe, fit, make_form

if TYPE_CHECKING:
    from worldbridge.scene_sync.graph.scene import Scene

Holder = int | str
"""Who needs an asset: a form's number, or a name such as `sky`."""


class Forms:
    def __init__(self, scene: "Scene") -> None:
        self._scene: Scene = weakref.proxy(scene)  # so that it needs no collection to be freed
        self._recipes = scene.watch("geometry", "material", "text")
        self._resized = scene.watch("fit")
        self._nothing = make_form(Recipe(None), lambda _: None)
        self._forms = [self._nothing]
        self._numbers = {self._nothing.recipe: 0}
        self._users: Counter[int] = Counter()
        self._free: list[int] = []
        self._stale: dict[int, None] = {}
        self._needs: dict[Holder, set[AssetRef]] = {}
        self.bounds = np.zeros((1, 2, 3), np.float32)
        """Of each form's model."""
        self._stretches, self._aspects = np.zeros((1, 2, 3), np.float32), np.zeros(1, np.float32)
        self.holders: defaultdict[AssetRef, set[Holder]] = defaultdict(set)
        self.assets: dict[AssetRef, Asset] = {}
        self.changed_needs: dict[AssetRef, None] = {}
        """References that have just gained their first holder or lost their last."""
        self.paced = False
        """If so, it is left to someone else to call `rebuild`."""

    def __getitem__(self, number: int) -> Form:
        return self._forms[number]

    def __len__(self) -> int:
        return len(self._forms)

    def of(self, slot: int) -> Form:
        return self._forms[int(self._scene.form[slot])]

    def grouped(self, slots: Slots) -> list[tuple[Form, Slots]]:
        """Each form that any of the slots draws, with those slots."""
        form = self._scene.form
        slots = slots[np.argsort(form[slots], kind="stable")]
        numbers, starts = np.unique(form[slots], return_index=True)
        spans = pairwise([*starts.tolist(), len(slots)])
        return [
            (self._forms[n], slots[a:b]) for n, (a, b) in zip(numbers.tolist(), spans, strict=True)
        ]

    @property
    def settled(self) -> bool:
        return not (self._stale or self._recipes or self.changed_needs)

    @property
    def stale(self) -> int:
        """How many were built before one of their assets came or went."""
        return len(self._stale)

    def hold(self, holder: Holder, refs: Iterable[AssetRef]) -> None:
        """From now on the holder needs just these. They appear in `assets` as they load."""
        new, old = set(refs), self._needs.pop(holder, set())
        if new:
            self._needs[holder] = new
        for ref in new - old:
            if not self.holders[ref]:
                self.changed_needs[ref] = None
            self.holders[ref].add(holder)
        for ref in old - new:
            self.holders[ref].discard(holder)
            if not self.holders[ref]:
                del self.holders[ref]
                self.changed_needs[ref] = None

    def provide(self, ref: AssetRef, asset: Asset | None) -> None:
        """An asset has loaded or, with None, been let go."""
        if asset is None:
            self.assets.pop(ref, None)
        else:
            self.assets[ref] = asset
        self._stale |= dict.fromkeys(h for h in self.holders.get(ref, ()) if isinstance(h, int))

    def update(self) -> None:
        scene = self._scene
        if self._resized:
            slots = self._resized.take()
            if len(lettered := slots[scene.values["text"][slots].astype(bool)]):
                self._recipes.note(lettered)
            self._refit(slots)
        if self._recipes:
            self._reassign(self._recipes.take())
        if self._stale and not self.paced:
            self.rebuild()

    def rebuild(self, until: float = math.inf) -> None:
        """At least one stale form, and more until that time on the performance counter."""
        scene, rebuilt = self._scene, np.zeros(len(self._forms), bool)
        for number in list(self._stale):
            del self._stale[number]
            self._build(number, self._forms[number].recipe)
            rebuilt[number] = True
            if time.perf_counter() > until:
                break
        self._refit(rebuilt[scene.form[: scene.count]].nonzero()[0].astype(np.int32))

    def _reassign(self, slots: Slots) -> None:
        scene = self._scene
        columns = (scene.values[name][slots].tolist() for name in ("geometry", "material", "text"))
        by_identity: dict[tuple[int, int], int] = {}
        numbers = []
        for slot, geometry, material, text in zip(slots.tolist(), *columns, strict=True):
            if text is not None:
                width, height, _ = scene.size[slot].tolist()
                numbers.append(self._number(Recipe(None, None, text, (width, height))))
                continue
            # A delta's equal values are one object, which spares hashing most of them.
            identity = id(geometry), id(material)
            if identity not in by_identity:
                by_identity[identity] = self._number(Recipe(geometry, geometry and material))
            numbers.append(by_identity[identity])
        before = scene.form[slots].tolist()
        self._users.update(numbers)
        self._users.subtract(before)
        for number in set(before) - {0}:
            if not self._users[number]:
                del self._users[number], self._numbers[self._forms[number].recipe]
                self._stale.pop(number, None)
                self.hold(number, ())
                self._forms[number] = self._nothing
                self._free.append(number)
        scene.form[slots] = numbers
        self._refit(slots)

    def _number(self, recipe: Recipe) -> int:
        if (number := self._numbers.get(recipe)) is None:
            if not self._free:
                self._free.append(len(self._forms))
                self._forms.append(self._nothing)
                self.bounds, self._stretches, self._aspects = (
                    grown(array, len(self._forms))
                    for array in (self.bounds, self._stretches, self._aspects)
                )
            number = self._numbers[recipe] = self._free.pop()
            self._build(number, recipe)
        return number

    def _build(self, number: int, recipe: Recipe) -> None:
        asked: list[AssetRef] = []

        def lookup(ref: AssetRef) -> Asset | None:
            asked.append(ref)
            return self.assets.get(ref)

        form = self._forms[number] = make_form(recipe, lookup)
        self.bounds[number] = form.model.bounds
        self._stretches[number] = 0 if form.stretch is None else form.stretch
        self._aspects[number] = form.aspect
        self.hold(number, asked)

    def _refit(self, slots: Slots) -> None:
        scene = self._scene
        fit(slots, scene.form, self._stretches, self._aspects, scene.size, scene.offset, scene.fit)
        scene.announce("form", slots)
        scene.touch(slots)
