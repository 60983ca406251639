"""A display that stands for a visitor in a headset, who turns their head and walks."""

import math
import time

from OpenGL import GL

from frames.layouts import FOV_DEGREES
from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.xr.display import FrameRequest
from worldbridge.xr.offscreen import flat_view

_PERIOD = 1 / 90


class Wearer:
    """It takes at most 90 frames a second."""

    def __init__(self, eye):
        self._eye, self._began = eye, time.monotonic()
        self.yaw = self.pitch = self.forward = 0.0
        self.has_deadline = True
        """Whether it tells the renderer its period, so that quality may step down."""
        self.cpu_ms = self.frame_ms = 0.0
        """The frame thread's CPU time up to the wait for the GPU; the wall time, with that wait."""
        self._worked = time.thread_time()

    def begin(self):
        time.sleep(max(self._began + _PERIOD - time.monotonic(), 0))
        before, self._began = self._began, time.monotonic()
        self._head = Pose(Input().head.position, maths.from_yaw_pitch(self.yaw, self.pitch))
        input = Input(self._head, move=(0.0, 0.0, self.forward))
        return FrameRequest(self._began - before, input, _PERIOD * self.has_deadline, watched=True)

    def view(self):
        return flat_view(self._head, *self._eye, math.radians(FOV_DEGREES), stereo=True)

    def end(self, picture, state):
        self.cpu_ms = 1000 * (time.thread_time() - self._worked)
        GL.glFinish()
        self.frame_ms, self._worked = 1000 * (time.monotonic() - self._began), time.thread_time()
