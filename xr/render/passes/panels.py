"""The interface's panels: cards, glyphs and pictures, over all else, in one call for each."""

import ctypes

from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.base import maths
from worldbridge.scene_sync.graph.frame import PANEL_QUAD, AtlasImage, PanelBatch
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.gl.objects import delete, texture_2d
from worldbridge.xr.render.gl.staging import STEP_BYTES, StagingRing, bytes_of
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.render.resources.layout import Unit


class Panels:
    def __init__(self, program: int, staging: StagingRing) -> None:
        self._program = program
        self._quads = StreamBuffer()
        self._vertices = VertexArray(self._quads, PANEL_QUAD)
        self._glyphs = _AtlasTexture(Unit.GLYPHS, GL.GL_R8, GL.GL_RED, staging)
        self._pictures = _AtlasTexture(Unit.PICTURES, GL.GL_SRGB8_ALPHA8, GL.GL_RGBA, staging)

    def draw(self, panels: tuple[PanelBatch, ...], camera: Camera) -> None:
        if not panels:
            return
        GL.glUseProgram(self._program)
        self._vertices.bind()
        # Each quad is one instance for each eye.
        GL.glVertexArrayBindingDivisor(self._vertices.name, 0, camera.eyes)
        for quads, pose, unit, glyphs, pictures, _ in panels:
            self._glyphs.send(glyphs)
            if pictures:
                self._pictures.send(pictures)
            self._quads.fill(quads)
            GL.glUniform3f(0, *maths.subtract(pose.position, camera.centre))
            GL.glUniform3f(1, *maths.rotate(pose.rotation, (unit, 0.0, 0.0)))
            GL.glUniform3f(2, *maths.rotate(pose.rotation, (0.0, unit, 0.0)))
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(quads) * camera.eyes)

    def take_picture(self, image: AtlasImage, picture: RenderedFrame) -> None:
        """Has the image show what was drawn, bottom row first. Nothing is read back."""
        self._pictures.send(image)
        self._pictures.copy(picture)

    def close(self) -> None:
        self._glyphs.close()
        self._pictures.close()
        self._vertices.close()
        self._quads.close()


class _AtlasTexture:
    """Follows an atlas. It does not queue behind a world's uploads."""

    def __init__(self, unit: Unit, stored: int, layout: int, staging: StagingRing) -> None:
        self._unit, self._stored, self._layout, self._staging = unit, stored, layout, staging
        self._image: AtlasImage | None = None
        self._texture, self._writes_sent = texture_2d(stored, 1, 1), 0
        GL.glBindTextureUnit(unit, self._texture)  # drivers complain of a sampler with no texture

    def send(self, image: AtlasImage) -> None:
        """Copies the rows that have been written since the last time."""
        height, width = image.pixels.shape[:2]
        texture, layout, byte = self._texture, self._layout, GL.GL_UNSIGNED_BYTE
        if image is not self._image:
            self.close()
            self._image, self._writes_sent = image, 0
            texture = self._texture = texture_2d(self._stored, width, height)
            GL.glClearTexImage(texture, 0, layout, byte, None)
            GL.glTextureParameteri(texture, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            GL.glBindTextureUnit(self._unit, texture)
        if not (written := image.written[self._writes_sent :]):
            return
        self._writes_sent += len(written)
        top, bottom = min(rows.start for rows in written), max(rows.stop for rows in written)
        step = STEP_BYTES // image.pixels[0].nbytes
        with self._staging.as_pixel_source():
            for y in range(top, bottom, step):
                rows = image.pixels[y : min(y + step, bottom)]
                source = ctypes.c_void_p(self._staging.stage(bytes_of(rows)))
                raw.glTextureSubImage2D(texture, 0, 0, y, width, len(rows), layout, byte, source)

    def copy(self, picture: RenderedFrame) -> None:
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, picture.target.resolved)
        GL.glCopyTextureSubImage2D(self._texture, 0, 0, 0, *picture.box)

    def close(self) -> None:
        delete(GL.glDeleteTextures, self._texture)
