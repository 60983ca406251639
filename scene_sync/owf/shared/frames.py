"""Our extension of a room's protocol for shared rooms. It is agreed in `hello` and `welcome`.

A guest's requests, and motion both ways, are binary frames that hold a MessagePack map. What the
host has decided is a text frame, so that it keeps its place among the author's edits.
"""

import math
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, msgpack, structs

from worldbridge.base.vectors import Quat, Vec3
from worldbridge.scene_sync.owf.messages import SHARED_KEY, RoomMessage
from worldbridge.scene_sync.source.moves import MOST_MOVES, Move, MoveState
from worldbridge.scene_sync.source.sharing import Blow, Fire, RoomEvent

MOST_IN_A_FRAME = 64
TOO_FAST = "too much is asked of it at once"
_LARGEST_REQUESTS, _LARGEST_MOVES = 1 << 15, 1 << 20
_LARGEST_NUMBER = 1e9

Key = Annotated[int, Meta(gt=-(2**53), lt=2**53)]


class Row(Struct, frozen=True, array_like=True, gc=False):
    """A `Move` as it is sent."""

    key: Key
    state: MoveState
    position: Vec3
    rotation: Quat
    velocity: Vec3
    spin: Vec3

    @property
    def is_valid(self) -> bool:
        size = math.hypot(*self.position, *self.velocity, *self.spin)
        return size <= _LARGEST_NUMBER and is_rotation(self.rotation)


class _Request(Struct, frozen=True, array_like=True, tag=str.lower):
    pass


class Take(_Request, frozen=True):
    row: Row
    serial: Key
    """It comes back in `Lost`, so that a late refusal does not end a later hold."""


class Rest(_Request, frozen=True):
    row: Row


class Ask(_Request, frozen=True):
    request: Fire | Blow
    breaks_seen: Key = 0
    """How many breaks of the entity the guest knows of. If there are more, it came second."""


Request = Take | Rest | Ask


class Requests(Struct, frozen=True, omit_defaults=True):
    """A guest's frame."""

    requests: Annotated[tuple[Request, ...], Meta(max_length=MOST_IN_A_FRAME)] = ()
    moves: Annotated[tuple[Row, ...], Meta(max_length=MOST_IN_A_FRAME)] = ()


class Lost(Struct, frozen=True, omit_defaults=True, tag="lost"):
    """The guest may not move a thing, or may no longer."""

    key: Key
    serial: Key
    reason: str
    restore: bool = False
    """The room has no place for it, so it goes back to where it was taken."""


class Placed(Struct, frozen=True, tag="placed"):
    """A move that is part of the state for a guest who arrives."""

    row: Row


Event = RoomEvent | Lost | Placed


class News(RoomMessage, frozen=True, tag=SHARED_KEY):
    events: list[Event]


class _Moves(Struct, frozen=True):
    moves: Annotated[list[Row], Meta(max_length=MOST_MOVES)]


_decode_requests = msgpack.Decoder(Requests).decode
_decode_moves = msgpack.Decoder(_Moves).decode


def read_requests(data: bytes) -> Requests | None:
    try:
        return _decode_requests(data) if len(data) <= _LARGEST_REQUESTS else None
    except (ValueError, RecursionError):
        return None


def write_moves(rows: list[bytes]) -> bytes:
    return msgpack.encode({"moves": list(map(Raw, rows))})


def read_moves(data: bytes) -> list[Row]:
    try:
        rows = _decode_moves(data).moves if len(data) <= _LARGEST_MOVES else []
    except (ValueError, RecursionError):
        return []
    return [row for row in rows if row.is_valid]


def row_of(move: Move) -> Row:
    return Row(move.key, move.state, move.position, move.rotation, move.velocity, move.spin)


def move_of(row: Row) -> Move:
    return Move(row.key, row.state, row.position, row.rotation, row.velocity, row.spin)


def at_rest(row: Row) -> Row:
    return row_of(Move(row.key, MoveState.RESTING, row.position, row.rotation))


def is_rotation(values: tuple[float, ...]) -> bool:
    return len(values) == 4 and 0.5 < math.hypot(*values) < 2


def is_bounded(value: Any) -> bool:
    """Whether every number in a request or an event is finite, and of a size that is safe."""
    match value:
        case float():
            return abs(value) <= _LARGEST_NUMBER
        case int():
            return abs(value) < 2**53
        case tuple():
            return all(map(is_bounded, value))
        case Struct():
            return is_bounded(structs.astuple(value))
    return True
