"""Everything in the running program that is not a display."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from msgspec import structs

from worldbridge.app.auto_join import AutoJoin
from worldbridge.app.failures import explain_failure
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.scene_report import report_scene
from worldbridge.app.world import World, WorldError
from worldbridge.app.worlds import SUPERSEDED, Outcome, WorldManager
from worldbridge.base.budget import UNWATCHED, Budget
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.base.process import reap
from worldbridge.cache.types.reference import Origin
from worldbridge.control import messages
from worldbridge.control.connection import Client
from worldbridge.control.server import Control
from worldbridge.scene_sync.address import check_destination, without_secret
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.settings import Settings, change_setting, load_settings
from worldbridge.system import bookmarks
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.terminal import ProgressLine, plain
from worldbridge.xr.picture_formats import format_for

log = logging.getLogger(__name__)

_REST_SECONDS = 0.5
_BUSY_REST_SECONDS = 0.05
_CHORE_SECONDS = 0.5
_REMEMBER_SECONDS = 5.0
_FARTHEST = 1e9
_FEW_CORES = 2
"""With no more, starting the asset processes beside the source would only slow it."""


class App:
    """The frame loop calls `advance` or `idle`, and then `publish`, until `stopping`.

    `world` and `settings` are replaced, not changed, so a display can tell by identity.
    """

    def __init__(
        self,
        control: Control,
        settings: Settings,
        opening: OpenOptions,
        address: str | None,
        *,
        daemon: bool,
    ) -> None:
        self.settings = settings
        self.screenshot: Callable[[messages.Screenshot], None] | None = None
        self._control, self._opening, self._daemon = control, opening, daemon
        self._worlds = WorldManager(World(None, settings))
        self._auto_join = AutoJoin()
        self._report = messages.Report(pid=os.getpid())
        self._line = ProgressLine()
        self._rested_at = self._chores_at = self._remember_at = time.monotonic()
        self._remembered: Bookmark | None = None
        self._browse()
        if address is not None:
            outcome = _log_failure if daemon else _raise_failure
            self._go(self._place_of(address, opening), outcome, persistent=daemon)
        elif daemon and settings.daemon.resume:
            self._resume()
        self._insisting = address is not None
        """It waits for the address that it was started with, whatever rooms it finds."""
        # One file holds one visit.
        self._opening = structs.replace(opening, record=None)
        self._publish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._line.clear()
        self._remember()
        self._worlds.close()
        self._auto_join.close()
        reap(wait=True)

    @property
    def world(self) -> World:
        return self._worlds.world

    @property
    def found(self) -> tuple[DiscoveredWorld, ...]:
        return self._auto_join.found

    @property
    def stopping(self) -> bool:
        return self._control.stopping

    @property
    def error(self) -> str:
        """Why the last join failed."""
        return self._worlds.error

    @property
    def progress(self) -> str:
        return (self._worlds.next or self.world).progress

    @property
    def bookmarks(self) -> list[Bookmark]:
        """Read afresh, since the command line changes them too."""
        try:
            return bookmarks.load_bookmarks()
        except WorldbridgeError as error:
            log.warning("%s", error)
            return []

    def advance(self, dt: float, input: Input, budget: Budget = UNWATCHED) -> FrameState:
        """One frame of `world`. If that is the first world of a `view` and fails, it raises."""
        return self._turn(dt, input, budget, watched=True)

    def idle(self, *, briefly: bool = False) -> None:
        """A turn with no frame. World time runs only while someone is listening to events.

        `briefly` is for a headset that may want a frame at any moment. The world then waits.
        """
        if briefly:
            self._wait(_BUSY_REST_SECONDS)
            self.advance(0.0, Input())
            return
        listened_to = self._control.has_subscribers
        pause = _BUSY_REST_SECONDS if listened_to or self._worlds.next else _REST_SECONDS
        self._wait(pause)
        now = time.monotonic()
        elapsed, self._rested_at = min(now - self._rested_at, 2 * pause), now
        self._turn(elapsed if listened_to else 0.0, Input(), UNWATCHED, watched=False)

    def _wait(self, timeout: float) -> None:
        """Sleeps until there is news from the world or the control socket."""
        coming = self._worlds.next
        if not (coming and coming.busy):
            others = coming.descriptors if coming else ()
            self.world.wait(timeout, self._control.descriptor, *others)
        self._control.rearm()

    def publish(
        self,
        *,
        headset: messages.HeadsetState,
        frames: int,
        timings: Mapping[str, float] | None = None,
    ) -> None:
        self._report = structs.replace(
            self._report, headset=headset, frames=frames, timings=dict(timings or {})
        )
        self._publish()

    def join(self, address: str) -> None:
        """Starts for an address or a bookmark. `progress` and `error` tell how it goes."""
        with self._refusing("join"):
            self._go(self._place_of(address, self._opening), _log_failure)

    def leave(self, outcome: Outcome | None = None) -> None:
        self._auto_join.shun(self.world.address)
        self._insisting = False
        self._worlds.go(World(None, self.settings), outcome)
        self._save(None)

    def add_bookmark(self, name: str = "") -> Bookmark:
        """Marks the current world, and the visitor's place in it."""
        if (place := self._here(name or self.world.name)) is None:
            raise WorldbridgeError("there is nothing to bookmark: Worldbridge is in no world")
        bookmarks.add_bookmark(place, wait=False)
        return place

    def change_setting(self, key: str, value: object) -> None:
        """Saves one setting, such as `link.name`, and applies it."""
        with self._refusing("changing a setting"):
            self._configure(change_setting(key, value))

    def _turn(self, dt: float, input: Input, budget: Budget, *, watched: bool) -> FrameState:
        # The world may be replaced only before it advances, for the presentation is its own.
        self._worlds.advance(budget, watched=watched)
        self._obey_control()
        if time.monotonic() >= self._chores_at:
            try:
                self._do_chores()
            except Exception as error:
                log.warning("%s", explain_failure("looking for rooms", error))
        frame_state = self._advance_world(dt, input, budget)
        world = self.world
        frame_state.fade = max(frame_state.fade, self._worlds.fade)
        self._control.emit(world.simulation.take_events())
        if (destination := world.simulation.travel_to) is not None:
            world.simulation.travel_to = None
            self._travel(destination)
        if self._line.due:
            self._line.show(self.progress)
        if not watched:
            self._worlds.advance(budget, watched=False)
        return frame_state

    def _advance_world(self, dt: float, input: Input, budget: Budget) -> FrameState:
        try:
            return self.world.advance(dt, input, budget)
        except Exception as error:
            if not (self._daemon and self.world.request):
                raise
            reason = explain_failure(self.world.name, error)
        self._worlds.abandon(reason, World(None, self.settings))
        return self.world.advance(dt, input, budget)

    def _obey_control(self) -> None:
        if self._control.reload_wanted:
            self._control.reload_wanted = False
            try:
                self._configure(load_settings())
                log.info("Read the settings again")
            except Exception as error:
                log.error("%s (keeping the old settings)", explain_failure("reloading", error))
        # One a turn, so that frames come between the commands of a busy client.
        if call := self._control.take():
            client, command = call
            try:
                self._obey(client, command)
            except Exception as error:
                self._answer(client, explain_failure(messages.name_of(command), error))

    def _obey(self, client: Client, command: messages.Command) -> None:
        match command:
            case messages.Join():
                own = self._opening
                opening = OpenOptions(
                    mappings=command.opening.mappings + own.mappings,
                    offline=command.opening.offline or own.offline,
                    record=command.opening.record,
                )
                outcome = partial(self._answer, client) if command.wait else _log_failure
                self._go(self._place_of(command.address, opening), outcome)
                if not command.wait:
                    self._answer(client, None)
            case messages.Leave():
                self.leave(partial(self._answer, client))
            case messages.Bookmark():
                self._control.answer(client, name=self.add_bookmark(command.name).name)
            case messages.Inspect():
                report = report_scene(self.world.scene, list(self.world.warnings))
                self._control.answer(client, **structs.asdict(report))
            case messages.Screenshot():
                if self.screenshot is None:
                    raise WorldbridgeError("this Worldbridge cannot draw")
                if (path := Path(command.path)).exists() and not path.is_file():
                    # Writing to a pipe would stop the frames until someone read it.
                    raise WorldbridgeError(f"cannot save the picture to {path}: it is not a file")
                format_for(path)  # before the frames stop for a picture that cannot be saved
                self.screenshot(command)
                self._control.answer(client, path=command.path)

    def _answer(self, client: Client, failure: str | None) -> None:
        self._publish()  # so that a `status` straight afterwards agrees
        self._control.answer(client, error=failure)

    def _publish(self) -> None:
        world, coming = self.world, self._worlds.next
        report = structs.replace(
            self._report,
            worlds=(_report_on(world),) if world.request else (),
            joining=_report_on(coming) if coming and coming.request else None,
            error=plain(self.error),
            discovered=tuple(messages.Listing(f.name, f.address, f.kind) for f in self.found),
        )
        self._control.publish(report)

    def _place_of(self, address: str, opening: OpenOptions) -> Bookmark:
        marked = bookmarks.find_bookmark(self.bookmarks, address)
        if marked is None:
            return Bookmark("", address, None, opening)
        mappings = opening.mappings + marked.opening.mappings
        return structs.replace(marked, opening=structs.replace(opening, mappings=mappings))

    def _go(
        self,
        place: Bookmark,
        outcome: Outcome,
        *,
        persistent: bool = False,
        referrer: Origin | None = None,
    ) -> None:
        request = place.opening.request(place.address, self.settings, persistent=persistent)
        world = World(structs.replace(request, referrer=referrer), self.settings)
        world.start, self._insisting = _usable(place.eyes), False
        world.expects_assets = len(os.sched_getaffinity(0)) > _FEW_CORES
        self._worlds.go(world, outcome)

    def _travel(self, destination: str) -> None:
        with self._refusing("following a link"):
            origin = self.world.scene.info.origin
            address = check_destination(destination, origin)
            coming = self._worlds.next
            if not (coming and coming.request and coming.request.address == address):
                place = Bookmark("", address, None, self._opening_here())
                self._go(place, _log_failure, referrer=origin)

    @contextmanager
    def _refusing(self, what: str) -> Iterator[None]:
        """Shows a failure to the visitor, and goes on."""
        try:
            yield
        except Exception as error:
            self._worlds.error = explain_failure(what, error)
            log.warning("%s", self.error)

    def _configure(self, settings: Settings) -> None:
        old, self.settings = self.settings, settings
        for world in filter(None, (self.world, self._worlds.next)):
            world.configure(settings)
        if settings.discovery != old.discovery:
            self._browse()

    def _browse(self) -> None:
        if not self._opening.offline:
            self._auto_join.browse(self.settings.discovery)

    def _do_chores(self) -> None:
        now = time.monotonic()
        self._chores_at = now + _CHORE_SECONDS
        self._auto_join.poll()
        free = self._daemon and not (self._worlds.next or self._insisting)
        if (
            free
            and self.settings.discovery.auto_join
            and (room := self._auto_join.choose(self.world))
        ):
            self._go(Bookmark("", room.address, None, self._opening), _log_failure)
        if now >= self._remember_at:
            self._remember_at = now + _REMEMBER_SECONDS
            self._remember()

    def _opening_here(self) -> OpenOptions:
        if (request := self.world.request) is None:
            return self._opening
        return OpenOptions(mappings=request.access.mappings, offline=request.access.offline)

    def _here(self, name: str) -> Bookmark | None:
        world = self.world
        if world.request is None:
            return None
        eyes: Pose | None = world.simulation.eyes if world.arrived else world.start
        opening = OpenOptions(mappings=world.request.access.mappings)
        return Bookmark(name, world.request.address, _usable(eyes), opening)

    def _resume(self) -> None:
        try:
            if place := bookmarks.load_last_place():
                mappings = self._opening.mappings + place.opening.mappings
                opening = structs.replace(self._opening, mappings=tuple(dict.fromkeys(mappings)))
                log.info("Returning to %s", place.name or without_secret(place.address))
                self._go(structs.replace(place, opening=opening), _log_failure, persistent=True)
        except Exception as error:
            log.warning("%s", explain_failure("returning to the last place", error))

    def _remember(self) -> None:
        leaving = self._worlds.next is not None and self._worlds.next.request is None
        place = self._here(self.world.name) if self.world.arrived and not leaving else None
        if place and place != self._remembered:
            self._save(place)

    def _save(self, place: Bookmark | None) -> None:
        self._remembered = place
        try:
            if self._daemon:
                bookmarks.save_last_place(place)
        except OSError as error:
            log.warning("cannot remember the last place: %s", error.strerror)
        except Exception as error:
            log.warning("%s", explain_failure("remembering the last place", error))


def _usable(eyes: Pose | None) -> Pose | None:
    """None for a pose that nobody can stand in, or that JSON cannot hold."""
    if eyes and math.hypot(*eyes.position) < _FARTHEST and 0.5 < math.hypot(*eyes.rotation) < 2:
        return eyes
    return None


def _log_failure(failure: str | None) -> None:
    if failure and failure is not SUPERSEDED:
        log.error("%s", failure)


def _raise_failure(failure: str | None) -> None:
    if failure and failure is not SUPERSEDED:
        raise WorldError(failure)


def _report_on(world: World) -> messages.WorldReport:
    status = world.status
    return messages.WorldReport(
        address=world.address,
        state=status.state,
        entities=len(world.scene),
        name=world.name,
        reason=status.reason,
        assets=structs.asdict(world.assets.progress),
        warnings=len(world.warnings),
        peers=len(world.source.peers) if world.source else 0,
        position=world.simulation.eyes.position,
    )
