"""Waiting for an OpenXR runtime with a headset, without holding up the frame loop.

A runtime may block in `xrCreateInstance` for as long as it likes: WiVRn does until a headset
connects. A failed try also prints to standard error. So a child process does the trying, and this
process connects only once the child has.
"""

import socket
import threading
import time
from concurrent.futures import Future
from typing import Literal

from worldbridge.cache.child import Channel, Child, reap
from worldbridge.xr.context import DisplayError
from worldbridge.xr.headset.runtime import NoHeadsetError, Runtime, connect, quietly

_RETRY_SECONDS = 1.0
_SILENT_SECONDS = 3.0
_CONNECT_SECONDS = 0.25
_SILENT = "the OpenXR runtime does not answer, as WiVRn does not until a headset connects"

_Report = tuple[Literal["trying", "ready", "absent", "unfit"], str]


class Probe:
    """One wait for a headset. It is over when `poll` returns a runtime or raises."""

    def __init__(self, *, overlay: bool) -> None:
        self.trouble: DisplayError | None = None
        """Why there is no headset yet. None until the first try has failed."""
        self._overlay = overlay
        self._child = Child(f"{__name__}:main")
        self._channel = Channel(self._child.socket, _Report)
        self._channel.send(overlay)
        self._trying_since: float | None = None
        self._connection: Future[Runtime] | None = None

    def poll(self) -> Runtime | None:
        if self._connection is None:
            self._read_reports()
        if self._connection and self._connection.done():
            connection, self._connection = self._connection, None
            return connection.result()
        if self._trying_since and time.monotonic() - self._trying_since > _SILENT_SECONDS:
            self.trouble = NoHeadsetError(_SILENT)
        return None

    def close(self) -> None:
        self._child.end()
        if (connection := self._connection) and connection.done() and not connection.exception():
            connection.result().close()

    def _read_reports(self) -> None:
        reap()
        while report := self._channel.receive():
            kind, reason = report
            self._trying_since = time.monotonic() if kind in ("trying", "ready") else None
            if kind == "ready":
                self._connect()
                return
            if kind != "trying":
                self.trouble = (NoHeadsetError if kind == "absent" else DisplayError)(reason)
        if self._channel.closed:
            raise DisplayError("the OpenXR runtime crashed as it was loaded")

    def _connect(self) -> None:
        """On a thread, since the runtime may have fallen silent again since the child's try."""
        connection = self._connection = Future()

        def run() -> None:
            try:
                connection.set_result(connect(overlay=self._overlay))
            except Exception as error:
                connection.set_exception(error)

        thread = threading.Thread(target=run, name="openxr-connect", daemon=True)
        with quietly():
            thread.start()
            thread.join(_CONNECT_SECONDS)


def main(connection: socket.socket) -> None:
    channel = Channel(connection, bool)
    overlay = channel.wait()
    while True:
        channel.send(("trying", ""))
        try:
            with quietly():
                connect(overlay=overlay).close()
        except DisplayError as error:
            channel.send(("absent" if isinstance(error, NoHeadsetError) else "unfit", str(error)))
            time.sleep(_RETRY_SECONDS)
        else:
            channel.send(("ready", ""))
            return
