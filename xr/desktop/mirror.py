"""The desktop window: a copy of what the headset shows or, without one, a display of its own."""

import math
import time
from typing import Any, Literal

from OpenGL import GL

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.desktop.keyboard import Keyboard
from worldbridge.xr.desktop.window import WindowContext, glfw
from worldbridge.xr.display import FrameRequest
from worldbridge.xr.offscreen import flat_view
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.settings import DisplaySettings

Request = Literal["help", "timings", "screenshot", "close"]
_REQUESTS: dict[int, Request] = {
    glfw.KEY_F1: "help",
    glfw.KEY_F3: "timings",
    glfw.KEY_F12: "screenshot",
}
_MODES = ("left", "right", "both", "spectator")
_SPECTATOR_LAG = 0.25
_USUAL_HERTZ = 60


class Mirror:
    def __init__(self, context: WindowContext, settings: DisplaySettings) -> None:
        self._window, self.settings = context.window, settings
        self.mode: str = settings.eyes
        self.keyboard = Keyboard(self._window)
        self._head = self._spectator = Pose()
        self._windowed = (0, 0, *settings.window)
        self._interval: int | None = None
        self._title = ""
        self._began = time.monotonic()
        video = (monitor := glfw.get_primary_monitor()) and glfw.get_video_mode(monitor)
        self._period = 1 / ((video and video.refresh_rate) or _USUAL_HERTZ)
        glfw.show_window(self._window)

    @property
    def visible(self) -> bool:
        shown = glfw.get_window_attrib(self._window, glfw.VISIBLE)
        return bool(
            shown and not glfw.get_window_attrib(self._window, glfw.ICONIFIED) and all(self._size)
        )

    @property
    def aspect(self) -> float:
        """The width of one picture over its height."""
        width, height = self._size
        return max(width, 1) / max(height, 1) / (2 if self.mode == "both" else 1)

    @property
    def _size(self) -> tuple[int, int]:
        width, height = glfw.get_framebuffer_size(self._window)
        return width, height

    def poll(self, title: str) -> list[Request]:
        """Handles the window's own keys, and returns what it asks of the program."""
        if title != self._title:
            self._title = title
            glfw.set_window_title(self._window, title)
        glfw.poll_events()
        own = self.keyboard.pressed & {*_REQUESTS, glfw.KEY_V, glfw.KEY_F11}
        self.keyboard.pressed -= own
        if glfw.KEY_V in own and not self.keyboard.typing:
            self.mode = _MODES[(_MODES.index(self.mode) + 1) % len(_MODES)]
        if glfw.KEY_F11 in own:
            self._toggle_fullscreen()
        requests = [_REQUESTS[key] for key in own if key in _REQUESTS]
        if glfw.window_should_close(self._window):
            glfw.set_window_should_close(self._window, False)
            glfw.hide_window(self._window)
            requests.append("close")
        return requests

    def begin(self) -> FrameRequest | None:
        if not self.visible:
            return None
        # Not every desktop waits for the monitor when buffers are swapped.
        time.sleep(max(self._began + 0.9 * self._period - time.monotonic(), 0))
        before, self._began = self._began, time.monotonic()
        input = self.keyboard.read(self.settings, 2 if self.mode == "both" else 1)
        self._head = input.head
        return FrameRequest(self._began - before, input, self._period, watched=True)

    def view(self) -> View:
        return self._view_from(self._head, stereo=self.mode == "both")

    def end(self, picture: RenderedFrame | None, state: FrameState) -> None:
        self.keyboard.world_owns_drag = state.owns_drag
        if picture:
            # Wayland never tears, and would keep a covered window waiting until it is seen again.
            self._show(picture, interval=int(glfw.get_platform() != glfw.PLATFORM_WAYLAND))

    def spectator_view(self, head: Pose, seconds: float) -> View:
        """A level camera that trails the wearer's head, which is easier to watch."""
        follow = 1 - math.exp(-seconds / _SPECTATOR_LAG)
        eased = maths.slerp(self._spectator.rotation, head.rotation, follow)
        position = maths.mix(self._spectator.position, head.position, follow)
        self._spectator = Pose(position, maths.from_yaw_pitch(*maths.yaw_pitch(eased)))
        return self._view_from(self._spectator, stereo=False)

    def show_copy(self, picture: RenderedFrame) -> None:
        """Shows the headset's frame. Waiting for the monitor would slow the headset."""
        self._show(picture, interval=0)

    def _view_from(self, head: Pose, *, stereo: bool) -> View:
        width, height = self._size
        fov = math.radians(self.settings.fov_degrees)
        return flat_view(head, max(width // (1 + stereo), 1), max(height, 1), fov, stereo=stereo)

    def _show(self, picture: RenderedFrame, interval: int) -> None:
        if interval != self._interval:
            self._interval = interval
            glfw.swap_interval(interval)
        width, height = self._size
        eyes = (
            range(picture.eyes)
            if self.mode == "both"
            else [(picture.eyes - 1) * (self.mode == "right")]
        )
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
        for place, eye in enumerate(eyes):
            left, right = place * width // len(eyes), (place + 1) * width // len(eyes)
            # The middle of the eye's picture fills its share of the window.
            zoom = max((right - left) / picture.eye_width, height / picture.height, 1e-6)
            x, y = (
                round((picture.eye_width - (right - left) / zoom) / 2),
                round((picture.height - height / zoom) / 2),
            )
            source = (
                eye * picture.eye_width + x,
                y,
                (eye + 1) * picture.eye_width - x,
                picture.height - y,
            )
            picture.copy_to(0, source, (left, 0, right, height))
        glfw.swap_buffers(self._window)

    def _toggle_fullscreen(self) -> None:
        if glfw.get_window_monitor(self._window):
            no_monitor: Any = None
            glfw.set_window_monitor(self._window, no_monitor, *self._windowed, glfw.DONT_CARE)
        elif monitor := glfw.get_primary_monitor():
            self._windowed = (
                *glfw.get_window_pos(self._window),
                *glfw.get_window_size(self._window),
            )
            video = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self._window, monitor, 0, 0, *video.size, video.refresh_rate)
