"""The Worldbridge that shows a viewer's world: the running one, or else one that is started."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import client

_START_SECONDS = 180.0
"""Counted from the end of a first start's compiling, which a slow machine takes minutes for."""
_EXIT_SECONDS = 5.0
_COMPILING_PAUSE = 0.2


class Host:
    def __init__(self, address: str) -> None:
        """Sends Worldbridge to the address, without waiting for it to arrive."""
        self._address = address
        self._process: subprocess.Popen[bytes] | None = None
        self._ask()
        self._began = time.monotonic()

    def has_arrived(self) -> bool:
        """Returns whether the world is in the scene, or raises why it never will be."""
        if time.monotonic() - self._began > _START_SECONDS:
            raise WorldbridgeError(f"Worldbridge did not show it within {_START_SECONDS:g} s")
        if self._process and self._process.poll():
            self._output.seek(0)
            lines = self._output.read().decode(errors="replace").splitlines() or ["it crashed"]
            raise WorldbridgeError(f"Worldbridge did not start: {lines[-1]}")
        try:
            report = client.status()
        except client.NotRunning:
            if self._process is None:  # it was already ending when it was asked
                self._ask()
            elif self._process.poll() == 0:
                raise WorldbridgeError("Worldbridge was closed before it showed anything") from None
            return False
        if report.compiling is not None:
            self._began = time.monotonic()
        for world in filter(None, (*report.worlds, report.joining)):
            if world.address == self._address:
                if world.state == "failed":
                    raise WorldbridgeError(f"Worldbridge did not show it: {world.reason}")
                return world.state == "live" and world is not report.joining
        if self._process and self._process.poll() is None:
            return False  # it is passing the address to one that started first, or is ending
        raise WorldbridgeError(f"Worldbridge did not show it: {report.error or 'it has left'}")

    def close(self) -> None:
        """Waits for a Worldbridge that was started here to end, unless it is in another world."""
        if (process := self._process) is None:
            return
        with suppress(client.NotRunning, client.NoAnswer):
            report = client.status()
            worlds = filter(None, (*report.worlds, report.joining))
            if any(world.address != self._address for world in worlds):
                return
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        self._output.close()

    def _ask(self) -> None:
        try:
            while client.status().compiling is not None:  # it would not answer in time
                time.sleep(_COMPILING_PAUSE)
            client.join(self._address, timeout=0)
        except client.NotRunning:
            self._output = tempfile.TemporaryFile()  # noqa: SIM115
            # In a session of its own, it is not ended by a Ctrl-C that is meant for a REPL.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worldbridge", "view", self._address],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,
            )
