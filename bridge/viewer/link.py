"""A viewer's connection to its source, and the folder that the two share."""

import logging
import os
import shutil
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.process import LENGTH, framed
from worldbridge.control.socket_path import runtime_folder
from worldbridge.scene_sync.python.messages import Change, Left, Taken, address_of, socket_in

log = logging.getLogger(__name__)

_MOST_UNACKNOWLEDGED = 4
"""How many changes with files may wait for a source that is stopped, before `send` waits too."""
_GOODBYE_SECONDS = 2.0


class ViewerClosed(WorldbridgeError):
    """The viewer is closed, the visitor has left it, or Worldbridge has ended."""


class Link:
    def __init__(self) -> None:
        _remove_abandoned_folders()
        self.folder = Path(tempfile.mkdtemp(prefix=f"viewer-{os.getpid()}-", dir=runtime_folder()))
        self.address = address_of(self.folder)
        self.ended = threading.Event()
        self._reason = ""
        self._send_permits = threading.Semaphore(_MOST_UNACKNOWLEDGED)
        self._connection: socket.socket | None = None
        self._listener = socket.socket(socket.AF_UNIX)
        with socket_in(self.folder) as address:
            self._listener.bind(address)
        self._listener.listen(1)

    def accept(self, timeout: float) -> bool:
        """Waits for the source to connect, and returns whether it has."""
        self._listener.settimeout(timeout)
        try:
            self._connection, _ = self._listener.accept()
        except TimeoutError:
            return False
        self._connection.settimeout(None)  # the program may have set a default
        self._listener.close()
        reading = threading.Thread(target=self._read, args=[self._connection], daemon=True)
        reading.start()
        return True

    def check(self) -> None:
        if self._reason:
            self.ended.wait()  # so that whoever catches this finds the viewer closed
            raise ViewerClosed(self._reason)

    def send(self, change: Change) -> None:
        self.check()
        assert self._connection
        if change.files:
            self._send_permits.acquire()
        try:
            self._connection.sendall(framed(change), socket.MSG_NOSIGNAL)
        except OSError:
            self.ended.wait()  # the reading thread is finding out why
        self.check()

    def close(self) -> None:
        """Ends the world, and waits a moment for Worldbridge to leave it."""
        self._reason = self._reason or "the viewer is closed"
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_WR)
            self.ended.wait(_GOODBYE_SECONDS)
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
        self._end()

    def _read(self, connection: socket.socket) -> None:
        reason = "Worldbridge has ended unexpectedly"
        with connection, connection.makefile("rb") as stream, suppress(OSError):
            while len(header := stream.read(LENGTH.size)) == LENGTH.size:
                body = stream.read(LENGTH.unpack(header)[0])
                if isinstance(msgpack.decode(body, type=Taken | Left), Left):
                    reason = "the visitor left or closed Worldbridge, or another `show` replaced it"
                    break
                self._send_permits.release()
        if not self._reason:
            self._reason = reason
            log.warning("The viewer has closed: %s", reason)
        self._end()

    def _end(self) -> None:
        self._listener.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.ended.set()
        self._send_permits.release()


def _remove_abandoned_folders() -> None:
    """Frees the memory of viewers that were killed together with their Worldbridge."""
    for folder in runtime_folder().glob("viewer-*-*"):
        if not Path("/proc", folder.name.split("-")[1]).exists():
            shutil.rmtree(folder, ignore_errors=True)
