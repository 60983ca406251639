"""The host's record of breaks and marks."""

from collections import deque
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from worldbridge.scene_sync.owf.shared.authored import RequestError
from worldbridge.scene_sync.source.sharing import Blow, Fired, Hit, break_and_part

MOST_MARKS = 256
MOST_BREAKS = 8
"""Of one entity. The last is at full strength."""


class _Break(NamedTuple):
    hit: Hit
    parts: int
    at: float


class _Mark(NamedTuple):
    entity: int
    event: Hit | Fired
    at: float


class Damage:
    def __init__(self) -> None:
        self._breaks: dict[int, _Break] = {}
        """By number, oldest first."""
        self._numbers: dict[int, list[int]] = {}
        """The breaks of each broken entity."""
        self._marks: deque[_Mark] = deque(maxlen=MOST_MARKS)
        self._count = count(1)

    def __contains__(self, entity: int) -> bool:
        return entity in self._numbers

    def is_destroyed(self, entity: int) -> bool:
        numbers = self._numbers.get(entity)
        return numbers is not None and self._breaks[numbers[-1]].hit.blow.strength >= 1

    def has_piece(self, key: int) -> bool:
        number, part = break_and_part(key)
        return number in self._breaks and part < self._breaks[number].parts

    def add_break(self, blow: Blow, breaks_seen: int, parts: int, now: float) -> Hit:
        earlier = self._numbers.get(blow.entity, [])
        if breaks_seen != len(earlier):
            raise RequestError("it has only just been broken")
        if len(earlier) == MOST_BREAKS - 1:
            blow = replace(blow, strength=1.0)
        hit = Hit(blow, next(self._count))
        self._breaks[hit.number] = _Break(hit, parts, now)
        self._numbers[blow.entity] = [*earlier, hit.number]
        return hit

    def add_mark(self, entity: int, event: Hit | Fired, now: float) -> None:
        self._marks.append(_Mark(entity, event, now))

    def forget(self, entities: Collection[int]) -> None:
        for entity in entities:
            for number in self._numbers.pop(entity, ()):
                del self._breaks[number]
        self._marks = deque((m for m in self._marks if m.entity not in entities), MOST_MARKS)

    def events(self, now: float) -> list[Hit | Fired]:
        """All that is kept, as a late guest gets it."""
        kept = [(mark.at, mark.event) for mark in self._marks]
        kept += ((one.at, one.hit) for one in self._breaks.values())
        kept.sort(key=lambda pair: pair[0])
        return [replace(event, past=True, age=now - at) for at, event in kept]
