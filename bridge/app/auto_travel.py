"""Where a daemon goes unasked: back to its last place, or to a room that it discovers."""

import logging
import time

from worldbridge.app.auto_join import AutoJoin
from worldbridge.app.failures import explain_failure
from worldbridge.app.places import LastPlace, reopened
from worldbridge.app.travel import Travel
from worldbridge.scene_sync.address import without_secret
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.system.bookmarks import Bookmark, load_last_place

log = logging.getLogger(__name__)

_INTERVAL = 0.5


class AutoTravel:
    """Outside a daemon it only lists the rooms."""

    def __init__(self, travel: Travel, *, daemon: bool) -> None:
        self._travel, self._daemon = travel, daemon
        self._auto_join, self._last_place = AutoJoin(), LastPlace(enabled=daemon)
        self._due_at = time.monotonic()
        self.browse()

    @property
    def found(self) -> tuple[DiscoveredWorld, ...]:
        return self._auto_join.found

    def browse(self) -> None:
        """Starts to look for rooms under the present settings."""
        if not self._travel.options.offline:
            self._auto_join.browse(self._travel.settings.discovery)

    def resume(self) -> None:
        try:
            if place := load_last_place():
                log.info("Returning to %s", place.name or without_secret(place.address))
                self._travel.open(reopened(place, self._travel.options), persistent=True)
        except Exception as error:
            log.warning("%s", explain_failure("returning to the last place", error))

    def poll(self) -> None:
        if (now := time.monotonic()) >= self._due_at:
            self._due_at = now + _INTERVAL
            try:
                self._look_for_rooms()
                if self._last_place.due:
                    self.remember_place()
            except Exception as error:
                log.warning("%s", explain_failure("looking for rooms", error))

    def remember_place(self) -> None:
        worlds = self._travel.worlds
        going_to_lobby = worlds.next is not None and worlds.next.request is None
        if not going_to_lobby:
            self._last_place.remember(worlds.world)

    def never_return(self, address: str) -> None:
        """For a world that the user has left."""
        self._auto_join.exclude(address)
        self._last_place.forget()

    def close(self) -> None:
        self._auto_join.close()

    def _look_for_rooms(self) -> None:
        self._auto_join.poll()
        travel = self._travel
        free = self._daemon and not (travel.worlds.next or travel.has_own_address)
        if (
            free
            and travel.settings.discovery.auto_join
            and (room := self._auto_join.choose(travel.worlds.world))
        ):
            travel.open(Bookmark("", room.address, None, travel.options))
