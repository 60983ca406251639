"""The headset and the mirror together: which of them paces the frames, and what each shows."""

import logging
import math
import time
from pathlib import Path

import platformdirs

from worldbridge.app.application import App
from worldbridge.app.devices import Devices
from worldbridge.app.failures import explain_failure
from worldbridge.base.budget import NOTHING, Budget
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.control.messages import Screenshot
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.ui.interface import Interface
from worldbridge.xr.desktop.keyboard import read_clipboard
from worldbridge.xr.desktop.mirror import Request
from worldbridge.xr.display import Display, FrameRequest
from worldbridge.xr.null_display import NullDisplay
from worldbridge.xr.offscreen import flat_view
from worldbridge.xr.render.gl.target import RenderedFrame

log = logging.getLogger(__name__)

_NULL_DISPLAY_EYE = 516, 552


class Displays:
    def __init__(self, app: App, interface: Interface, devices: Devices) -> None:
        self._app, self._interface, self._devices = app, interface, devices
        self._state = FrameState()
        self.graphics, self.mirror, self.headset = devices.graphics, devices.mirror, devices.headset
        self.null_display: Display | None = None
        """Takes the frames that no other display wants."""
        self.frames = 0
        self.last_picture: RenderedFrame | None = None
        app.screenshot = self._screenshot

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
        if self._devices.state == "running":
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

    def _layers(self) -> tuple[Layer, ...]:
        return Layer(self._app.world.scene, self._state), self._interface.canvas.layer

    def _poll(self) -> None:
        app, interface = self._app, self._interface
        interface.menu.keyboard.clipboard = read_clipboard if self.graphics.has_window else None
        if self.mirror:
            interface.aspect, self.mirror.keyboard.typing = self.mirror.aspect, interface.is_typing
        title = (app.world.name, app.progress) if self.mirror else ()
        for request in self._devices.poll(app.settings, *title):
            self._handle_key(request)

    def _handle_key(self, request: Request) -> None:
        match request:
            case "help":
                self._interface.toggle_help()
            case "timings":
                self._interface.toggle_timings()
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
