"""The frame loop: wait, read input, advance the world, locate the views, draw."""

import logging
import math
import os
import time
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn, Self

import platformdirs

from worldbridge.app import memory
from worldbridge.app.application import App
from worldbridge.app.failures import explain_failure
from worldbridge.app.graphics import Graphics
from worldbridge.app.timings import Haste, Leeway, Timings
from worldbridge.base.input import Input
from worldbridge.base.view import View
from worldbridge.control.messages import Screenshot
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.system.terminal import one_line
from worldbridge.ui.interface import Interface
from worldbridge.xr.desktop.mirror import Mirror, Request
from worldbridge.xr.display import Display, Frame
from worldbridge.xr.null_display import NullDisplay
from worldbridge.xr.offscreen import flat_view
from worldbridge.xr.render.gl.context import DisplayError
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.render.renderer import Renderer

if TYPE_CHECKING:
    from worldbridge.xr.headset.headset import Headset

log = logging.getLogger(__name__)

_LONGEST_STEP = 0.25
_NULL_DISPLAY_EYE = 516, 552
_LOGOUT_SECONDS = 1.0


class Displays(NamedTuple):
    """Which to use, and how."""

    headset: bool = True
    mirror: bool = False
    overlay: bool = False
    tabletop: bool = False


class Loop:
    """The headset paces it if there is one; else the mirror; else it rests."""

    def __init__(self, app: App, wanted: Displays, *, daemon: bool) -> None:
        self._app, self._daemon = app, daemon
        self.graphics = Graphics(app.settings, self._end_without_server)
        self.timings = Timings()
        self._haste, self._leeway = Haste(), Leeway()
        self.frames = 0
        self.last_picture: RenderedFrame | None = None
        self.null_display: Display | None = None
        """Takes the frames that no other display wants."""
        self._interface = Interface(app, tabletop=wanted.tabletop)
        self._world = app.world
        self._warmed = False
        self._shown = FrameState()
        self._finished = False
        self.mirror = (
            Mirror(self.graphics.window(), app.settings.display) if wanted.mirror else None
        )
        self.headset = _headset(self.graphics, wanted) if wanted.headset else None
        app.screenshot = self._screenshot

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # In the other order, the runtime crashes on a context that has gone.
        if self.headset:
            self.headset.close()
        self.graphics.close()

    def run(self, frames: int | None = None) -> None:
        """Until it is stopped, or has shown so many frames of a world that has arrived."""
        self._poll()
        # Frames that are counted are the headset's, if there is one.
        while frames and self.headset and self.headset.undecided and not self._app.stopping:
            self.turn()
        if frames is not None and not self.mirror and not (self.headset and self.headset.session):
            self.null_display = NullDisplay(
                flat_view(Input().head, *_NULL_DISPLAY_EYE, math.radians(100), stereo=True)
            )
        counted = 0
        while not (self._app.stopping or self._finished) and (frames is None or counted < frames):
            counted += self.turn() and self._app.world.arrived

    def turn(self) -> bool:
        """Makes one frame if any display wants it, and says whether it drew."""
        self._poll()
        picture = None
        for display in (self.headset, self.mirror, self.null_display):
            if display and (frame := display.begin()):
                picture = self.last_picture = self._make(display, frame)
                break
        else:
            if self.headset and (self.headset.session or self.headset.undecided):
                self._app.wait(0.05)  # its next state is about to come
                self._app.advance(0.0, Input())
            else:
                self._app.rest()
            self._notice_new_world()
        state = self.headset.state if self.headset else "absent"
        self._app.publish(headset=state, frames=self.frames, timings=self.timings.usual)
        return picture is not None

    def _poll(self) -> None:
        settings = self.graphics.settings = self._app.settings
        if self.mirror:
            self.mirror.settings, self._interface.aspect = settings.display, self.mirror.aspect
            title = " – ".join(
                filter(None, (self._app.world.name, self._app.progress, "Worldbridge"))
            )
            for request in self.mirror.poll(one_line(title)[-200:]):
                self._grant(request)
        if self.headset:
            self.headset.poll(settings.display, settings.render.scale)
            self._finished |= self.headset.dismissed and not self._daemon

    def _make(self, display: Display, frame: Frame) -> RenderedFrame | None:
        renderer, timings = self.graphics.renderer(), self.timings
        if not self._warmed:
            self._warmed = True
            self._world.simulation.warm_up()
        seconds = min(max(frame.seconds, 0.0), _LONGEST_STEP)
        timings.lap("wait")
        input = self._interface.before(seconds, frame.input)
        shown = self._shown = self._app.advance(seconds, input)
        self._notice_new_world()
        self._interface.after(shown, frame.input, timings.usual)
        timings.lap("world")
        picture = None
        if view := display.view():
            picture = self._draw(renderer, view, frame, seconds)
        timings.lap("draw")
        display.end(picture, shown)
        if picture and self.mirror and display is not self.mirror and self.mirror.visible:
            if self.mirror.mode == "spectator":
                view = self.mirror.spectator_view(frame.input.head, seconds)
                picture = renderer.draw(self._world.scene, view, shown, patience=0, scaled=True)
            self.mirror.reflect(picture)
        timings.lap("present")
        timings.note("gpu", renderer.timer.seconds)
        return picture

    def _draw(self, renderer: Renderer, view: View, frame: Frame, seconds: float) -> RenderedFrame:
        streamer, began = self._world.streamer, time.perf_counter()
        stepping = self.timings.latest["world"]
        # Taking assets in and sending them to the GPU take turns.
        patience = self._haste.after(seconds) * (not streamer.worked)
        scaled = frame.period > 0 and not renderer.in_software
        with renderer.timer:
            picture = renderer.draw(
                self._world.scene,
                view,
                self._shown,
                patience=patience,
                leeway=self._leeway.after(stepping),
                scaled=scaled,
            )
        if scaled:
            renderer.scale.follow(renderer.timer.seconds, frame.period)
        if renderer.pending:
            streamer.give_way()
        drawing = time.perf_counter() - began - renderer.sending_seconds
        self._leeway.note(stepping - streamer.seconds_spent * 1000, drawing * 1000)
        streamer.leeway = self._leeway.after()
        self.frames += 1
        return picture

    def _notice_new_world(self) -> None:
        if self._app.world is not self._world:
            left = weakref.ref(self._world.scene) if self._world.request else None
            self._world, self._warmed = self._app.world, False
            self.graphics.release_scene()
            self._interface.enter_world()
            if left:  # the view is dark, so this is the frame to spend
                memory.sweep(thoroughly=left() is not None)
            if self.mirror:
                self.mirror.keyboard.level()

    def _grant(self, request: Request) -> None:
        match request:
            case "help":
                self._interface.toggle_help()
            case "timings":
                self._interface.toggle_timings()
            case "close":
                self._finished |= not self._daemon
            case "screenshot":
                folder = platformdirs.user_pictures_path()
                name = time.strftime("worldbridge-%Y%m%d-%H%M%S.png")
                try:
                    path = (folder if folder.is_dir() else Path.cwd()) / name
                    self._screenshot(Screenshot(str(path)))
                    news = f"Saved {path}"
                except Exception as error:
                    news = explain_failure("the screenshot", error)
                log.info("%s", news)
                self._interface.tell(news)

    def _end_without_server(self) -> NoReturn:
        """At log-out the order to stop comes at about the same time, and then it is no failure."""
        deadline = time.monotonic() + _LOGOUT_SECONDS
        while not self._app.stopping and time.monotonic() < deadline:
            time.sleep(0.02)
        if failed := not self._app.stopping:
            log.error("the X server has gone, and Worldbridge cannot draw without it")
        try:
            self._app.__exit__()
        finally:
            os._exit(int(failed))

    def _screenshot(self, asked: Screenshot) -> None:
        self.graphics.screenshot(
            self._app.world, self._shown, Path(asked.path), asked.size, stereo=asked.stereo
        )


def _headset(graphics: Graphics, wanted: Displays) -> "Headset | None":
    try:
        from worldbridge.xr.headset.headset import Headset
    except (ImportError, OSError, NotImplementedError) as error:
        if not wanted.mirror:
            raise DisplayError(f"cannot load OpenXR: {error}") from None
        log.warning("cannot load OpenXR, so there will be no headset: %s", error)
        return None
    return Headset(graphics.context, overlay=wanted.overlay, see_through=wanted.tabletop)
