"""Draws a scene's decals, in one call."""

from OpenGL import GL

from worldbridge.base import maths
from worldbridge.scene_sync.graph.frame import DECAL_VERTEX, DecalBatch
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE
from worldbridge.xr.render.resources.texture_slots import TextureSlot


class Decals:
    def __init__(self, gpu_assets: GpuAssets, program: int) -> None:
        self._program = program
        self._atlas = TextureSlot(gpu_assets)
        self._buffer = StreamBuffer()
        self._vertices = VertexArray(self._buffer, DECAL_VERTEX)
        self._sent: DecalBatch | None = None

    def draw(self, batch: DecalBatch | None, camera: Camera) -> None:
        if (
            batch is None
            or not len(batch.vertices)
            or (atlas := self._atlas.handle(batch.atlas)) == NONE
        ):
            return
        if batch is not self._sent:
            self._buffer.fill(batch.vertices)
            self._sent = batch
        GL.glUseProgram(self._program)
        GL.glUniform3f(0, *maths.subtract(batch.origin, camera.centre))
        GL.glUniform1ui(1, atlas)
        self._vertices.bind()
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, len(batch.vertices), camera.eyes)

    def close(self) -> None:
        self._atlas.handle(None)
        self._vertices.close()
        self._buffer.close()
