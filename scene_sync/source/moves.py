"""The motion of things that people hold or throw, as it passes between a world and its source.

The world sends `Taken`, then `OwnMoves` while it simulates the thing, `Released` when the hand
opens, and `Rested` at the end. It does not wait for leave: a source that objects sends `Refused`.
What other people move, a source gives to `session.others_moves`.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum

import numpy as np
from msgspec import Struct

from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3

MOVE_ROW = np.dtype(
    [
        ("key", "i8"),
        ("state", "i8"),
        ("pose", "f8", 7),
        ("velocity", "f8", 3),
        ("spin", "f8", 3),
    ]
)
MOST_MOVES = 4096


class MoveState(IntEnum):
    HELD = 0
    """It is in somebody's hand, and nobody else may take it."""
    FREE = 1
    """It flies or rolls, and whoever set it going simulates it. Anybody may catch it."""
    RESTING = 2
    """It has stopped here, and belongs to nobody."""


class Move(Struct, frozen=True, gc=False):
    """Where a thing is and how it moves, all in its parent's frame."""

    key: int
    """An entity's key, or the negative one under which `ThingKeys` shares a piece of debris."""
    state: MoveState
    position: Vec3
    rotation: Quat = IDENTITY
    velocity: Vec3 = ZERO
    spin: Vec3 = ZERO
    """The axis, scaled to radians a second."""


def pack_moves(moves: Iterable[Move]) -> bytes:
    rows = [(m.key, m.state, (*m.position, *m.rotation), m.velocity, m.spin) for m in moves]
    return np.array(rows, MOVE_ROW).tobytes()


def unpack_moves(rows: bytes) -> list[Move]:
    table = np.frombuffer(rows, MOVE_ROW)
    columns = (table[name].tolist() for name in ("key", "state", "pose", "velocity", "spin"))
    return [
        Move(key, MoveState(state), tuple(pose[:3]), tuple(pose[3:]), tuple(velocity), tuple(spin))
        for key, state, pose, velocity, spin in zip(*columns, strict=True)
    ]


class OthersMoves:
    """The latest move of each thing that others move. A delta takes them all as one array."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._unsent: dict[int, Move] = {}

    def __bool__(self) -> bool:
        return bool(self._unsent)

    def put(self, move: Move) -> None:
        """Shows a thing as somebody else's, until a move of it is `RESTING`.

        It takes the thing from the visitor, though only a `HELD` move takes it out of their hand.
        A lone `RESTING` move just puts the thing there, as a late guest needs.
        """
        if move.key in self._unsent or len(self._unsent) < MOST_MOVES:
            self._unsent[move.key] = move
            self.on_change()

    def forget(self, which: Callable[[int], bool]) -> None:
        """Withdraws the unsent moves of the things whose keys it picks."""
        self._unsent = {key: move for key, move in self._unsent.items() if not which(key)}

    def take(self) -> bytes:
        moves, self._unsent = self._unsent, {}
        return pack_moves(moves.values())
