"""The conversation with one entity server: the query, and its packets put back in order."""

import struct
from collections.abc import Callable

from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_data import HEADER, Decoder
from worldbridge.scene_sync.overte.packets import Kind, read_packet
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import PacketError, Reader

_SEQUENCES = 1 << 16
_STATISTICS_SIZE = 222
_TRANSPORT_HEADER_SIZE = 4
_WHOLE_DOMAIN_SCALE = 13_107_200.0
_MOST_IN_A_NACK = 100
_SECONDS_A_RESEND = 0.001  # asking again too soon would swamp a link that is already dropping
_NACK_PAUSE, _FIRST_PASS_NACK_PAUSE = 0.06, 0.3
_EAGER_QUERY_PAUSE, _QUERY_PAUSE = 0.1, 1.0
_LULL = 0.2
_GAP_PATIENCE = 6.0  # longer than the transport's slowest resend


class Feed:
    """Packets apply in the server's order, so a late one cannot undo an edit or an erasure."""

    def __init__(
        self,
        protocol: Protocol,
        connection_id: int,
        packets_per_second: int,
        send: Callable[[Kind, bytes], None],
        emit: Callable[[events.Event], None],
    ) -> None:
        self._protocol, self._send, self._emit = protocol, send, emit
        self._query = struct.pack(
            "<HBifiH", connection_id, 0, packets_per_second, _WHOLE_DOMAIN_SCALE, 0, 0
        )
        self._decoder = Decoder(protocol)
        self._next = 0
        """Sequence numbers here are unwrapped: they keep rising."""
        self._early: dict[int, tuple[int, bytes]] = {}
        self._pass_end: int | None = None
        self._query_due = self._nack_due = self._probe_due = 0.0
        self._probed = 0
        self._stuck_since: float | None = None
        self.started = self.whole = False
        self.damaged = False
        """A packet was lost for good, and only a new visit can repair the world."""
        emit(events.PassBegan())

    @property
    def busy(self) -> bool:
        return bool(self._early) or not self.whole

    def receive(self, kind: int, payload: bytes) -> None:
        self.started = True
        if kind == Kind.PASS_COMPLETE:
            if self._pass_end is None:
                self._pass_end = self._unwrapped(*Reader(payload).unpack("<H"))
                self._query_due = 0.0
        elif kind == Kind.OCTREE_STATS:
            if len(payload) > _STATISTICS_SIZE:
                carried = read_packet(payload[_STATISTICS_SIZE + _TRANSPORT_HEADER_SIZE :])
                if carried.kind != Kind.ENTITY_DATA:
                    raise PacketError("its statistics are not followed by entity data")
                self.receive(carried.kind, carried.payload)
        elif kind in (Kind.ENTITY_DATA, Kind.ENTITY_ERASE):
            sequence = self._unwrapped(Reader(payload).unpack(HEADER.format)[1])
            if sequence >= self._next:
                self._early[sequence] = kind, payload
        self._deliver()

    def tick(self, now: float, resend_due: bool = False) -> None:
        """No NACK goes while the transport is due a resend: one cannot fetch a reliable packet."""
        if now >= self._query_due:
            self._query_due = now + (_QUERY_PAUSE if self.started else _EAGER_QUERY_PAUSE)
            wants_completion = self._pass_end is None
            self._send(Kind.ENTITY_QUERY, self._query + struct.pack("<H", wants_completion))
        if self.whole:
            self._probe(now)
        if resend_due or (not self._early and (self._pass_end or 0) <= self._next):
            self._stuck_since = None
            return
        pause = _NACK_PAUSE if self._pass_end is not None else _FIRST_PASS_NACK_PAUSE
        if self._stuck_since is None:
            self._stuck_since = now
            if now >= self._nack_due:
                self._nack_due = now + pause / 3  # it may only have been overtaken
        if now - self._stuck_since > _GAP_PATIENCE:
            self.damaged, self._stuck_since = True, None
            self._next = min(self._early, default=self._pass_end or 0)
            self._deliver()
        elif now >= self._nack_due:
            end = max(self._pass_end or 0, max(self._early, default=0))
            missing = [n for n in range(self._next, end) if n not in self._early][:_MOST_IN_A_NACK]
            self._ask_again(missing)
            self._nack_due = now + pause + len(missing) * _SECONDS_A_RESEND

    def _probe(self, now: float) -> None:
        """If the newest packets were lost, no gap shows. A server ignores what it never sent."""
        if self._probed != self._next:
            self._probed, self._probe_due = self._next, now + _LULL
        elif now >= self._probe_due and not self._early:
            self._probe_due = now + _QUERY_PAUSE
            self._ask_again(list(range(self._next, self._next + _MOST_IN_A_NACK)))

    def _unwrapped(self, sequence: int) -> int:
        half = _SEQUENCES // 2
        return self._next + (sequence - self._next + half) % _SEQUENCES - half

    def _ask_again(self, missing: list[int]) -> None:
        numbers = [number % _SEQUENCES for number in missing]
        self._send(Kind.NACK, struct.pack(f"<{len(numbers)}H", *numbers))

    def _deliver(self) -> None:
        while packet := self._early.pop(self._next, None):
            self._next += 1
            self._stuck_since = None
            self._emit(events.Heard(self._protocol.number, *packet))
            for event in self._decoder.events_of(*packet):
                self._emit(event)
        if not self.whole and self._pass_end is not None and self._next >= self._pass_end:
            self.whole = True
            for doubt in self._decoder.doubts():
                self._emit(doubt)
            self._emit(events.PassEnded())
