"""The UDP socket that carries Overte's protocols, whose own code does no I/O."""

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
_LONGEST_BATCH = 0.003  # seconds; a flood must not hold up the next 10 ms of sound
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


class StateMachine(Protocol):
    """Protocol code that takes datagrams and times, and leaves datagrams in its `outbox`."""

    outbox: list[tuple[bytes, Address]]

    @property
    def tick_interval(self) -> float:
        """The most seconds that may pass before the next `tick`."""

    def receive(self, datagram: bytes, source: Address, now: float) -> None: ...
    def tick(self, now: float) -> None: ...


class UdpPort:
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
        self._woken = asyncio.Event()
        asyncio.get_running_loop().add_reader(self._socket, self._woken.set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()

    def wake(self) -> None:
        """Ends the current wait."""
        self._woken.set()

    async def step(self, machine: StateMachine) -> None:
        """Waits for datagrams or the machine's next tick, runs it, and sends its output."""
        machine.tick(now())
        self.flush(machine)
        self._woken.clear()
        alarm = asyncio.get_running_loop().call_later(machine.tick_interval, self.wake)
        await self._woken.wait()
        alarm.cancel()
        deadline = now() + _LONGEST_BATCH
        with suppress(BlockingIOError):
            for _ in range(_MOST_AT_ONCE):
                machine.receive(*self._socket.recvfrom(_LARGEST_DATAGRAM), now())
                if now() >= deadline:
                    break
        machine.tick(now())
        self.flush(machine)

    def flush(self, machine: StateMachine) -> None:
        for datagram, address in machine.outbox:
            with suppress(OSError):  # to the protocol, just one more lost datagram
                self._socket.sendto(datagram, address)
        machine.outbox.clear()
