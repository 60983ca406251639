"""Chooses a slot for each new entity.

What moves in every frame gets runs of slots to itself, so that a frame reads a few long stretches
of each column. The choice depends on the order of entities and not on how deltas divide them, so
that a visit repeats exactly.
"""

from collections.abc import Iterable

_LONGEST_RUN = 1024
_RUN_SHARE = 256
"""A run is at most one slot in so many of the scene's, so a small scene has no gaps."""


class SlotPool:
    def __init__(self) -> None:
        self.end = 0
        """No slot from here on has been given out."""
        self._free: list[int] = []
        self._run: list[int] = []

    def take(self, moving: Iterable[bool]) -> list[int]:
        """Returns a slot for each entity, given whether it moves by itself."""
        return [self._take_one(moves) for moves in moving]

    def give_back(self, slots: list[int]) -> None:
        self._free += slots

    def _take_one(self, moves: bool) -> int:
        if moves and self._run:
            return self._run.pop()
        if self._free:
            return self._free.pop()
        slot = self.end
        self.end += 1
        if moves:
            self.end += min(slot // _RUN_SHARE, _LONGEST_RUN)
            self._run = list(range(self.end - 1, slot, -1))
        return slot
