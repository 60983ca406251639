"""One of a domain's servers: finding the address at which it answers, and reading its clock."""

import struct
from collections import deque
from collections.abc import Callable

from worldbridge.scene_sync.overte.domain_messages import Listing
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.places import is_private
from worldbridge.scene_sync.overte.wire import Address, Reader

_KEEP_ALIVE, _LOCAL, _PUBLIC, _LEARNED = range(4)
_SEARCH_PAUSE, _KEEP_ALIVE_PAUSE = 0.25, 1.0


class Node:
    def __init__(
        self,
        listing: Listing,
        domain_host: str,
        now: float,
        send: Callable[[Kind, bytes, Address], None],
    ) -> None:
        self.listing, self._send = listing, send
        self.address: Address | None = None
        """Where it has answered."""
        self.heard = now
        self._ping_due = 0.0
        self._samples: deque[tuple[float, float]] = deque(maxlen=16)

        def allowed(host: str) -> bool:
            """A domain on the internet may not aim us at the visitor's own network."""
            return bool(host) and (is_private(domain_host) or not is_private(host))

        host, port = listing.public
        self.candidates = {_PUBLIC: (host if allowed(host) else domain_host, port)}
        if allowed(listing.local[0]):
            self.candidates[_LOCAL] = listing.local

    @property
    def clock_offset(self) -> float:
        """Seconds that its clock is ahead of ours, by the quickest recent round trip."""
        return min(self._samples, default=(0.0, 0.0))[1]

    def is_at(self, address: Address) -> bool:
        return address == self.address or address in self.candidates.values()

    def tick(self, now: float) -> None:
        if now >= self._ping_due:
            self._ping_due = now + (_KEEP_ALIVE_PAUSE if self.address else _SEARCH_PAUSE)
            targets = {_KEEP_ALIVE: self.address} if self.address else self.candidates
            for kind, address in targets.items():
                self._ping(kind, address, now)

    def answer_ping(self, payload: bytes, source: Address, now: float) -> None:
        kind, sent = Reader(payload).unpack("<BQ")
        self._send(Kind.PING_REPLY, struct.pack("<BQQ", kind, sent, int(now * 1e6)), source)
        if source not in self.candidates.values():
            self.candidates[_LEARNED] = source

    def take_reply(self, payload: bytes, source: Address, now: float) -> None:
        _, sent, their_time = Reader(payload).unpack("<BQQ")
        self.address = self.address or source
        if (round_trip := now - sent / 1e6) >= 0:
            self._samples.append((round_trip, their_time / 1e6 - (now - round_trip / 2)))

    def _ping(self, kind: int, address: Address, now: float) -> None:
        self._send(Kind.PING, struct.pack("<BQq", kind, int(now * 1e6), 0), address)
