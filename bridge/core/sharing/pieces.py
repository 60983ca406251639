"""The pieces of a room's breaks. Whoever dealt the blow simulates them, and the rest follow."""

from collections.abc import Container
from typing import NamedTuple

from worldbridge.core.effects.fracture.debris import Debris
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.grab.own import OwnThings
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import Hit, piece_key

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

    def remove_lost(self) -> None:
        heights = self._scene.local[list(self._pieces), 1].tolist()
        now = zip(self._pieces.items(), heights, strict=True)
        self._remove([slot for (slot, piece), y in now if y < piece.height - _LOST_DEPTH])

    def _remove(self, slots: list[int]) -> None:
        generations = self._scene.generation
        if there := [s for s in slots if self._pieces.pop(s).generation == generations[s]]:
            self._debris.remove(there)
