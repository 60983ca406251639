"""The running program, apart from its displays: it opens worlds, and carries out commands."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

from msgspec import structs

from worldbridge.app.auto_join import AutoJoin
from worldbridge.app.failures import explain_failure
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.places import (
    LastPlace,
    place_in,
    reopened,
)
from worldbridge.app.scene_report import report_scene
from worldbridge.app.settings_writer import SettingsWriter
from worldbridge.app.sound import SoundOutput
from worldbridge.app.status import with_microphone, with_worlds
from worldbridge.app.travel import Travel, log_failure
from worldbridge.app.world import World, WorldError
from worldbridge.app.worlds import SUPERSEDED, OnArrival
from worldbridge.base.budget import UNWATCHED, Budget
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import Input
from worldbridge.base.process import reap
from worldbridge.cache.process import AssetProcess
from worldbridge.control import messages
from worldbridge.control.connection import ClientConnection
from worldbridge.control.server import Control
from worldbridge.core.events import BackRequested, TravelRequested
from worldbridge.scene_sync.address import without_secret
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.settings import Settings, load_settings, with_setting
from worldbridge.system import bookmarks
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.terminal import ProgressLine
from worldbridge.xr.picture_formats import format_for

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_BUSY_IDLE_SECONDS = 0.05
_HOUSEKEEPING_SECONDS = 0.5
_REPORT_SECONDS = 0.04


class App:
    """The frame loop calls `advance` or `idle`, and then `publish`, until `stopping`.

    `world` and `settings` are replaced, not changed, so a display can tell by identity.
    """

    def __init__(
        self,
        control: Control,
        settings: Settings,
        options: OpenOptions,
        address: str | None,
        *,
        daemon: bool,
    ) -> None:
        self.sound = SoundOutput()
        self.microphone = self.sound.microphone
        self._microphone_calls: list[tuple[ClientConnection, bool]] = []
        """The clients that wait for the microphone, and whether each asked for it to open."""
        self.paused = False
        """Whether the controllers and hands are left to another program."""
        self.screenshot: Callable[[messages.Screenshot], None] | None = None
        self._control, self._daemon = control, daemon
        self.asset_process = AssetProcess()
        self.travel = Travel(settings, options, self.asset_process)
        self._worlds = self.travel.worlds
        self._settings_writer = SettingsWriter()
        self._auto_join = AutoJoin()
        self._report = messages.Report(pid=os.getpid())
        self._progress_line = ProgressLine()
        self._idled_at = self._housekeeping_at = self._report_due_at = time.monotonic()
        self._last_place = LastPlace(enabled=daemon)
        self._browse()
        if address is not None:
            on_arrival = log_failure if daemon else _raise_failure
            self.travel.open(self._resolve(address, options), on_arrival, persistent=daemon)
        elif daemon and settings.daemon.resume:
            self._resume()
        self._serves_program = self.world.temporary and not daemon
        """A Python program started it, so it ends once it is in no world."""
        self.travel.has_own_address = address is not None
        self._publish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._progress_line.clear()
        self._remember_place()
        self.sound.close()
        with self.travel.showing_failure("saving the settings"):
            self._settings_writer.finish()
        self.travel.close()
        self.asset_process.stop()
        self._auto_join.close()
        reap(wait=True)

    @property
    def world(self) -> World:
        return self._worlds.world

    @property
    def settings(self) -> Settings:
        return self.travel.settings

    @property
    def offline(self) -> bool:
        """Whether it was started with `--offline`, or the current world was opened so."""
        request = self.world.request
        return self.travel.options.offline or bool(request and request.access.offline)

    @property
    def found(self) -> tuple[DiscoveredWorld, ...]:
        return self._auto_join.found

    @property
    def stopping(self) -> bool:
        vacant = self.world.request is None and self._worlds.next is None
        return self._control.stopping or (self._serves_program and vacant)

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
            self._wait(_BUSY_IDLE_SECONDS)
            self.advance(0.0, Input())
            return
        listened_to = self._control.has_subscribers
        pause = _BUSY_IDLE_SECONDS if listened_to or self._worlds.next else _IDLE_SECONDS
        self._wait(pause)
        now = time.monotonic()
        elapsed, self._idled_at = min(now - self._idled_at, 2 * pause), now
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
        """Gives the control thread a new report, but at most 25 times a second while drawing."""
        while self._microphone_calls and self.microphone.settled:
            client, opening = self._microphone_calls.pop(0)
            self._answer(client, self.microphone.failure if opening else None)
        drew = frames != self._report.frames and headset == self._report.headset
        if not drew or time.monotonic() >= self._report_due_at:
            self._report_due_at = time.monotonic() + _REPORT_SECONDS
            self._report = structs.replace(
                self._report, headset=headset, frames=frames, timings=dict(timings or {})
            )
            self._publish()

    def join(self, address: str) -> None:
        """Starts to open an address or a bookmark. `progress` and `error` tell how it goes."""
        with self.travel.showing_failure("join"):
            self.travel.open(self._resolve(address, self.travel.options))

    @property
    def previous(self) -> Bookmark | None:
        """The place that `go_back` leads to."""
        return latest.place if (latest := self.travel.history.latest) else None

    def go_back(self) -> None:
        """Starts to return to the last world, at the spot where the visitor left it."""
        self.travel.go_back()

    def leave(self, on_arrival: OnArrival | None = None) -> None:
        self._auto_join.exclude(self.world.address)
        self.travel.go_to_lobby(on_arrival)
        self._last_place.forget()

    def add_bookmark(self, name: str = "") -> Bookmark:
        """Marks the current world, and the visitor's place in it."""
        if self.world.temporary:
            raise WorldbridgeError("a Python program's world ends with it, so it has no bookmark")
        if (place := place_in(self.world, name or self.world.name)) is None:
            raise WorldbridgeError("there is nothing to bookmark: Worldbridge is in no world")
        bookmarks.add_bookmark(place, wait=False)
        return place

    def change_setting(self, key: str, value: object) -> None:
        """Applies one setting, such as `link.name`, at once, and has it saved."""
        with self.travel.showing_failure("changing a setting"):
            self._configure(with_setting(self.settings, key, value))
            self._settings_writer.save(key, value)

    def _turn(self, dt: float, input: Input, budget: Budget, *, watched: bool) -> FrameState:
        # The world may be replaced only before it advances, since the frame's state is its own.
        self._worlds.advance(budget, watched=watched)
        self._serve_control()
        if self.travel.hosting:
            self.travel.follow_hosting()
        if self._settings_writer.busy:
            with self.travel.showing_failure("saving the settings"):
                self._settings_writer.poll()
        self._leave_ended_world()
        if time.monotonic() >= self._housekeeping_at:
            try:
                self._do_housekeeping()
            except Exception as error:
                log.warning("%s", explain_failure("looking for rooms", error))
        frame_state = self._advance_world(dt, input, budget)
        world = self.world
        frame_state.fade = max(frame_state.fade, self._worlds.fade)
        self._control.emit(world.simulation.take_events())
        match world.take_travel_request():
            case TravelRequested(destination):
                self.travel.follow_link(destination)
            case BackRequested():
                self.go_back()
        if self._progress_line.due:
            self._progress_line.show(self.progress)
        if not watched:
            self._worlds.advance(budget, watched=False)
        return frame_state

    def _leave_ended_world(self) -> None:
        world = self.world
        if self._worlds.next is None:
            if world.link.ended:
                log.info("%s", world.link.ended)
                self.travel.go_to_lobby()
            elif world.status.state == "failed" and world.temporary:
                self.travel.go_to_lobby()

    def _advance_world(self, dt: float, input: Input, budget: Budget) -> FrameState:
        try:
            return self.world.advance(dt, input, budget)
        except Exception as error:
            if not (self._daemon and self.world.request):
                raise
            reason = explain_failure(self.world.name, error)
        self._worlds.abandon(reason, self.travel.lobby())
        return self.world.advance(dt, input, budget)

    def _serve_control(self) -> None:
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
                self._run_command(client, command)
            except Exception as error:
                self._answer(client, explain_failure(messages.name_of(command), error))

    def _run_command(self, client: ClientConnection, command: messages.Command) -> None:
        match command:
            case messages.Join():
                own = self.travel.options
                options = structs.replace(
                    command.opening,
                    mappings=command.opening.mappings + own.mappings,
                    offline=command.opening.offline or own.offline,
                    no_scripts=command.opening.no_scripts or own.no_scripts,
                )
                on_arrival = partial(self._answer_join, client) if command.wait else log_failure
                self.travel.open(self._resolve(command.address, options), on_arrival)
                if not command.wait:
                    self._answer(client, None)
            case messages.Leave():
                self.leave(partial(self._answer, client))
            case messages.Mute():
                self.microphone.close()
                self._microphone_calls.append((client, False))
            case messages.Unmute():
                self.microphone.open()
                self._microphone_calls.append((client, True))
            case messages.Pause() | messages.Resume():
                self.paused = isinstance(command, messages.Pause)
                self._answer(client, None)
            case messages.Bookmark():
                self._control.answer(client, name=self.add_bookmark(command.name).name)
            case messages.Say():
                self.world.say(command.text, everywhere=command.everywhere)
                self._control.answer(client)
            case messages.Inspect():
                world = self.world
                report = report_scene(world.scene, list(world.warnings), world.scripts.status)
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

    def _answer_join(self, client: ClientConnection, failure: str | None) -> None:
        log_failure(failure)  # so that a bug report has it
        self._answer(client, failure)

    def _answer(self, client: ClientConnection, failure: str | None) -> None:
        self._publish()  # so that a `status` straight afterwards agrees
        self._control.answer(client, error=failure)

    def _publish(self) -> None:
        report = with_microphone(structs.replace(self._report, paused=self.paused), self.microphone)
        self._control.publish(report, with_worlds(self._worlds, self.found))

    def _resolve(self, address: str, options: OpenOptions) -> Bookmark:
        marked = bookmarks.find_bookmark(self.bookmarks, address)
        if marked is None:
            return Bookmark("", address, None, options)
        return reopened(marked, options)

    def _configure(self, settings: Settings) -> None:
        old, self.travel.settings = self.settings, settings
        for world in filter(None, (self.world, self._worlds.next)):
            world.configure(settings)
        if settings.discovery != old.discovery:
            self._browse()
        if old.scripts.enabled and not settings.scripts.enabled and self.world.scripts.active:
            self.travel.reload()

    def _browse(self) -> None:
        if not self.travel.options.offline:
            self._auto_join.browse(self.settings.discovery)

    def _do_housekeeping(self) -> None:
        now = time.monotonic()
        self._housekeeping_at = now + _HOUSEKEEPING_SECONDS
        self._auto_join.poll()
        free = self._daemon and not (self._worlds.next or self.travel.has_own_address)
        if (
            free
            and self.settings.discovery.auto_join
            and (room := self._auto_join.choose(self.world))
        ):
            self.travel.open(Bookmark("", room.address, None, self.travel.options))
        if self._last_place.due:
            self._remember_place()

    def _resume(self) -> None:
        try:
            if place := bookmarks.load_last_place():
                log.info("Returning to %s", place.name or without_secret(place.address))
                self.travel.open(reopened(place, self.travel.options), persistent=True)
        except Exception as error:
            log.warning("%s", explain_failure("returning to the last place", error))

    def _remember_place(self) -> None:
        going_to_lobby = self._worlds.next is not None and self._worlds.next.request is None
        if not going_to_lobby:
            self._last_place.remember(self.world)


def _raise_failure(failure: str | None) -> None:
    if failure and failure is not SUPERSEDED:
        raise WorldError(failure)
