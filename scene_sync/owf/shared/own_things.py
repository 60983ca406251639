"""The things that the visitor has taken in a shared room, and which of their moves are unsent."""

from itertools import count

from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.owf.shared.frames import Lost, Rest, Row, Take, at_rest
from worldbridge.scene_sync.source.moves import MoveState

_MOVES_A_SECOND, _MOVES_AT_ONCE = 1000, 40
"""This leaves room for a figure and a voice, in what the host reads from a guest."""


class OwnThings:
    def __init__(self) -> None:
        self._serials: dict[int, int] = {}
        self._latest: dict[int, Row] = {}
        self._unsent: dict[int, None] = {}
        self._count, self._bucket = count(1), TokenBucket(_MOVES_A_SECOND, _MOVES_AT_ONCE)

    def __contains__(self, key: int) -> bool:
        return key in self._serials

    def __bool__(self) -> bool:
        return bool(self._serials)

    def take(self, row: Row) -> Take:
        self._serials[row.key], self._latest[row.key] = next(self._count), row
        self._unsent.pop(row.key, None)
        return Take(row, self._serials[row.key])

    def move(self, row: Row) -> None:
        if row.key in self._serials and row != self._latest[row.key]:
            self._latest[row.key], self._unsent[row.key] = row, None

    def rest(self, row: Row) -> list[Rest]:
        return [Rest(at_rest(row))] if self._drop(row.key) else []

    def keep_only(self, keys: set[int]) -> list[Rest]:
        """Gives up what the world has stopped moving without a word."""
        dropped = [row for key, row in self._latest.items() if key not in keys]
        return [rest for row in dropped for rest in self.rest(row)]

    def lose(self, lost: Lost) -> bool:
        """Returns False if the thing has been taken again since, which has its own answer."""
        if self._serials.get(lost.key, lost.serial) != lost.serial:
            return False
        self._drop(lost.key)
        return True

    def repeat(self) -> None:
        """Sends every move again, or the host would free what is held still."""
        self._unsent |= dict.fromkeys(self._serials)

    def due(self, now: float) -> tuple[Row, ...]:
        """Returns the moves to send now: what is in a hand, then what has waited longest."""
        rows = []
        for key in sorted(self._unsent, key=lambda key: self._latest[key].state != MoveState.HELD):
            if not self._bucket.take(now):
                break
            rows.append(self._latest[key])
            del self._unsent[key]
        return tuple(rows)

    def _drop(self, key: int) -> bool:
        self._latest.pop(key, None)
        self._unsent.pop(key, None)
        return self._serials.pop(key, None) is not None
