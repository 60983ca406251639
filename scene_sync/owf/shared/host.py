"""The host's end of a shared room: who is told what, and how often each guest may ask."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import json, msgpack
from msgspec.structs import replace

from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.components.triggers import Start, Timer
from worldbridge.scene_sync.owf.live_queue import LiveQueue
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.shared import frames
from worldbridge.scene_sync.owf.shared.authored import RequestError
from worldbridge.scene_sync.owf.shared.frames import Ask, Event, Lost, News, Rest, Row, Take
from worldbridge.scene_sync.owf.shared.state import SharedState
from worldbridge.scene_sync.owf.shared.things import MOST_OWNED, Things
from worldbridge.scene_sync.source.moves import MoveState
from worldbridge.scene_sync.source.sharing import Abandoned, Blow, Denied, Fire, Fired, Hit

ASKS_A_SECOND, ASKS_AT_ONCE = 20, 60
_TAKES_A_SECOND = 200


@dataclass(slots=True)
class _Guest:
    send: Callable[[bytes], None]
    queue: LiveQueue
    unsent: list[Event] = field(default_factory=list)
    asks: TokenBucket = field(default_factory=lambda: TokenBucket(ASKS_A_SECOND, ASKS_AT_ONCE))
    takes: TokenBucket = field(default_factory=lambda: TokenBucket(_TAKES_A_SECOND, 2 * MOST_OWNED))


class SharedHost:
    def __init__(self, revision: Revision, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._guests: dict[int, _Guest] = {}
        self._asker: _Guest | None = None
        self._things = Things(self._show, self._withdraw, self._tell)
        self._state = SharedState(revision, self._things, self._announce)

    def join(self, id_: int, send: Callable[[bytes], None], queue: LiveQueue) -> list[Event]:
        """Adds a guest, and returns the state for their welcome."""
        self._guests[id_] = _Guest(send, queue)
        return self._state.events(self._clock())

    def leave(self, id_: int) -> None:
        if self._guests.pop(id_, None):
            self._abandon(self._things.owned_by(id_), "its owner has left")

    def publish(self, revision: Revision) -> None:
        """Follows a save, whose edits the guests have just been sent."""
        self._state.publish(revision)
        self._flush()

    def free_timed_out(self) -> None:
        """Frees each thing whose owner has stopped saying where it is."""
        self._abandon(self._things.timed_out(self._clock()), "nothing was heard of it")

    def receive(self, id_: int, data: bytes) -> None:
        """Takes a binary frame. One that is not a shared room's is ignored."""
        if id_ not in self._guests or (frame := frames.read_requests(data)) is None:
            return
        now, self._asker = self._clock(), self._guests[id_]
        for request in frame.requests:
            match request:
                case Take():
                    self._take(id_, request, now)
                case Rest(row):
                    self._move(id_, replace(row, state=MoveState.RESTING), now)
                case Ask():
                    self._ask(id_, request, now)
        for row in frame.moves:
            self._move(id_, row, now)
        self._asker = None
        self._flush()

    def _abandon(self, keys: list[int], reason: str) -> None:
        if keys:
            self._things.free(keys, reason)
            self._things.abandoned.update(keys)
            self._announce(Abandoned(tuple(keys)))
            self._flush()

    def _take(self, id_: int, take: Take, now: float) -> None:
        guest, key = self._guests[id_], take.row.key
        try:
            if not guest.takes.take(now):
                raise RequestError(frames.TOO_FAST)
            self._state.take(id_, take, now)
        except RequestError as error:
            if self._things.owns(id_, key):
                self._things.rest(self._things.rows[key])
            row = self._things.rows.get(key)
            guest.unsent.append(Lost(key, take.serial, str(error), restore=row is None))
            if row:  # the guest has passed over others' moves since it took the thing
                guest.queue.put_move(key, msgpack.encode(row))
            elif place := self._state.unmoved(key, now):  # it may have let go already
                guest.unsent.append(place)

    def _move(self, id_: int, row: Row, now: float) -> None:
        """A move of what the guest does not own was sent before they heard so."""
        if not self._things.owns(id_, row.key):
            return
        try:
            self._state.check_move(row)
        except RequestError as error:
            self._things.free([row.key], str(error))
            return
        if row.state == MoveState.RESTING:
            self._things.rest(row)
        else:
            self._things.move(row, now)

    def _ask(self, id_: int, ask: Ask, now: float) -> None:
        guest, state, request, on = self._guests[id_], self._state, ask.request, None
        try:
            if not frames.is_bounded(request):
                raise RequestError("its numbers are not finite")
            if isinstance(request, Fire):
                on = state.world.trigger(request.entity, request.trigger).on
                state.check_ready(id_, request, now)
            # The author has set the rate of these two, and a world may have thousands.
            if not (isinstance(on, Start | Timer) or guest.asks.take(now)):
                raise RequestError(frames.TOO_FAST)
            if isinstance(request, Blow):
                state.strike(request, ask.breaks_seen, now)
            else:
                state.fire(id_, request, ask.breaks_seen, now)
        except RequestError as error:
            if not isinstance(on, Timer):  # every guest asks for each tick, and one is enough
                trigger = request.trigger if isinstance(request, Fire) else None
                guest.unsent.append(Denied(request.entity, str(error), trigger))

    def _show(self, row: Row, but: int | None) -> None:
        data = msgpack.encode(row)
        for id_, guest in self._guests.items():
            if id_ != but:
                guest.queue.put_move(row.key, data)

    def _withdraw(self, key: int) -> None:
        for guest in self._guests.values():
            guest.queue.forget_move(key)

    def _tell(self, id_: int, event: Event) -> None:
        if guest := self._guests.get(id_):
            guest.unsent.append(event)

    def _announce(self, event: Event) -> None:
        for guest in self._guests.values():
            if guest is self._asker and isinstance(event, Fired | Hit):
                guest.unsent.append(replace(event, own=True))
            else:
                guest.unsent.append(event)

    def _flush(self) -> None:
        for guest in self._guests.values():
            if guest.unsent:
                events, guest.unsent = guest.unsent, []
                guest.send(json.encode(News(events)))
