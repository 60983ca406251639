"""The handler for a domain's entity server. It runs an entity stream and watches its health."""

import random

from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_stream import EntityStream
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext

_LEAST_SECONDS_BETWEEN_REPAIRS = 20.0


class EntityHandler(Handler):
    def __init__(self, context: HandlerContext) -> None:
        self._context = context
        rate = context.settings.packets_per_second
        self._stream = EntityStream(
            context.protocol, random.getrandbits(16), rate, context.send, context.emit
        )
        self._first_tick: float | None = None
        self._reported_silence = False

    @property
    def busy(self) -> bool:
        return self._stream.busy

    def receive(self, kind: int, payload: bytes) -> None:
        self._stream.receive(kind, payload)

    def tick(self, now: float) -> None:
        self._stream.look_from(self._context.eyes())
        self._stream.tick(now, any(receiver.has_gap for receiver in self._context.receivers()))
        if not (self._stream.started or self._reported_silence):
            self._watch_for_silence(now)

    def on_restart(self) -> None:
        if self._stream.started:
            self._context.emit(events.Lost("the domain's entity server started over"))

    def reason_to_reconnect(self, now: float) -> str | None:
        may_repair = now - self._context.connected_at > _LEAST_SECONDS_BETWEEN_REPAIRS
        if self._stream.damaged and self._stream.whole and may_repair:
            return "some changes were lost"
        return None

    def _watch_for_silence(self, now: float) -> None:
        if self._first_tick is None:
            self._first_tick = now
        elif now - self._first_tick > 2 * self._context.settings.patience:
            self._reported_silence = True
            reason = "the domain's entity server sends nothing; it may still be loading its world"
            self._context.emit(events.Waiting(reason, overdue=True))
