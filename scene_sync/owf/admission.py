"""Shares a server's connections and its time among the addresses that call on it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

MOST_CONNECTIONS = 160
"""From one address. A full room behind one proxy needs 16 sockets and 128 downloads."""


@dataclass
class Client:
    """All that comes from one IP address."""

    connections: set[asyncio.Transport] = field(default_factory=set)
    reading_file: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held around work in a thread, so that no client can occupy them all."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def wait_turn(self) -> None:
        """Lets every other client be served first, however many connections this one has."""
        async with self._turn:
            await asyncio.sleep(0)


class Clients:
    def __init__(self) -> None:
        self._by_address: dict[str, Client] = {}

    def at(self, address: str) -> Client:
        return self._by_address.setdefault(address, Client())

    def admit(self, transport: asyncio.Transport) -> bool:
        self._forget_closed()
        peer = transport.get_extra_info("peername")
        if peer is None or len(connections := self.at(peer[0]).connections) >= MOST_CONNECTIONS:
            return False
        connections.add(transport)
        return True

    def disconnect(self) -> None:
        self._forget_closed()
        for client in self._by_address.values():
            for transport in client.connections:
                transport.abort()

    def _forget_closed(self) -> None:
        for address, client in list(self._by_address.items()):
            # One that is closing keeps its descriptor for as long as its peer does not read.
            client.connections = {
                one for one in client.connections if one.get_extra_info("socket").fileno() >= 0
            }
            if not client.connections:
                del self._by_address[address]


class Admission(asyncio.Protocol):
    """Hands a new connection to the server's own protocol, unless its address has too many."""

    def __init__(self, clients: Clients, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._clients, self._protocol = clients, protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        if self._clients.admit(transport):
            transport.set_protocol(protocol := self._protocol())
            protocol.connection_made(transport)
        else:
            transport.abort()
