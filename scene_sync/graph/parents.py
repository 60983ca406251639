"""Keeps the scene's `links` in step with each entity's parent key. A child may arrive first."""

import weakref
from collections import defaultdict

from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.graph import hierarchy
from worldbridge.scene_sync.graph.columns import Columns, as_slots
from worldbridge.scene_sync.graph.hierarchy import MISSING, ROOT, Slots


class Parents:
    def __init__(self, scene: Columns) -> None:
        self._scene: Columns = weakref.proxy(scene)
        self._orphans: defaultdict[int, set[int]] = defaultdict(set)
        """The slots that wait for each parent that is not there."""
        self.relinked = False
        """Set when any link changes."""

    def change(self, slots: list[int], parent_keys: list[int] | int) -> None:
        scene = self._scene
        for slot, key in zip(slots, scene.parent_key[slots].tolist(), strict=True):
            if key in self._orphans:
                self._orphans[key].discard(slot)
                if not self._orphans[key]:
                    del self._orphans[key]
        scene.parent_key[slots] = parent_keys
        self._relink(as_slots(slots))

    def adopt_orphans(self, new_keys: list[int]) -> None:
        """Links the entities that have just arrived to the children that waited for them."""
        if adopted := [slot for key in new_keys for slot in self._orphans.pop(key, ())]:
            self._relink(as_slots(adopted))

    def unlink(self, slots: list[int]) -> None:
        """Takes out entities whose keys the scene has dropped. Their children become orphans."""
        self.change(slots, NO_PARENT)
        self._relink(as_slots([child for slot in slots for child in self._scene.children(slot)]))

    def _relink(self, slots: Slots) -> None:
        scene, parents = self._scene, []
        slot_of = scene.slots.get
        for slot, key in zip(slots.tolist(), scene.parent_key[slots].tolist(), strict=True):
            parents.append(ROOT if key == NO_PARENT else slot_of(key, MISSING))
            if parents[-1] == MISSING:
                self._orphans[key].add(slot)
        hierarchy.relink(scene.links, slots, as_slots(parents))
        self.relinked = True
        scene.mark_dirty(slots)
