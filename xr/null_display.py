"""A display that nobody watches, for trial runs and benchmarks."""

import time

from OpenGL import GL

from worldbridge.base.input import Input
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.display import FrameRequest
from worldbridge.xr.render.gl.target import RenderedFrame


class NullDisplay:
    """It takes frames as fast as the GPU finishes them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._began = time.monotonic()

    def begin(self) -> FrameRequest:
        before, self._began = self._began, time.monotonic()
        return FrameRequest(self._began - before, Input(), 0.0)

    def view(self) -> View:
        return self._view

    def end(self, picture: RenderedFrame | None, state: FrameState) -> None:
        GL.glFinish()
