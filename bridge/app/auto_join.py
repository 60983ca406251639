"""The rooms on the local network, and which of them to join unasked."""

import logging
import math
import time

from worldbridge.app.world import World
from worldbridge.scene_sync.owf.discovery import Browser, DiscoveredWorld
from worldbridge.scene_sync.settings import DiscoverySettings

log = logging.getLogger(__name__)

_TRY_AGAIN_SECONDS = 30.0


class AutoJoin:
    def __init__(self) -> None:
        self.found: tuple[DiscoveredWorld, ...] = ()
        self._browser: Browser | None = None
        self._not_before: dict[str, float] = {}

    def browse(self, settings: DiscoverySettings) -> None:
        self.close()
        self._browser = Browser(settings) if settings.browse else None

    def poll(self) -> None:
        self.found = self._browser.poll() if self._browser else ()
        if self._browser and self._browser.problem:
            log.warning("no rooms will be found: %s", self._browser.problem)

    def exclude(self, address: str) -> None:
        """Never joins this room again by itself, since the user has left it."""
        self._not_before[address] = math.inf

    def choose(self, world: World) -> DiscoveredWorld | None:
        """Picks a room if there is no world, or the world will not open.

        If the current room is lost, it picks one of the same name, which is that room moved.
        """
        status, now = world.status, time.monotonic()
        vacant = world.request is None or (not world.arrived and bool(status.reason))
        lost = status.state == "reconnecting" and all(
            r.address != world.address for r in self.found
        )
        for room in self.found:
            allowed = not room.locked and now >= self._not_before.get(room.address, 0)
            if allowed and (vacant or (lost and room.name == world.name)):
                self._not_before[room.address] = now + _TRY_AGAIN_SECONDS
                return room
        return None

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        self._browser = None
