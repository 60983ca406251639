"""The keys by which a source knows the things that move."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene


class ThingKeys:
    """An entity goes by its own key. A piece of debris is private until `share` gives it one."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._local_of: dict[int, int] = {}
        self._shared_of: dict[int, int] = {}
        """These two map between a piece's shared key and its key in the scene."""

    def share(self, slot: int, key: int) -> None:
        """Gives a piece a negative key on which all guests agree."""
        scene = self._scene
        if len(self._shared_of) > 2 * len(scene.slots):
            self._shared_of = {k: v for k, v in self._shared_of.items() if k in scene.slots}
            self._local_of = {v: k for k, v in self._shared_of.items()}
        local = int(scene.key[slot])
        self._local_of[key], self._shared_of[local] = local, key

    def key_of(self, slot: int) -> int | None:
        key = int(self._scene.key[slot])
        return key if key >= 0 else self._shared_of.get(key)

    def slots_of(self, keys: NDArray[np.int64]) -> Slots:
        """Returns each thing's slot, or -1 if it is not here."""
        slots, local = self._scene.slots, self._local_of
        return as_slots([slots.get(k if k >= 0 else local.get(k, -1), -1) for k in keys.tolist()])
