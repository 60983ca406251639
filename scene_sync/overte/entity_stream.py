"""The exchange with one entity server: our query, its numbered packets, and resending lost ones.

Overte's own client repeats its query every three seconds, and asks for lost packets at most once
a second. So does this one. A server with nothing to say still sends a numbered packet each
second, so even the loss of the newest packet shows as a gap.
"""

import math
import struct
from collections.abc import Callable

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_data import HEADER, Decoder
from worldbridge.scene_sync.overte.packets import Kind, read_packet
from worldbridge.scene_sync.overte.precedence import Precedence
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import PacketError, Reader

_SEQUENCES = 1 << 16
_STATISTICS_SIZE = 222
_TRANSPORT_HEADER_SIZE = 4
_MOST_IN_A_NACK = 500
_LARGEST_PACKET = 2048
_MOST_PAST_A_GAP, _MOST_CHANGED_PAST_A_GAP = 8192, 1 << 16
_MOST_COUNTED = 1 << 20
_QUERY_PAUSE, _NACK_PAUSE = 3.0, 1.0
_REORDERING = 0.1  # a packet that is this late may only have been overtaken
_SLOWEST_RESEND = 5.0  # of a server's transport
_GAP_TIMEOUT = 10.0
_STALL_SECONDS = 5.0
_DOMAIN_SIDE = 32_768.0
_SIZE_SCALE, _FINEST_DETAIL = 400 * _DOMAIN_SIDE, -24
_NOTICEABLE_MOVE = 5.0


def _view_from(position: Vec3) -> bytes:
    """A sphere that holds the whole domain. The server sends what looks largest from its centre.

    A small sphere followed by no view would not do: a server keeps the last view that it had.
    """
    centre = (min(max(number, -_DOMAIN_SIDE / 2), _DOMAIN_SIDE / 2) for number in position)
    direction, one_radian, far_clip = (0, 0, 1), 32_949, -100
    return struct.pack("<6fHhf", *centre, *direction, one_radian, far_clip, 2 * _DOMAIN_SIDE)


