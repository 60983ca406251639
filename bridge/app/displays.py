"""The headset and the mirror together: which of them paces the frames, and what each shows."""

import logging
import math
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import platformdirs

from worldbridge.app.application import App
from worldbridge.app.failures import explain_failure
from worldbridge.app.graphics import Graphics
from worldbridge.base.budget import NOTHING, Budget
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.control.messages import HeadsetState, Screenshot
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.system.terminal import one_line
from worldbridge.ui.interface import Interface
from worldbridge.xr.desktop.keyboard import read_clipboard
from worldbridge.xr.desktop.mirror import Mirror, Request
from worldbridge.xr.display import Display, FrameRequest
from worldbridge.xr.null_display import NullDisplay
from worldbridge.xr.offscreen import flat_view
from worldbridge.xr.render.gl.context import DisplayError
from worldbridge.xr.render.gl.target import RenderedFrame

if TYPE_CHECKING:
    from worldbridge.xr.headset.headset import Headset

log = logging.getLogger(__name__)

_NULL_DISPLAY_EYE = 516, 552
_LOGOUT_SECONDS = 1.0


class DisplayOptions(NamedTuple):
    headset: bool = True
    mirror: bool = False
    overlay: bool = False
    tabletop: bool = False


class Displays:
    def __init__(
        self, app: App, interface: Interface, options: DisplayOptions, *, daemon: bool
    ) -> None:
        self._app, self._interface, self._daemon = app, interface, daemon
        self._state = FrameState()
        self.graphics = graphics = Graphics(app.settings, self._end_without_x_server)
        self.mirror = Mirror(graphics.window(), app.settings.display) if options.mirror else None
        self.headset = _open_headset(graphics, options) if options.headset else None
        self.null_display: Display | None = None
        """Takes the frames that no other display wants."""
        self.closed_by_user = False
        """The user has closed the mirror, or quit from the runtime. That never ends a daemon."""
        self.frames = 0
        self.last_picture: RenderedFrame | None = None
        app.screenshot = self._screenshot

    @property
    def state(self) -> HeadsetState:
        return self.headset.state if self.headset else "absent"

    @property
    def expects_frames(self) -> bool:
        """A headset is attaching or idle, and may want frames at any moment."""
        return bool(self.headset and (self.headset.session or self.headset.undecided))

    def ensure_one(self) -> None:
        """Waits to learn whether there is a headset, and adds a null display if nothing shows."""
        self._poll()
        while self.headset and self.headset.undecided and not self._app.stopping:
            self._app.idle(briefly=True)
            self._poll()
        if not self.mirror and not (self.headset and self.headset.session):
            view = flat_view(Input().head, *_NULL_DISPLAY_EYE, math.radians(100), stereo=True)
            self.null_display = NullDisplay(view)

    def wait_for_frame(self) -> tuple[Display, FrameRequest] | None:
        """Begins a frame on the first display that wants one."""
        self._poll()
        if self.state == "running":
            # Not within a frame: after one that took seconds, Monado holds the next ones back.
            self.graphics.renderer()
            self._app.world.warm_up()
        for display in (self.headset, self.mirror, self.null_display):
            if display and (frame := display.begin()):
                if self.mirror and display is not self.mirror:
                    frame = frame._replace(input=self.mirror.keyboard.add_to(frame.input))
                return display, frame
        return None

    def draw(
        self, display: Display, frame: FrameRequest, state: FrameState, budget: Budget
    ) -> RenderedFrame | None:
        """Draws from where the eyes are now. Returns None if the display cannot show a picture."""
        self._state, self.last_picture = state, None
        if view := display.view():
            renderer = self.graphics.renderer()
            scaled = frame.period > 0 and not renderer.in_software
            with renderer.timer:
                self.last_picture = renderer.draw(self._layers(), view, budget, scaled=scaled)
            if scaled:
                renderer.scale.follow(renderer.timer.seconds, frame.period)
            self.frames += 1
        return self.last_picture

    def present(
        self,
        display: Display,
        state: FrameState,
        picture: RenderedFrame | None,
        head: Pose,
        seconds: float,
    ) -> None:
        """Ends the frame, and shows a headset's picture in the mirror too."""
        display.end(picture, state)
        mirror = self.mirror
        if picture and mirror and display is not mirror and mirror.visible:
            if mirror.mode == "spectator":
                view = mirror.spectator_view(head, seconds)
                picture = self.graphics.renderer().draw(self._layers(), view, NOTHING, scaled=True)
            mirror.show_copy(picture)

    def enter_world(self) -> None:
        self.graphics.keep_only(self._interface.canvas.layer.scene)
        if self.mirror:
            self.mirror.keyboard.level()

    def close(self) -> None:
        # In the other order, the runtime crashes on a context that has gone.
        if self.headset:
            self.headset.close()
        self.graphics.close()

    def _layers(self) -> tuple[Layer, ...]:
        return Layer(self._app.world.scene, self._state), self._interface.canvas.layer

    def _poll(self) -> None:
        app = self._app
        settings = self.graphics.settings = app.settings
        self._interface.menu.keyboard.clipboard = (
            read_clipboard if self.graphics.has_window else None
        )
        if self.mirror:
            self.mirror.settings, self._interface.aspect = settings.display, self.mirror.aspect
            self.mirror.keyboard.typing = self._interface.is_typing
            title = " – ".join(filter(None, (app.world.name, app.progress, "Worldbridge")))
            for request in self.mirror.poll(one_line(title)[-200:]):
                self._handle_key(request)
        if self.headset:
            self.headset.poll(settings.display, settings.render.scale)
            self.closed_by_user |= self.headset.dismissed and not self._daemon

    def _handle_key(self, request: Request) -> None:
        match request:
            case "help":
                self._interface.toggle_help()
            case "timings":
                self._interface.toggle_timings()
            case "close":
                self.closed_by_user |= not self._daemon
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

    def _screenshot(self, asked: Screenshot) -> None:
        self.graphics.screenshot(
            self._app.world, self._state, Path(asked.path), asked.size, stereo=asked.stereo
        )

    def _end_without_x_server(self) -> NoReturn:
        """At log-out the order to stop comes at about the same time, and then it is no failure."""
        deadline = time.monotonic() + _LOGOUT_SECONDS
        while not self._app.stopping and time.monotonic() < deadline:
            time.sleep(0.02)
        if failed := not self._app.stopping:
            log.error("the X server has gone, and Worldbridge cannot draw without it")
        try:
            self._app.close()
        finally:
            os._exit(int(failed))


def _open_headset(graphics: Graphics, options: DisplayOptions) -> "Headset | None":
    try:
        from worldbridge.xr.headset.headset import Headset
    except (ImportError, OSError, NotImplementedError) as error:
        if not options.mirror:
            raise DisplayError(f"cannot load OpenXR: {error}") from None
        log.warning("cannot load OpenXR, so there will be no headset: %s", error)
        return None
    return Headset(graphics.context, overlay=options.overlay, see_through=options.tabletop)
