"""Writes components in two layers: the server's value, and a local one that hides it."""

import weakref
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.components.entity import COMPONENTS
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns, as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots

COMPONENT_TOPICS = {name: Topic(name) for name in COMPONENTS}


class ComponentLayers:
    def __init__(self, scene: Columns) -> None:
        self._scene: Columns = weakref.proxy(scene)
        self._overridden: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        """The server's value of each component that has been written here, by name and slot."""

    def write_local(self, name: str, slots: Slots, value: Any) -> None:
        column, keys = self._scene.writable(name), self._scene.key
        for slot in slots.tolist():
            if keys[slot] >= 0:
                self._overridden[name].setdefault(slot, column[slot])
            column[slot] = value
        self._changed(name, slots)

    def write_served(self, name: str, slots: list[int], values: NDArray[Any]) -> None:
        """Stores the server's values of a component, ignoring any that it has sent before.

        A resync therefore restarts no trigger or animation, and clears no local value.
        """
        column = self._scene.values[name]
        if overridden := self._overridden.get(name):
            for index, slot in enumerate(slots):
                if slot in overridden and overridden[slot] == values[index]:
                    values[index] = column[slot]
                else:
                    overridden.pop(slot, None)
        given = as_slots(slots)
        differs = column[given] != values
        if len(changed := given[differs]):
            self._scene.writable(name)[changed] = values[differs]
            self._changed(name, changed)

    def forget(self, slots: list[int]) -> None:
        for overridden in self._overridden.values():
            for slot in overridden.keys() & slots:
                del overridden[slot]

    def _changed(self, name: str, slots: Slots) -> None:
        scene = self._scene
        scene.notify(COMPONENT_TOPICS[name], slots)
        if name == "own_visibility":
            scene.own_visibility[slots] = scene.values[name][slots].astype(bool)
            scene.mark_dirty(slots)
        elif name == "attachment":
            self._note_worn(slots)

    def _note_worn(self, slots: Slots) -> None:
        """What is worn is out of reach, and stays hidden until its wearer is shown."""
        scene = self._scene
        worn = [bool(a and not a.held_at) for a in scene.values["attachment"][slots]]
        changed = slots[scene.worn[slots] != np.array(worn, np.bool_)]
        scene.worn[changed], scene.tangible[changed] = ~scene.worn[changed], scene.worn[changed]
        scene.visible[changed] = scene.served_visible[changed] & ~scene.worn[changed]
        scene.notify(Topic.LOCAL, changed)
        scene.mark_dirty(changed)
