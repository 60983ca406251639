"""Going from world to world. The old one stays until the new one has arrived, and then fades."""

import logging
import time
from collections.abc import Callable

from worldbridge.app.failures import explain_failure
from worldbridge.app.world import World
from worldbridge.base.budget import Budget
from worldbridge.scene_sync.source.messages import ConnectionStatus

log = logging.getLogger(__name__)

FADE_SECONDS = 0.25
SUPERSEDED = "another world was asked for before it arrived"
OnArrival = Callable[[str | None], None]
"""Called with None when a world has arrived, or else with the reason why it will not."""


class WorldManager:
    def __init__(self, lobby: World) -> None:
        self.world = lobby
        self.next: World | None = None
        self.error = ""
        """Why the last world that was asked for could not be opened."""
        self.fade = 0.0
        self._awaited: World | None = None
        self._on_arrival: OnArrival | None = None
        self._faded_at = time.monotonic()
        self._logged = ConnectionStatus()

    def go(self, world: World, on_arrival: OnArrival | None = None) -> None:
        self._conclude(SUPERSEDED)
        if self.next:
            self.next.close()
        self.next, self._awaited, self._on_arrival, self.error = world, world, on_arrival, ""
        if not (self.world.request and self.world.arrived):
            self._enter(world)

    def advance(self, budget: Budget, *, watched: bool) -> None:
        """Call after the current world has had its turn. With nobody watching, nothing fades."""
        if self.next:
            try:
                self.next.sync(budget)
            except Exception as error:
                self._give_up(self.next, explain_failure(self.next.name, error))
        now = time.monotonic()
        step = (now - self._faded_at) / FADE_SECONDS if watched else 1.0
        leaving = self.next is not None and self.next.arrived
        self.fade = min(self.fade + step, 1.0) if leaving else max(self.fade - step, 0.0)
        self._faded_at = now
        if self.next and leaving and self.fade == 1:
            self._enter(self.next)
            self.fade = float(watched)
        if awaited := self._awaited:
            if awaited.status.state == "failed":
                self._give_up(awaited, awaited.status.reason)
            elif awaited is self.world and awaited.arrived:
                self._conclude(None)
        self._log_changes()

    def abandon(self, reason: str, lobby: World) -> None:
        """Replaces a failed current world with the lobby. A pending world stays pending."""
        broken, self.world, self.error = self.world, lobby, reason
        broken.close()
        if self._awaited is broken:
            self._conclude(reason)
        else:
            log.error("%s", reason)

    def close(self) -> None:
        self.world.close()
        if self.next:
            self.next.close()

    def _enter(self, world: World) -> None:
        self.world.close()
        self.world, self.next, self._logged = world, None, ConnectionStatus()

    def _give_up(self, world: World, reason: str) -> None:
        self.error = reason
        if world is self.next:
            world.close()
            self.next = None
        else:
            self._logged = world.status
        self._conclude(self.error)

    def _conclude(self, failure: str | None) -> None:
        on_arrival, self._on_arrival, self._awaited = self._on_arrival, None, None
        if on_arrival:
            on_arrival(failure)

    def _log_changes(self) -> None:
        world = self.world
        if world.request is None or (status := world.status) == self._logged:
            return
        self._logged = status
        if status.state == "live":
            log.info("In %s", world.name)
        elif status.state == "failed":
            log.error("%s: %s", world.name, status.reason)
        elif status.reason:
            log.info("Waiting for %s: %s", world.name, status.reason)
