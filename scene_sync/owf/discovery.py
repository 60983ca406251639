"""Worlds that can be joined, and the frame process's view of those on the local network."""

import logging
import time

from msgspec import Struct

from worldbridge.base.process import Channel, Child
from worldbridge.scene_sync.settings import DiscoverySettings

log = logging.getLogger(__name__)

_RESTART_PAUSE = 5.0


class DiscoveredWorld(Struct, frozen=True):
    name: str
    address: str
    kind: str = "owf"
    locked: bool = False
    """It asks for a PIN."""


class Browser:
    """Looks for rooms in a child process, which is replaced if it dies. Nothing here blocks."""

    def __init__(self, settings: DiscoverySettings) -> None:
        self._settings = settings
        self._rooms: tuple[DiscoveredWorld, ...] = ()
        self._child: Child | None = None
        self._start_at = 0.0
        self.problem = ""
        """Why it cannot look, if it cannot."""
        self.poll()

    def poll(self) -> tuple[DiscoveredWorld, ...]:
        """The rooms that answer now, by name."""
        if self._child is None:
            if time.monotonic() < self._start_at:
                return self._rooms
            self._child = Child("worldbridge.scene_sync.owf.mdns:main")
            self._channel = Channel(self._child.socket, tuple[DiscoveredWorld, ...] | str)
            self._channel.send(self._settings)
        while (news := self._channel.receive()) is not None:
            self._rooms, self.problem = ((), news) if isinstance(news, str) else (news, "")
        if self._channel.closed:
            reason = self._child.exhausted
            self.close()
            if reason:
                self._rooms, self.problem = (), reason
            else:
                log.warning("the process that looks for rooms died, and is being replaced")
                self._start_at = time.monotonic() + _RESTART_PAUSE
        return self._rooms

    def close(self) -> None:
        if self._child:
            self._child.end()
        self._child, self._start_at = None, float("inf")
