"""The pieces of a room's breaks. Whoever dealt the blow simulates them, and the rest follow."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from worldbridge.core.effects.fracture.debris import Debris
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.grab.own import OwnThings
from worldbridge.core.physics.compounds import family_of
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import Hit, piece_key

_WAKING_GAP = 0.15
_MOST_PUSHING = 8
"""Of a thing's parts."""
_LOST_DEPTH = 200.0
"""A piece that has fallen this many metres has left the world."""


class _Piece(NamedTuple):
    entity: int
    """The key of the entity that was hit."""
    generation: int
    height: float
    """Where it began."""


class Pieces:
    def __init__(
        self, scene: Scene, debris: Debris, keys: ThingKeys, own: OwnThings, others: OthersThings
    ) -> None:
        self._scene, self._debris = scene, debris
        self._keys, self._own, self._others = keys, own, others
        self._pieces: dict[int, _Piece] = {}

    def add(self, hit: Hit, part: int, slot: int, index: int) -> None:
        scene = self._scene
        generation, height = int(scene.generation[slot]), float(scene.local[slot, 1])
        self._pieces[slot] = _Piece(hit.blow.entity, generation, height)
        self._keys.share(slot, piece_key(hit.number, part, index))
        self._others.look_again()
        if hit.own:
            self._own.set_moving(slot)

    def remove(self, entities: Container[int]) -> None:
        self._remove([slot for slot, piece in self._pieces.items() if piece.entity in entities])

    def wake_nearby(self) -> None:
        """Hands the visitor the resting pieces that something of theirs is about to push."""
        if not (self._pieces and (pushers := self._own.pushers())):
            return
        scene, slots = self._scene, as_slots(list(self._pieces))
        parts = [part for thing in pushers for part in family_of(scene, thing)[:_MOST_PUSHING]]
        own, boxes = scene.boxes[parts][:, None], scene.boxes[slots]
        gaps = np.maximum(own[..., 0, :] - boxes[:, 1], boxes[:, 0] - own[..., 1, :])
        near = (gaps.max(axis=2) < _WAKING_GAP).any(axis=0) & ~scene.claimed[slots]
        for slot in slots[near].tolist():
            if self._pieces[slot].generation == scene.generation[slot]:
                self._own.wake(slot)

    def remove_lost(self) -> None:
        heights = self._scene.local[list(self._pieces), 1].tolist()
        now = zip(self._pieces.items(), heights, strict=True)
        self._remove([slot for (slot, piece), y in now if y < piece.height - _LOST_DEPTH])

    def _remove(self, slots: list[int]) -> None:
        generations = self._scene.generation
        if there := [s for s in slots if self._pieces.pop(s).generation == generations[s]]:
            self._debris.remove(there)
