"""Child processes that never outlive their parent, and the messages that pass between them."""

import ctypes
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from msgspec import msgpack

from worldbridge.base.memory_cap import (
    HELPER_CAP,
    MemoryCap,
    exit_if_exhausted,
    report_exhaustion_to,
)

LENGTH = struct.Struct("<I")
NICENESS = 5
"""Children give way to the frame process."""
_SET_PARENT_DEATH_SIGNAL = 1


def framed(message: object) -> bytes:
    body = msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


class Channel:
    """One end of a socket that carries typed messages. Only `wait` ever blocks."""

    def __init__(self, connection: socket.socket, incoming: Any) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.closed = False
        self._decoder = msgpack.Decoder(incoming)
        self._inbox = bytearray()
        self._outbox = bytearray()

    @property
    def backlog(self) -> int:
        """Bytes that the other end has yet to take."""
        return len(self._outbox)

    def send(self, message: object) -> None:
        self._outbox += framed(message)
        self._flush()

    def receive(self) -> Any:
        """The next message, or None if no whole one has arrived."""
        self._flush()
        while True:
            if len(self._inbox) >= LENGTH.size:
                end = LENGTH.size + LENGTH.unpack_from(self._inbox)[0]
                if len(self._inbox) >= end:
                    body = self._inbox[LENGTH.size : end]
                    del self._inbox[:end]
                    return self._decoder.decode(body)
            try:
                data = self.socket.recv(1 << 18)
            except BlockingIOError:
                return None
            except OSError:
                data = b""
            if not data:
                self.closed = True
                return None
            self._inbox += data

    def wait(self) -> Any:
        """The next message, or None once the other end has gone."""
        while (message := self.receive()) is None and not self.closed:
            poll = select.poll()
            poll.register(self.socket, select.POLLIN | (select.POLLOUT if self._outbox else 0))
            poll.poll()
        return message

    def _flush(self) -> None:
        try:
            while self._outbox:
                del self._outbox[: self.socket.send(self._outbox, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError:
            self._outbox.clear()


class Child:
    """Runs `module:function(socket)` in a fresh interpreter, which has imported no GL.

    Its memory is capped. The user's own variables override those of `environment`.
    """

    def __init__(
        self,
        target: str,
        environment: Mapping[str, str] | None = None,
        *,
        memory: MemoryCap = HELPER_CAP,
        niceness: int = NICENESS,
    ) -> None:
        self._exhaustion_fd = os.eventfd(0)
        weakref.finalize(self, os.close, self._exhaustion_fd)
        self.socket, theirs = socket.socketpair()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 21)
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 21)
        with theirs:
            arguments = (
                theirs.fileno(),
                os.getpid(),
                self._exhaustion_fd,
                memory.megabytes,
                niceness,
            )
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, target, *map(str, arguments)],
                pass_fds=[theirs.fileno(), self._exhaustion_fd],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={
                    **(environment or {}),
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(os.path.realpath(p) for p in sys.path),
                    "OPENBLAS_NUM_THREADS": "1",
                },
            )

    @property
    def out_of_memory(self) -> bool:
        """Whether it ended because it reached its memory cap."""
        poll = select.poll()
        poll.register(self._exhaustion_fd, select.POLLIN)
        return bool(poll.poll(0))

    def end(self, grace: float = 0.0) -> None:
        """Kills it after `grace` seconds, here or in `reap`. Waiting would take over a frame."""
        self.socket.close()
        _ending[self.process] = time.monotonic() + grace
        reap()


_ending: dict[subprocess.Popen[bytes], float] = {}


def reap(*, wait: bool = False) -> None:
    """Kills the ending children whose time is up, and collects those that have gone."""
    for process, deadline in list(_ending.items()):
        if wait:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
        if time.monotonic() >= deadline:
            process.kill()
        if (process.wait() if wait else process.poll()) is not None:
            del _ending[process]


def load(target: str) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    found: Callable[..., Any] = getattr(import_module(module), name)
    return found


def _main(
    target: str, descriptor: int, parent: int, exhaustion_fd: int, megabytes: int, niceness: int
) -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != parent:
        return
    # A terminal signals the whole group; the parent decides what that means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.nice(niceness)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    report_exhaustion_to(exhaustion_fd)
    MemoryCap(megabytes, target).apply()
    # The copy keeps the socket open while the target unwinds, so the parent sees the
    # exhaustion signal before it sees the socket close.
    os.dup(descriptor)
    try:
        load(target)(socket.socket(fileno=descriptor))
    except Exception as error:
        exit_if_exhausted(error)
        raise


if __name__ == "__main__":
    _main(sys.argv[1], *map(int, sys.argv[2:]))
