"""Our end of a session's traffic: the datagrams to send, and a reliable connection to each peer."""

import random
from collections.abc import Callable
from typing import NamedTuple

from worldbridge.scene_sync.overte import transport
from worldbridge.scene_sync.overte.packets import MESSAGES, Kind, write_packet
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import Address

AddressTest = Callable[[Address], bool]
_PART_BYTES = 1168  # with its headers, a datagram of 1,200 bytes, which any path carries


class ReliableConnection(NamedTuple):
    receiver: transport.Receiver
    sender: transport.Sender


class Endpoint:
    def __init__(self, protocol: Protocol, is_peer: AddressTest) -> None:
        self._protocol, self._is_peer = protocol, is_peer
        self.outbox: list[tuple[bytes, Address]] = []
        self.local_id = 0
        """The short ID by which the domain knows us."""
        self._connections: dict[Address, ReliableConnection] = {}

    @property
    def busy(self) -> bool:
        """Whether a reliable packet has yet to be acknowledged."""
        return any(connection.sender.busy for connection in self._connections.values())

    def send(
        self,
        kind: Kind,
        payload: bytes,
        address: Address,
        *,
        secret: bytes | None = None,
        reliable: bool = False,
    ) -> None:
        def body(part: bytes) -> bytes:
            return write_packet(self._protocol, kind, part, self.local_id, secret)

        if not reliable:
            self.outbox.append((transport.unreliable(body(payload)), address))
        elif kind in MESSAGES:
            starts = range(0, len(payload) or 1, _PART_BYTES)
            parts = [body(payload[at : at + _PART_BYTES]) for at in starts]
            self.connection_to(address).sender.queue_message(parts)
        else:
            self.connection_to(address).sender.queue(body(payload))

    def tick(self, now: float) -> None:
        for connection in self._connections.values():
            connection.sender.tick(now)

    def connection_to(self, address: Address) -> ReliableConnection:
        """The connection to that address, which is opened if there is none."""
        if address not in self._connections:

            def send(datagram: bytes) -> None:
                self.outbox.append((datagram, address))

            self.close_connections(lambda other: not self._is_peer(other))
            self._connections[address] = ReliableConnection(
                transport.Receiver(send),
                transport.Sender(send, random.randrange(transport.SEQUENCES)),
            )
        return self._connections[address]

    def receivers(self, where: AddressTest) -> list[transport.Receiver]:
        return [c.receiver for address, c in self._connections.items() if where(address)]

    def close_connections(self, where: AddressTest) -> None:
        self._connections = {a: c for a, c in self._connections.items() if not where(a)}
