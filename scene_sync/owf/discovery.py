"""Worlds that can be joined, and the frame process's view of those on the local network."""

from msgspec import Struct

from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.scene_sync.settings import DiscoverySettings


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
        self._child = Supervised(
            "worldbridge.scene_sync.owf.mdns:main",
            tuple[DiscoveredWorld, ...] | str,
            name="the process that looks for rooms",
            longest_pause=5.0,
        )
        self._closed = False
        self.problem = ""
        """Why it cannot look, if it cannot."""
        self.poll()

    def poll(self) -> tuple[DiscoveredWorld, ...]:
        """The rooms that answer now, by name."""
        if not self._closed and self._child.start():
            self._child.send(self._settings)
        while (message := self._child.receive()) is not None:
            if not isinstance(message, Lost):
                self._rooms, self.problem = (
                    ((), message) if isinstance(message, str) else (message, "")
                )
            elif message.fatal:
                self._rooms, self.problem = (), message.fatal
                self.close()
        return self._rooms

    def close(self) -> None:
        self._closed = True
        self._child.stop()
