"""The ways from one world to another: addresses, links, going back, and the user's own room."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import structs

from worldbridge.app.failures import explain_failure
from worldbridge.app.hosting import Hosting
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.places import (
    Departure,
    History,
    departure_from,
    place_in,
    reopened,
    usable_pose,
)
from worldbridge.app.world import World
from worldbridge.app.worlds import SUPERSEDED, OnArrival, WorldManager
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.process import AssetProcess
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.address import check_destination
from worldbridge.settings import Settings
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.recent import add_recent

log = logging.getLogger(__name__)

Direction = Literal["onward", "back", "in place"]
_FEW_CORES = 2
"""With no more cores than this, starting the asset processes early would slow the source."""


def log_failure(failure: str | None) -> None:
    if failure and failure is not SUPERSEDED:
        log.error("%s", failure)


class Travel:
    """Each way only starts a world's opening. `worlds` tells how it goes."""

    def __init__(self, settings: Settings, options: OpenOptions, assets: AssetProcess) -> None:
        self.settings, self._assets = settings, assets
        # A recording holds one visit, and units describe one model, so neither is kept.
        self.options = structs.replace(options, record=None, units=None, up=None)
        self.worlds = WorldManager(self.lobby())
        self.history = History()
        self.hosting: Hosting | None = None
        self.has_own_address = False
        """It is in the world that it was started with, and so joins no room that it discovers."""

    def lobby(self) -> World:
        return World(None, self.settings, self._assets)

    def close(self) -> None:
        self.worlds.close()
        if self.hosting:
            self.hosting.close()

    @contextmanager
    def showing_failure(self, what: str) -> Iterator[None]:
        """Shows a failure to the visitor, and goes on."""
        try:
            yield
        except Exception as error:
            self.worlds.error = explain_failure(what, error)
            log.warning("%s", self.worlds.error)

    def open(
        self,
        place: Bookmark,
        on_arrival: OnArrival = log_failure,
        *,
        persistent: bool = False,
        referrer: Origin | None = None,
        direction: Direction = "onward",
    ) -> World:
        request = place.opening.request(place.address, self.settings, persistent=persistent)
        world = World(structs.replace(request, referrer=referrer), self.settings, self._assets)
        world.start, world.refuses_scripts = usable_pose(place.eyes), place.opening.no_scripts
        world.expects_assets = len(os.sched_getaffinity(0)) > _FEW_CORES
        self.has_own_address, history = False, self.history
        left = self._departure() if direction == "onward" else None

        def note_arrival(failure: str | None) -> None:
            if failure is None:
                history.drop_latest() if direction == "back" else history.add(left)
                if arrival := place_in(world, world.name):
                    add_recent(arrival)
            on_arrival(failure)

        before = history.earlier if direction == "back" else left or history.latest
        world.simulation.scripts.consent.previous = before.place.address if before else ""
        self.worlds.go(world, note_arrival)
        return world

    def go_to_lobby(self, on_arrival: OnArrival | None = None) -> None:
        self.has_own_address = False
        if self.worlds.next is None or self.worlds.next.request:
            self.history.add(self._departure())
        self.worlds.go(self.lobby(), on_arrival)

    def follow_link(self, destination: str) -> None:
        with self.showing_failure("following a link"):
            origin = self.worlds.world.scene.info.origin
            address = check_destination(destination, origin)
            coming = self.worlds.next
            if not (coming and coming.request and coming.request.address == address):
                self.open(Bookmark("", address, None, self._options_here()), referrer=origin)

    def go_back(self) -> None:
        if latest := self.history.latest:
            with self.showing_failure("going back"):
                self.open(latest.place, referrer=latest.referrer, direction="back")

    def revisit(self, place: Bookmark) -> None:
        with self.showing_failure("join"):
            self.open(reopened(place, self.options))

    def reload(self) -> None:
        """Opens the world again under the present settings, with the visitor where they stand."""
        if self.in_own_room:
            self.enter_own_room()
        else:
            self._open_in_place()

    @property
    def in_own_room(self) -> bool:
        return self.hosting is not None and self.worlds.world.hosted is self.hosting.request

    def host(self) -> None:
        """Starts to serve the current world. The visitor enters the room once it answers."""
        with self.showing_failure("hosting"):
            self.hosting, self.worlds.error = self.hosting or Hosting(self.worlds.world), ""

    def follow_hosting(self) -> None:
        with self.showing_failure("hosting"):
            try:
                moved = self.hosting is not None and self.hosting.poll()
            except WorldbridgeError:
                self.stop_hosting()
                raise
            if moved and self._in_hosted_world() and self.worlds.next is None:
                self.enter_own_room()

    def enter_own_room(self) -> None:
        if (hosting := self.hosting) and hosting.serving:
            here, address = self._in_hosted_world(), hosting.serving.own_address
            eyes = self.worlds.world.simulation.eyes if here else None
            place = Bookmark("", f"{address}#pin={hosting.pin}", eyes, self.options)
            with self.showing_failure("entering the room"):
                room = self.open(place, direction="in place" if here else "onward")
                room.hosted = hosting.request

    def stop_hosting(self) -> None:
        """A visitor who is in the room, or on the way there, stays on in the world's own file."""
        if hosting := self.hosting:
            if (self.worlds.next or self.worlds.world).hosted is hosting.request:
                self._open_in_place()
            hosting.close()
            self.hosting = None

    def _in_hosted_world(self) -> bool:
        world = self.worlds.world
        request = world.hosted or world.request
        return bool(self.hosting and request and request.address == self.hosting.request.address)

    def _open_in_place(self) -> None:
        if here := self._departure():
            with self.showing_failure("opening the world again"):
                self.open(here.place, referrer=here.referrer, direction="in place")

    def _departure(self) -> Departure | None:
        return departure_from(self.worlds.world, self._options_here())

    def _options_here(self) -> OpenOptions:
        world = self.worlds.world
        if world.request is None:
            return self.options
        access, refused = world.request.access, world.refuses_scripts
        return OpenOptions(mappings=access.mappings, offline=access.offline, no_scripts=refused)
