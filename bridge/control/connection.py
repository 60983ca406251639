"""One client of the control socket, with its buffers. Nothing here blocks."""

import select
import socket
import time
from typing import Any

import msgspec

from worldbridge.system.terminal import plain

_LONGEST_LINE = 1 << 16
_LONGEST_BACKLOG = 1 << 22


def encode_answer(failure: str | None, /, **fields: Any) -> bytes:
    answer = {"ok": True, **fields} if failure is None else {"ok": False, "error": plain(failure)}
    return msgspec.json.encode(answer) + b"\n"


class ClientConnection:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.outbox = bytearray()
        self.waiting = False
        """For the frame loop's answer. Its next command waits too, so answers come in order."""
        self.subscribed = False
        self.active_at = time.monotonic()
        self.gone = False
        """The connection is to be closed."""
        self._inbox = bytearray()
        self._finished = False
        """It will send no more, though it may still be reading."""

    @property
    def has_command(self) -> bool:
        return self._may_ask and b"\n" in self._inbox

    @property
    def poll_flags(self) -> int:
        reading = self._may_ask and not (self._finished or b"\n" in self._inbox)
        return (select.POLLIN if reading else 0) | (select.POLLOUT if self.outbox else 0)

    def receive(self, flags: int) -> None:
        """Call with what `poll` said of the socket."""
        self.active_at = time.monotonic()
        if not flags & select.POLLIN:
            self.gone |= bool(flags & (select.POLLHUP | select.POLLERR)) and not self.has_command
            return
        try:
            data = self.socket.recv(_LONGEST_LINE)
        except OSError:
            data = b""
        self._inbox += data or b"\n"
        self._finished = not data
        if len(self._inbox) > _LONGEST_LINE and b"\n" not in self._inbox:
            self.outbox += encode_answer(f"a command may be at most {_LONGEST_LINE:,} bytes long")
            self._inbox.clear()
            self._finished = True

    def take_line(self) -> bytes:
        """Call only if it `has_command`."""
        end = self._inbox.index(b"\n") + 1
        line = bytes(self._inbox[:end])
        del self._inbox[:end]
        return line

    def send_events(self, lines: bytes) -> None:
        """Events cannot wait for a reader, so one that has fallen far behind is dropped."""
        if len(self.outbox) > _LONGEST_BACKLOG:
            self.gone = True
        else:
            self.outbox += lines

    def flush(self) -> None:
        try:
            if self.outbox:
                del self.outbox[: self.socket.send(self.outbox, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError:
            self.outbox.clear()  # it has stopped reading, but what it asked for is still done
            self.subscribed = False
        if self._finished and not (self._inbox or self.outbox or self.waiting or self.subscribed):
            self.gone = True

    @property
    def _may_ask(self) -> bool:
        return not self.waiting and len(self.outbox) <= _LONGEST_BACKLOG
