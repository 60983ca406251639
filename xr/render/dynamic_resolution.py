"""Times the GPU without waiting for it, and lowers the quality before a frame is lost."""

import ctypes
from collections import deque

from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_3_3 as raw

from worldbridge.xr.render.gl.objects import create, delete

_HIGH_LOAD, _TARGET_LOAD, _LOW_LOAD = 0.88, 0.75, 0.65
"""Fractions of the frame period."""
_LIGHT_LOAD, _HOPELESS_LOAD = 0.5, 1.2
"""Under the first there is room to do without foveation. Over the second it is not enough."""
_CALM_FRAMES = 45
_STEP = 0.025


class GpuTimer:
    def __init__(self) -> None:
        self._idle = [create(GL.glCreateQueries, GL.GL_TIME_ELAPSED) for _ in range(4)]
        self._running: deque[int] = deque()
        self.seconds = 0.0
        """The GPU's time for the latest frame that it has finished."""

    def __enter__(self) -> None:
        if not self._idle:
            # The oldest query is four frames behind, so reading it does not wait.
            nanoseconds = ctypes.c_uint64()
            self._idle.append(self._running.popleft())
            raw.glGetQueryObjectui64v(self._idle[-1], GL.GL_QUERY_RESULT, ctypes.byref(nanoseconds))
            self.seconds = nanoseconds.value / 1e9
        self._running.append(self._idle.pop())
        GL.glBeginQuery(GL.GL_TIME_ELAPSED, self._running[-1])

    def __exit__(self, *_: object) -> None:
        GL.glEndQuery(GL.GL_TIME_ELAPSED)

    def close(self) -> None:
        delete(GL.glDeleteQueries, *self._idle, *self._running)


class RenderScale:
    """The factor on the picture's width and height. It falls at once, and climbs slowly.

    Where foveation is allowed, that comes first and goes last, since it shows less.
    """

    def __init__(self, lowest: float, *, may_foveate: bool = False) -> None:
        self.value, self._lowest = 1.0, lowest
        self.foveated, self._may_foveate = False, may_foveate
        self._calm = self._settling = 0

    def follow(self, gpu_seconds: float, period: float) -> None:
        load = gpu_seconds / period
        self._calm = self._calm + 1 if load < _LOW_LOAD else 0
        if self._settling:
            self._settling -= 1  # the timer still reports frames of the old size
        elif load > _HIGH_LOAD:
            self._step_down(load)
            self._settling = 5
        elif self._calm >= _CALM_FRAMES:
            self.foveated &= self.value < 1 or load > _LIGHT_LOAD
            self.value, self._calm = min(self.value + _STEP, 1.0), 0

    def _step_down(self, load: float) -> None:
        if self.foveated or not self._may_foveate or load > _HOPELESS_LOAD:
            self.value = max(self.value * max((_TARGET_LOAD / load) ** 0.5, 0.8), self._lowest)
        self.foveated = self._may_foveate
