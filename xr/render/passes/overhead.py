"""The world from straight above, for the map. It is drawn on change, one small step in a frame.

From above, a wall has no width. So after the colours, a thin slice of the world is drawn in black,
sheared so that its upright faces become lines. Three directions show every face that has a front.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.scene_sync.graph.frame import FrameState, Overhead
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.target import RenderedFrame, Target
from worldbridge.xr.render.gpu_scene import GpuScene
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.passes.panels import Panels
from worldbridge.xr.render.passes.solids import draw_solids

_SHEARS = [(math.cos(turn * math.tau / 3), math.sin(turn * math.tau / 3)) for turn in range(3)]
_SLICE_METRES, _LINE_PIXELS = 0.02, 3.5
_LEAST_LIGHT = 0.35
"""So that a world at night has a map too."""
_DOWNWARDS = maths.from_yaw_pitch(0.0, -math.pi / 2)


class OverheadPass:
    def __init__(
        self, programs: Programs, culling: Culling, uniforms: StreamBuffer, samples: int
    ) -> None:
        self._programs, self._culling, self._uniforms = programs, culling, uniforms
        self._samples = samples
        self._target: Target | None = None
        self._view: Overhead | None = None
        self._step = 0
        self._incomplete = False

    def advance(
        self, view: Overhead, gpu_scene: GpuScene, time: float, panels: Panels, *, uploading: bool
    ) -> None:
        """Takes the next step, if one is left. The last one hands the picture to the panels."""
        if view != self._view or (self._incomplete and not uploading):
            self._view, self._step, self._incomplete = view, 0, uploading
        if self._step > len(_SHEARS):
            return
        height, width = view.image.pixels.shape[:2]
        self._target = self._target or Target(width, height, self._samples)
        picture = RenderedFrame(self._target, 1, width, height)
        frames = _prepare(view, gpu_scene, time, self._uniforms)
        if self._step:
            _slice(frames[0], _SHEARS[self._step - 1], width, height)
        self._uniforms.fill(frames)
        self._culling.run(gpu_scene.instances.count, 1)
        picture.bind()
        if self._step:
            self._draw_walls(gpu_scene)
        else:
            self._draw_colours(gpu_scene)
        self._step += 1
        if self._step > len(_SHEARS):
            picture.resolve()
            panels.take_picture(view.image, picture)

    def close(self) -> None:
        if self._target:
            self._target.close()

    def _draw_colours(self, gpu_scene: GpuScene) -> None:
        GL.glClearColor(0.0, 0.0, 0.0, 0.0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        draw_solids(self._programs, self._culling, gpu_scene.instances.batches)
        GL.glDepthMask(False)
        GL.glEnable(GL.GL_BLEND)
        gpu_scene.transparent.draw(on_top=False)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)

    def _draw_walls(self, gpu_scene: GpuScene) -> None:
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFuncSeparate(GL.GL_ZERO, GL.GL_ZERO, GL.GL_ONE, GL.GL_ONE)
        draw_solids(self._programs, self._culling, gpu_scene.instances.batches)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_SRC1_COLOR)
        GL.glDisable(GL.GL_BLEND)


def _prepare(
    view: Overhead, gpu_scene: GpuScene, time: float, uniforms: StreamBuffer
) -> NDArray[np.void]:
    """Returns the uniforms of an orthographic view with no fog and no shadows."""
    height, width = view.image.pixels.shape[:2]
    eye = Eye(Pose(view.centre, _DOWNWARDS), (-1.0, 1.0, 1.0, -1.0))
    gpu_scene.prepare(FrameState(time), View((eye,), width, height, True), height, uniforms)
    frames = gpu_scene.uniforms()
    frame: Any = frames[0]
    clip, top = frame["clip_from_world"][0], view.top - view.centre[1]
    clip[0] = 2 / view.width, 0, 0, 0
    clip[1] = 0, 0, -2 / view.width * width / height, 0
    clip[2] = 0, 1 / view.depth, 0, 1 - top / view.depth
    clip[3] = 0, 0, 0, 1
    frame["planes"][:4] = clip[3] + (clip[0], -clip[0], clip[1], -clip[1])
    frame["eyes"][0, :3] = 0, 10 * view.width, 0
    frame["focal_pixels"], frame["cascades"] = width, 0
    frame["ambient"][:3] = np.maximum(frame["ambient"][:3], _LEAST_LIGHT)
    return frames


def _slice(frame: Any, shear: tuple[float, float], width: int, height: int) -> None:
    clip = frame["clip_from_world"][0]
    for row, pixels in enumerate((width, height)):
        clip[row, 1] = shear[row] * 2 * _LINE_PIXELS / pixels / _SLICE_METRES
    clip[2] = 0, 1 / _SLICE_METRES, 0, 0.5
