"""The running program, apart from its displays: its worlds, sound and settings, turn by turn."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from typing import Self

from msgspec import structs

from worldbridge.app.auto_travel import AutoTravel
from worldbridge.app.command_runner import CommandRunner
from worldbridge.app.failures import explain_failure
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.places import place_in, read_bookmarks, resolve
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
from worldbridge.control.server import Control
from worldbridge.core.events import BackRequested, TravelRequested
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.settings import Settings, load_settings, with_setting
from worldbridge.system import bookmarks
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.terminal import ProgressLine

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_BUSY_IDLE_SECONDS = 0.05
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
        self.paused = False
        """Whether the controllers and hands are left to another program."""
        self.screenshot: Callable[[messages.Screenshot], None] | None = None
        self._control, self._daemon = control, daemon
        self.asset_process = AssetProcess()
        self.travel = Travel(settings, options, self.asset_process)
        self._worlds = self.travel.worlds
        self._settings_writer = SettingsWriter()
        self._auto_travel = AutoTravel(self.travel, daemon=daemon)
        self._commands = CommandRunner(self, control, self._publish)
        self._report = messages.Report(pid=os.getpid())
        self._progress_line = ProgressLine()
        self._idled_at = self._report_due_at = time.monotonic()
        if address is not None:
            on_arrival = log_failure if daemon else _raise_failure
            self.travel.open(resolve(address, options), on_arrival, persistent=daemon)
        elif daemon and settings.daemon.resume:
            self._auto_travel.resume()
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
        self._auto_travel.remember_place()
        self.sound.close()
        with self.travel.showing_failure("saving the settings"):
            self._settings_writer.finish()
        self.travel.close()
        self.asset_process.stop()
        self._auto_travel.close()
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
        return self._auto_travel.found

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
        return read_bookmarks()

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
        self._commands.answer_microphone_calls()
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
            self.travel.open(resolve(address, self.travel.options))

    @property
    def previous(self) -> Bookmark | None:
        """The place that `go_back` leads to."""
        return latest.place if (latest := self.travel.history.latest) else None

    def go_back(self) -> None:
        """Starts to return to the last world, at the spot where the visitor left it."""
        self.travel.go_back()

    def leave(self, on_arrival: OnArrival | None = None) -> None:
        left = self.world.address
        self.travel.go_to_lobby(on_arrival)
        self._auto_travel.never_return(left)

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
        self._reload_settings_if_asked()
        self._commands.run_next()
        if self.travel.hosting:
            self.travel.follow_hosting()
        if self._settings_writer.busy:
            with self.travel.showing_failure("saving the settings"):
                self._settings_writer.poll()
        self._leave_ended_world()
        self._auto_travel.poll()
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

    def _reload_settings_if_asked(self) -> None:
        if self._control.reload_wanted:
            self._control.reload_wanted = False
            try:
                self._configure(load_settings())
                log.info("Read the settings again")
            except Exception as error:
                log.error("%s (keeping the old settings)", explain_failure("reloading", error))

    def _publish(self) -> None:
        report = with_microphone(structs.replace(self._report, paused=self.paused), self.microphone)
        self._control.publish(report, with_worlds(self._worlds, self.found))

    def _configure(self, settings: Settings) -> None:
        old, self.travel.settings = self.settings, settings
        for world in filter(None, (self.world, self._worlds.next)):
            world.configure(settings)
        if settings.discovery != old.discovery:
            self._auto_travel.browse()
        if old.scripts.enabled and not settings.scripts.enabled and self.world.scripts.active:
            self.travel.reload()


def _raise_failure(failure: str | None) -> None:
    if failure and failure is not SUPERSEDED:
        raise WorldError(failure)
