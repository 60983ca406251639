"""Shares a server's connections and its time fairly among the remote IP addresses."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

MOST_CONNECTIONS = 160
"""The limit for one address. A full room behind one proxy needs 16 sockets and 128 downloads."""


@dataclass
class Remote:
    """The connections from one IP address."""

    connections: set[asyncio.Transport] = field(default_factory=set)
    reading_file: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held around work in a thread, so that no address can occupy them all."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def wait_turn(self) -> None:
        """Lets every other address be served first, however many connections this one has."""
        async with self._turn:
            await asyncio.sleep(0)


class Remotes:
    def __init__(self) -> None:
        self._by_address: dict[str, Remote] = {}

    def at(self, address: str) -> Remote:
        return self._by_address.setdefault(address, Remote())

    def admit(self, transport: asyncio.Transport) -> bool:
        self._forget_closed()
        peer = transport.get_extra_info("peername")
        if peer is None or len(connections := self.at(peer[0]).connections) >= MOST_CONNECTIONS:
            return False
        connections.add(transport)
        return True

    def disconnect(self) -> None:
        self._forget_closed()
        for remote in self._by_address.values():
            for transport in remote.connections:
                transport.abort()

    def _forget_closed(self) -> None:
        for address, remote in list(self._by_address.items()):
            # One that is closing keeps its descriptor for as long as its peer does not read.
            remote.connections = {
                one for one in remote.connections if one.get_extra_info("socket").fileno() >= 0
            }
            if not remote.connections:
                del self._by_address[address]


class Admission(asyncio.Protocol):
    """Hands a new connection to the server's own protocol, unless its address has too many."""

    def __init__(self, remotes: Remotes, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._remotes, self._protocol = remotes, protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        if self._remotes.admit(transport):
            transport.set_protocol(protocol := self._protocol())
            protocol.connection_made(transport)
        else:
            transport.abort()
