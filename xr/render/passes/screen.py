"""The passes that cover each eye's whole view: clearing, the sky, and the vignette and fade."""

from OpenGL import GL

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.gl.programs import Programs


class Screen:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._no_vertices = create(GL.glCreateVertexArrays)

    def clear(self, colour: Vec3 | None) -> None:
        """With no colour the background is transparent."""
        GL.glClearColor(*((0, 0, 0, 0) if colour is None else (*colour, 1)))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)

    def clear_depth(self) -> None:
        """Enough where the sky will cover all that nothing else does."""
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)

    def draw_sky(self, camera: Camera) -> None:
        self._cover(self._programs.sky, camera)

    def draw_backdrop(self, camera: Camera) -> None:
        """Blends the particles' volume over a background that has no sky to show it."""
        self._cover(self._programs.backdrop, camera)

    def draw_fade(self, state: FrameState, camera: Camera) -> None:
        if state.vignette or state.fade:
            self._cover(self._programs.fade_overlay, camera)

    def close(self) -> None:
        delete(GL.glDeleteVertexArrays, self._no_vertices)

    def _cover(self, program: int, camera: Camera) -> None:
        GL.glUseProgram(program)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, camera.eyes)
