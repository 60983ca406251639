"""The host's record of where moved things are, and of who moves each of them now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from worldbridge.scene_sync.owf.shared.authored import RequestError
from worldbridge.scene_sync.owf.shared.frames import Lost, Row, at_rest
from worldbridge.scene_sync.source.moves import MOST_MOVES, MoveState

SILENT_SECONDS = 5.0
MOST_OWNED = 256
MOST_PIECES = 1024
_MOST_ENTITIES = MOST_MOVES - MOST_PIECES


@dataclass(slots=True)
class _Claim:
    guest: int
    serial: int
    heard_at: float


class Things:
    """`show` is called with each move, and the guest who need not hear of it, if any.

    `withdraw` withdraws a thing's move if it is yet to be sent, and `tell` speaks to one guest.
    """

    def __init__(
        self,
        show: Callable[[Row, int | None], None],
        withdraw: Callable[[int], None],
        tell: Callable[[int, Lost], None],
    ) -> None:
        self._show, self._withdraw, self._tell = show, withdraw, tell
        self.rows: dict[int, Row] = {}
        self._pieces: dict[int, None] = {}
        """The keys of the rows that are pieces, the least recently taken first."""
        self._claims: dict[int, _Claim] = {}
        self._counts: dict[int, int] = {}
        self.abandoned: set[int] = set()
        """What nobody has taken since its owner went."""

    def owns(self, guest: int, key: int) -> bool:
        return key in self._claims and self._claims[key].guest == guest

    def take(self, guest: int, row: Row, serial: int, now: float) -> None:
        """First come, first served. Only a hand takes a thing over, and never from a hand."""
        key = row.key
        if not self.owns(guest, key):
            if key in self._claims and self.rows[key].state == MoveState.HELD:
                raise RequestError("somebody else holds it")
            if key in self._claims and row.state != MoveState.HELD:
                raise RequestError("somebody else has set it moving")
            if self._counts.get(guest, 0) >= MOST_OWNED:
                raise RequestError(f"a guest may move {MOST_OWNED} things at once")
            self._make_room(key)
            self._end_claim(key, "somebody else has caught it")
            self._counts[guest] = self._counts.get(guest, 0) + 1
        self._claims[key] = _Claim(guest, serial, now)
        self.abandoned.discard(key)
        self.rows[key] = row
        self._withdraw(key)
        self._show(row, guest)

    def move(self, row: Row, now: float) -> None:
        """Takes the owner's move. One that repeats the last only shows that they are there."""
        claim = self._claims[row.key]
        claim.heard_at = now
        if row != self.rows[row.key]:
            self.rows[row.key] = row
            self._show(row, claim.guest)

    def rest(self, row: Row, reason: str | None = None) -> None:
        """The owner hears of it too, in case an earlier owner's moves were still on their way."""
        self._end_claim(row.key, reason)
        self.rows[row.key] = row = at_rest(row)
        self._show(row, None)

    def free(self, keys: Iterable[int], reason: str) -> None:
        """Leaves those of the things that have an owner where they last were."""
        for key in [key for key in keys if key in self._claims]:
            self.rest(self.rows[key], reason)

    def owned_by(self, guest: int) -> list[int]:
        return [key for key, claim in self._claims.items() if claim.guest == guest]

    def timed_out(self, now: float) -> list[int]:
        return [key for key, c in self._claims.items() if now - c.heard_at > SILENT_SECONDS]

    def forget(self, key: int, reason: str) -> Row | None:
        """Drops a thing's record, and returns its last move."""
        self._end_claim(key, reason)
        self._pieces.pop(key, None)
        self.abandoned.discard(key)
        if row := self.rows.pop(key, None):
            self._withdraw(key)
        return row

    def _make_room(self, key: int) -> None:
        if key >= 0:
            if key not in self.rows and len(self.rows) - len(self._pieces) >= _MOST_ENTITIES:
                raise RequestError(f"a room keeps the places of {_MOST_ENTITIES:,} entities")
            return
        if key not in self._pieces and len(self._pieces) >= MOST_PIECES:
            oldest = next((piece for piece in self._pieces if piece not in self._claims), None)
            if oldest is None:
                raise RequestError(f"{MOST_PIECES:,} pieces are moving already")
            self.forget(oldest, "")
        self._pieces.pop(key, None)
        self._pieces[key] = None

    def _end_claim(self, key: int, reason: str | None) -> None:
        if claim := self._claims.pop(key, None):
            self._counts[claim.guest] -= 1
            if not self._counts[claim.guest]:
                del self._counts[claim.guest]
            if reason:
                self._tell(claim.guest, Lost(key, claim.serial, reason))
