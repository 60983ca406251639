"""Waiting for an OpenXR runtime with a headset, without holding up the frame loop.

A runtime may block in `xrCreateInstance` for as long as it likes: WiVRn does until a headset
connects. A failed try also prints to standard error. So a child process does the trying, and this
process connects only once the child has.
"""

import threading
import time
from concurrent.futures import Future

import xr
from xr.library import library_path

from worldbridge.base.process import Channel, Child
from worldbridge.xr.headset import trial
from worldbridge.xr.headset.runtime import (
    ABSENCES,
    PROGRAM,
    NoHeadsetError,
    Runtime,
    connect,
    quietly,
)
from worldbridge.xr.render.gl.context import DisplayError

_SILENT_SECONDS = 3.0
_CONNECT_SECONDS = 0.25
_SILENT = "the OpenXR runtime does not answer, as WiVRn does not until a headset connects"


class Probe:
    """One wait for a headset. It is over when `poll` returns a runtime or raises."""

    def __init__(self, *, overlay: bool) -> None:
        self.failure: NoHeadsetError | None = None
        """Why there is no headset yet. None until the first try has failed."""
        self._overlay = overlay
        self._child = Child(f"{trial.__name__}:main")
        self._channel = Channel(self._child.socket, trial.Report)
        infos = xr.InstanceCreateInfo(application_info=PROGRAM), xr.SystemGetInfo()
        self._channel.send(trial.Trial(str(library_path), *map(bytes, infos)))
        self._trying_since: float | None = None
        self._connection: Future[Runtime] | None = None

    def poll(self) -> Runtime | None:
        if self._connection is None:
            self._read_reports()
        if self._connection and self._connection.done():
            connection, self._connection = self._connection, None
            return connection.result()
        if self._trying_since and time.monotonic() - self._trying_since > _SILENT_SECONDS:
            self.failure = NoHeadsetError(_SILENT)
        return None

    def close(self) -> None:
        self._child.end()
        if (connection := self._connection) and connection.done() and not connection.exception():
            connection.result().close()

    def _read_reports(self) -> None:
        while report := self._channel.receive():
            self._trying_since = time.monotonic() if report in ("trying", "ready") else None
            if report == "ready":
                self._connect()
                return
            if report != "trying":
                self.failure = NoHeadsetError(ABSENCES[report])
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
