"""The socket under the protocol code."""

import asyncio
import socket
import time
from contextlib import suppress
from typing import Protocol, Self

from worldbridge.cache.errors import UnreachableError
from worldbridge.scene_sync.overte.wire import Address

_BUFFER_BYTES = 8 << 20
_LARGEST_DATAGRAM = 2048
_MOST_AT_ONCE = 64
_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Seconds since 1970, on a clock that never jumps."""
    return _EPOCH + time.monotonic()


async def resolve(host: str, port: int) -> Address:
    try:
        return socket.inet_ntoa(socket.inet_pton(socket.AF_INET, host)), port
    except (OSError, ValueError):
        pass
    try:
        lookup = asyncio.get_running_loop().getaddrinfo(host, port, family=socket.AF_INET)
        return str((await lookup)[0][4][0]), port
    except (OSError, ValueError) as error:
        raise UnreachableError(f"the host {host} could not be found: {error}") from None


class Machine(Protocol):
    outbox: list[tuple[bytes, Address]]

    @property
    def pause(self) -> float: ...
    def receive(self, datagram: bytes, source: Address, now: float) -> None: ...
    def tick(self, now: float) -> None: ...


class Port:
    def __init__(self, towards: Address) -> None:
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.connect(towards)  # sends nothing, but picks the interface
                host: str = probe.getsockname()[0]
        except OSError as error:
            raise UnreachableError(f"{towards[0]} cannot be reached: {error.strerror}") from None
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.bind(("", 0))
        self.local: Address = host, self._socket.getsockname()[1]
        self._stirred = asyncio.Event()
        asyncio.get_running_loop().add_reader(self._socket, self._stirred.set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()

    def stir(self) -> None:
        """Ends the current wait."""
        self._stirred.set()

    async def turn(self, machine: Machine) -> None:
        """Waits until there is something for the machine to do, and lets it."""
        machine.tick(now())
        self.flush(machine)
        self._stirred.clear()
        alarm = asyncio.get_running_loop().call_later(machine.pause, self.stir)
        await self._stirred.wait()
        alarm.cancel()
        with suppress(BlockingIOError):
            for _ in range(_MOST_AT_ONCE):
                machine.receive(*self._socket.recvfrom(_LARGEST_DATAGRAM), now())
        machine.tick(now())
        self.flush(machine)

    def flush(self, machine: Machine) -> None:
        for datagram, address in machine.outbox:
            with suppress(OSError):  # to the protocol, just one more lost datagram
                self._socket.sendto(datagram, address)
        machine.outbox.clear()
