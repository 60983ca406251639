"""A visitor's end of a shared room. It turns the world's messages into frames, and frames back."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import ValidationError, convert, msgpack

from worldbridge.scene_sync.owf.messages import SHARED_KEY, SHARED_VERSION, STATE_KEY
from worldbridge.scene_sync.owf.shared import frames
from worldbridge.scene_sync.owf.shared.frames import Ask, Event, Lost, Placed, Request, Row, row_of
from worldbridge.scene_sync.owf.shared.own_things import OwnThings
from worldbridge.scene_sync.owf.values import Raw
from worldbridge.scene_sync.source.messages import (
    Logged,
    OwnMoves,
    Refused,
    Released,
    Rested,
    RoomRequest,
    Taken,
)
from worldbridge.scene_sync.source.moves import MOST_MOVES, MoveState, unpack_moves
from worldbridge.scene_sync.source.session import Session
from worldbridge.scene_sync.source.sharing import Blow, Changed, Denied, Hit, Restored, Sharing

_REPEAT_SECONDS = 0.5
_MOST_REQUESTS = 10_000


class SharedGuest:
    """It lasts for the whole visit. In a room that is not shared, it passes nothing on."""

    def __init__(
        self,
        session: Session,
        on_change: Callable[[], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._session, self._on_change, self._clock = session, on_change, clock
        self._events = session.publisher.room_events
        self._shared = self._was_shared = False
        self._world_moves = OwnMoves()
        self._own, self._repeat_at = OwnThings(), 0.0
        self._requests: list[Request] = []
        self._moving: dict[int, Row] = {}
        """What others are moving."""
        self._breaks: Counter[int] = Counter()
        session.handle(Taken, self._take)
        session.handle(OwnMoves, self._move_all)
        session.handle(Released, self._release)
        session.handle(Rested, self._rest)
        session.handle(RoomRequest, self._ask)

    def receive(self, frame: Raw) -> None:
        """Takes any text frame. It passes over those that are not about sharing."""
        if frame.get("type") == "welcome":
            self._welcome(frame.get(SHARED_KEY) == SHARED_VERSION)
            self._read_events(frame.get(STATE_KEY))
        elif frame.get("type") == SHARED_KEY:
            self._read_events(frame.get("events"))

    def receive_moves(self, data: bytes) -> None:
        for row in frames.read_moves(data) if self._shared else ():
            self._show(row)

    def disconnect(self) -> None:
        """What others were moving stops, and the visitor has the world alone meanwhile."""
        if self._shared:
            for row in list(self._moving.values()):
                self._show(frames.at_rest(row))
            self._shared = False
            self._events.put(Sharing(shared=False))
            self._forget_room()

    def take(self) -> list[bytes]:
        """Returns the binary frames that are due."""
        now = self._clock()
        # A frozen world takes no events. Then nothing is repeated, and the host frees its things.
        if self._own and now >= self._repeat_at and not self._events:
            self._repeat_at = now + _REPEAT_SECONDS
            self._own.repeat()
            self._events.probe()
        requests, self._requests, step = tuple(self._requests), [], frames.MOST_IN_A_FRAME
        due = [frames.Requests(requests[i : i + step]) for i in range(0, len(requests), step)]
        if moves := self._own.due(now):
            due.append(frames.Requests(moves=moves))
        return list(map(msgpack.encode, due))

    def _forget_room(self) -> None:
        self._own, self._requests, self._moving, self._breaks = OwnThings(), [], {}, Counter()

    def _welcome(self, shared: bool) -> None:
        self._forget_room()
        if shared or self._was_shared:
            for move in unpack_moves(self._world_moves.rows):
                self._session.publisher.emit(Refused(move.key, restore=False))
            self._session.others_moves.forget(lambda _: True)
            self._events.put(Sharing(shared, restored=True))
        self._shared = self._was_shared = shared

    def _read_events(self, values: Any) -> None:
        """An event that is broken, or of a kind added later, is ignored."""
        for value in values if self._shared and isinstance(values, list) else ():
            with suppress(ValidationError):
                if _is_valid(event := convert(value, Event)):
                    self._apply(event)

    def _apply(self, event: Event) -> None:
        match event:
            case Placed(row):
                self._show(row)
            case Lost():
                self._lose(event)
            case Denied(reason=frames.TOO_FAST):
                self._warn_too_fast()
            case Hit(blow, number) if number and blow.entity in self._session.publisher.entities:
                self._breaks[blow.entity] += 1
            case Changed(key) if event.position or event.rotation:
                self._forget_moves({key})
            case Restored(keys):
                self._forget_moves(set(keys))
                for key in keys:
                    del self._breaks[key]
        if not (isinstance(event, Placed | Lost) or self._events.put(event)):
            self._session.warn("the room's events come faster than they can be shown")

    def _lose(self, lost: Lost) -> None:
        if self._own.lose(lost):
            self._session.publisher.emit(Refused(lost.key, lost.restore))
            self._session.publisher.emit(Logged(f"thing {lost.key} is not ours: {lost.reason}"))
        if lost.reason == frames.TOO_FAST:
            self._warn_too_fast()

    def _warn_too_fast(self) -> None:
        self._session.warn(f"the room has refused something that you did: {frames.TOO_FAST}")

    def _show(self, row: Row) -> None:
        if row.key in self._own:  # it is older than our claim, or the refusal would have come
            return
        self._moving.pop(row.key, None)
        if row.state != MoveState.RESTING and len(self._moving) < MOST_MOVES:
            self._moving[row.key] = row
        self._session.others_moves.put(frames.move_of(row))

    def _forget_moves(self, keys: set[int]) -> None:
        """The world gets moves after events, so an older move would undo this event."""
        self._session.others_moves.forget(keys.__contains__)
        for key in keys & self._moving.keys():
            del self._moving[key]

    def _take(self, message: Taken) -> None:
        if self._shared:
            self._moving.pop(message.move.key, None)
            self._session.others_moves.forget(message.move.key.__eq__)
            self._send(self._own.take(row_of(message.move)))

    def _move_all(self, message: OwnMoves) -> None:
        self._world_moves = message
        if self._own:
            moves = unpack_moves(message.rows)
            for move in moves:
                self._own.move(row_of(move))
            self._send(*self._own.keep_only({move.key for move in moves}))

    def _release(self, message: Released) -> None:
        self._own.move(row_of(message.move))
        self._on_change()

    def _rest(self, message: Rested) -> None:
        self._send(*self._own.rest(row_of(message.move)))

    def _ask(self, message: RoomRequest) -> None:
        request = message.request
        blow = request if isinstance(request, Blow) else request.blow
        if len(self._requests) >= _MOST_REQUESTS:
            self._warn_too_fast()
        elif self._shared:
            self._send(Ask(request, self._breaks[blow.entity] if blow else 0))

    def _send(self, *requests: Request) -> None:
        self._requests += requests
        self._on_change()


def _is_valid(event: Event) -> bool:
    """Whether the world can use an event safely. A host may send anything."""
    match event:
        case Sharing():
            return False  # only this end says that
        case Placed(row):
            return row.is_valid
        case Hit(blow) if not (0 <= blow.strength <= 1 and frames.is_rotation(blow.pose.rotation)):
            return False
        case Changed(rotation=tuple(rotation)) if not frames.is_rotation(rotation):
            return False
        case Changed(animation=animation) if animation and animation.channel:
            turns = animation.channel == "rotation"
            if not (frames.is_rotation(animation.to) if turns else len(animation.to) == 3):
                return False
    return frames.is_bounded(event)
