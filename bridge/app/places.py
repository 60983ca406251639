"""The visitor's place in a world, as a bookmark. A daemon keeps the last one, to return to it."""

import logging
import math
import time
from collections import deque
from typing import NamedTuple

from msgspec import structs

from worldbridge.app.failures import explain_failure
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.cache.types.reference import Origin
from worldbridge.system import bookmarks
from worldbridge.system.bookmarks import Bookmark

log = logging.getLogger(__name__)

_SAVE_SECONDS = 5.0
_FARTHEST = 1e9
_LONGEST_HISTORY = 50


def place_in(world: World, name: str) -> Bookmark | None:
    """Returns None for the lobby, and for a world that nobody could return to."""
    if world.request is None or world.temporary:
        return None
    eyes = world.simulation.eyes if world.arrived else world.start
    request = world.hosted or world.request
    axes = request.axes
    options = OpenOptions(mappings=request.access.mappings, units=axes.units, up=axes.up)
    return Bookmark(name, request.address, usable_pose(eyes), options)


def read_bookmarks() -> list[Bookmark]:
    """Reads them afresh, since the command line changes them too. A failure is only a warning."""
    try:
        return bookmarks.load_bookmarks()
    except WorldbridgeError as error:
        log.warning("%s", error)
        return []


def resolve(address: str, options: OpenOptions) -> Bookmark:
    """Returns the bookmark of that name, or else the address as a place."""
    marked = bookmarks.find_bookmark(read_bookmarks(), address)
    return reopened(marked, options) if marked else Bookmark("", address, None, options)


def reopened(place: Bookmark, given: OpenOptions) -> Bookmark:
    """Returns the place with its stored options, and those given now laid over them."""
    stored = place.opening
    options = structs.replace(
        given,
        mappings=tuple(dict.fromkeys(given.mappings + stored.mappings)),
        units=given.units or stored.units,
        up=given.up or stored.up,
    )
    # At another size or turned over, the model is no longer where the visitor stood.
    same = (options.units, options.up) == (stored.units, stored.up)
    return structs.replace(place, eyes=place.eyes if same else None, opening=options)


def usable_pose(eyes: Pose | None) -> Pose | None:
    """Returns None for a pose that nobody can stand in, or that JSON cannot hold."""
    if eyes and math.hypot(*eyes.position) < _FARTHEST and 0.5 < math.hypot(*eyes.rotation) < 2:
        return eyes
    return None


class Departure(NamedTuple):
    place: Bookmark
    referrer: Origin | None
    """The world whose link led there, and whose address rules hold on a return too."""


class History:
    """The places that the visitor has left, the latest last."""

    def __init__(self) -> None:
        self._left: deque[Departure] = deque(maxlen=_LONGEST_HISTORY)

    @property
    def latest(self) -> Departure | None:
        return self._left[-1] if self._left else None

    @property
    def earlier(self) -> Departure | None:
        """The one before the latest."""
        return self._left[-2] if len(self._left) > 1 else None

    def add(self, departure: Departure | None) -> None:
        if departure:
            self._left.append(departure)

    def drop_latest(self) -> None:
        self._left.pop()


def departure_from(world: World, options: OpenOptions) -> Departure | None:
    place = place_in(world, world.name) if world.arrived else None
    if not (place and world.request):
        return None
    return Departure(reopened(place, options), world.request.referrer)


class LastPlace:
    """Saves the visitor's place when it has changed. A failure to save is only a warning."""

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._saved: Bookmark | None = None
        self._due_at = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at

    def remember(self, world: World) -> None:
        self._due_at = time.monotonic() + _SAVE_SECONDS
        if world.arrived and (place := place_in(world, world.name)) and place != self._saved:
            self._save(place)

    def forget(self) -> None:
        self._save(None)

    def _save(self, place: Bookmark | None) -> None:
        self._saved = place
        try:
            if self._enabled:
                bookmarks.save_last_place(place)
        except OSError as error:
            log.warning("cannot remember the last place: %s", error.strerror)
        except Exception as error:
            log.warning("%s", explain_failure("remembering the last place", error))