class EntityStream:
    """Emits each packet's entities as it arrives, and a `Heard` for it in the server's order."""

    def __init__(
        self,
        protocol: Protocol,
        connection_id: int,
        packets_per_second: int,
        send: Callable[[Kind, bytes], None],
        emit: Callable[[events.Event], None],
    ) -> None:
        self._protocol, self._send, self._emit = protocol, send, emit
        self._connection_id, self._rate = connection_id, packets_per_second
        self._decoder, self._precedence = Decoder(protocol), Precedence()
        self._next = 0
        """Sequence numbers here are unwrapped: they keep rising."""
        self._early: dict[int, tuple[int, bytes]] = {}
        self._pass_end: int | None = None
        self._centre: Vec3 = ZERO
        self._query_due = self._nack_due = 0.0
        self._stuck_since: float | None = None
        self._listed: set[bytes] = set()
        """The entities of the first pass so far."""
        self._first_time: float | None = None
        self._idle_since: float | None = None
        self._stalled = False
        self.started = self.whole = False
        self.damaged = False
        """A packet was lost for good, and only a new visit can repair the world."""
        emit(events.PassBegan())

    @property
    def busy(self) -> bool:
        return bool(self._early) or not (self.whole or self._stalled)

    def look_from(self, position: Vec3) -> None:
        """Asks for the rest of the first pass to be sent nearest to this position first."""
        if self._pass_end is None and math.dist(position, self._centre) > _NOTICEABLE_MOVE:
            self._centre, self._query_due = position, 0.0

    def receive(self, kind: int, payload: bytes) -> None:
        self.started = True
        if kind == Kind.OCTREE_STATS and len(payload) > _STATISTICS_SIZE:
            carried = read_packet(payload[_STATISTICS_SIZE + _TRANSPORT_HEADER_SIZE :])
            if carried.kind != Kind.ENTITY_DATA:
                raise PacketError("its statistics are not followed by entity data")
            kind, payload = carried.kind, carried.payload
        if kind == Kind.PASS_COMPLETE and self._pass_end is None:
            self._pass_end = self._unwrapped(*Reader(payload).unpack("<H"))
            self._query_due = 0.0
        elif kind in (Kind.ENTITY_DATA, Kind.ENTITY_ERASE):
            self._take_numbered(kind, payload)
        self._advance()
        while (
            len(self._early) > _MOST_PAST_A_GAP or len(self._precedence) > _MOST_CHANGED_PAST_A_GAP
        ):
            self._skip_gap()

    def tick(self, now: float, resend_due: bool = False) -> None:
        """`resend_due` says that the transport has a gap of its own, which it will fill."""
        if now >= self._query_due:
            self._query_due = now + _QUERY_PAUSE
            start = struct.pack("<HB", self._connection_id, 1) + _view_from(self._centre)
            wants_completion = self._pass_end is None
            end = struct.pack(
                "<ifiHH", self._rate, _SIZE_SCALE, _FINEST_DETAIL, 0, wants_completion
            )
            self._send(Kind.ENTITY_QUERY, start + end)
        if self.started and not (self.whole or self._stalled):
            self._watch_for_stall(now)
        if resend_due or (not self._early and (self._pass_end or 0) <= self._next):
            self._stuck_since = None
        else:
            self._recover_gap(now)

    def _recover_gap(self, now: float) -> None:
        """Asks for the missing packets, and in the end goes on without them.

        A NACK for a reliable packet makes a server send one unreliably, which it asserts that it
        never does. The first pass is reliable, and the transport cannot see the loss of its end.
        """
        grace = _SLOWEST_RESEND if self._pass_end is None else _REORDERING
        if self._stuck_since is None:
            self._stuck_since = now
        elif now - self._stuck_since > _GAP_TIMEOUT:
            self._skip_gap()
        elif now - self._stuck_since > grace and now >= self._nack_due:
            self._nack_due = now + _NACK_PAUSE
            end_of_gaps = max([self._pass_end or 0, *self._early])
            missing = [
                n % _SEQUENCES for n in range(self._next, end_of_gaps) if n not in self._early
            ]
            del missing[_MOST_IN_A_NACK:]
            self._send(Kind.NACK, struct.pack(f"<{len(missing)}H", *missing))

    def _take_numbered(self, kind: int, payload: bytes) -> None:
        if len(payload) > _LARGEST_PACKET:
            raise PacketError(f"it is over the limit of {_LARGEST_PACKET:,} bytes")
        _, number, microseconds = Reader(payload).unpack(HEADER.format)
        sequence = self._unwrapped(number)
        if sequence < self._next or sequence in self._early:
            return
        if self._first_time is None:
            self._first_time = microseconds / 1e6
        in_order = sequence == self._next and not self._early
        self._early[sequence] = kind, payload
        for event in self._decoder.events_of(kind, payload):
            if isinstance(event, events.Entities) and not (self.whole or self._stalled):
                self._note_progress(event.records, self._first_time)
            self._emit(event if in_order else self._precedence.still_true(event, sequence))

    def _note_progress(self, records: list[events.EntityRecord], began: float) -> None:
        """Counts the first pass's entities. Edits and new entities come even when it is stuck."""
        count = len(self._listed)
        if count < _MOST_COUNTED:
            self._listed.update(record.id for record in records if record.created <= began)
        if len(self._listed) > count:
            self._idle_since = None

    def _watch_for_stall(self, now: float) -> None:
        """Ends a stuck pass. A server never gets past a property that is larger than a packet."""
        if self._idle_since is None:
            self._idle_since = now
        elif now - self._idle_since > _STALL_SECONDS and self._pass_end is None:
            self._stalled = True
            self._emit(
                events.Trouble(
                    f"the entity server sent nothing new for {_STALL_SECONDS:.0f} s and did not "
                    "finish, so parts of the world may be missing; one entity may be too large "
                    "to send"
                )
            )
            self._end_pass()

    def _unwrapped(self, sequence: int) -> int:
        half = _SEQUENCES // 2
        return self._next + (sequence - self._next + half) % _SEQUENCES - half

    def _skip_gap(self) -> None:
        self.damaged, self._stuck_since = True, None
        self._next = min(self._early, default=self._pass_end or 0)
        self._advance()

    def _advance(self) -> None:
        while packet := self._early.pop(self._next, None):
            self._precedence.forget(self._next)
            self._next += 1
            self._stuck_since = None
            self._emit(events.Heard(self._protocol.number, *packet))
        if not self.whole and self._pass_end is not None and self._next >= self._pass_end:
            self.whole = True
            for warning in self._decoder.check_for_absent_properties():
                self._emit(warning)
            self._end_pass()

    def _end_pass(self) -> None:
        self._listed = set()
        self._emit(events.PassEnded(self.whole))
