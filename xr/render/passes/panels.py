"""The interface's panels: flat cards and glyphs, over everything else, in one call for each."""

import ctypes

from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.base import maths
from worldbridge.scene_sync.graph.frame import PANEL_QUAD, AtlasImage, PanelBatch
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.gl.objects import delete, texture_2d
from worldbridge.xr.render.gl.staging import STEP_BYTES, StagingRing, bytes_of
from worldbridge.xr.render.resources.layout import Unit


class Panels:
    """The glyphs have a texture of their own, so that they never queue behind a world's uploads."""

    def __init__(self, program: int, staging: StagingRing) -> None:
        self._program, self._staging = program, staging
        self._quads = StreamBuffer()
        self._vertices = VertexArray(self._quads, PANEL_QUAD)
        self._image: AtlasImage | None = None
        self._texture = self._writes_sent = 0

    def draw(self, panels: tuple[PanelBatch, ...], camera: Camera) -> None:
        if not panels:
            return
        GL.glUseProgram(self._program)
        self._vertices.bind()
        # Each quad is one instance for each eye.
        GL.glVertexArrayBindingDivisor(self._vertices.name, 0, camera.eyes)
        for quads, pose, unit, glyphs in panels:
            self._send(glyphs)
            self._quads.fill(quads)
            GL.glUniform3f(0, *maths.subtract(pose.position, camera.centre))
            GL.glUniform3f(1, *maths.rotate(pose.rotation, (unit, 0.0, 0.0)))
            GL.glUniform3f(2, *maths.rotate(pose.rotation, (0.0, unit, 0.0)))
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(quads) * camera.eyes)

    def close(self) -> None:
        delete(GL.glDeleteTextures, self._texture)
        self._vertices.close()
        self._quads.close()

    def _send(self, image: AtlasImage) -> None:
        """Copies the rows that have been written since the last time."""
        height, width = image.pixels.shape
        if image is not self._image:
            delete(GL.glDeleteTextures, self._texture)
            self._image, self._writes_sent = image, 0
            self._texture = texture_2d(GL.GL_R8, width, height)
            GL.glClearTexImage(self._texture, 0, GL.GL_RED, GL.GL_UNSIGNED_BYTE, None)
            GL.glTextureParameteri(self._texture, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            GL.glBindTextureUnit(Unit.GLYPHS, self._texture)
        if not (written := image.written[self._writes_sent :]):
            return
        self._writes_sent += len(written)
        top, bottom = min(rows.start for rows in written), max(rows.stop for rows in written)
        with self._staging.as_pixel_source():
            for y in range(top, bottom, STEP_BYTES // width):
                rows = image.pixels[y : min(y + STEP_BYTES // width, bottom)]
                source = ctypes.c_void_p(self._staging.stage(bytes_of(rows)))
                raw.glTextureSubImage2D(
                    self._texture, 0, 0, y, width, len(rows), GL.GL_RED, GL.GL_UNSIGNED_BYTE, source
                )
