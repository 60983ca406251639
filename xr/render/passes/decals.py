"""The one batch of decals."""

from OpenGL import GL

from worldbridge.base import maths
from worldbridge.scene_sync.graph.frame import DECAL_VERTEX, DecalBatch
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import Stream, vertex_array
from worldbridge.xr.render.gl.objects import delete
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE
from worldbridge.xr.render.resources.texture_slots import TextureSlot


class Decals:
    def __init__(self, gpu_assets: GpuAssets) -> None:
        self._atlas = TextureSlot(gpu_assets)
        self._buffer = Stream()
        self._vertices = vertex_array(self._buffer, DECAL_VERTEX)
        self._sent: DecalBatch | None = None

    def draw(self, program: int, batch: DecalBatch | None, camera: Camera, eyes: int) -> None:
        if (
            batch is None
            or not len(batch.vertices)
            or (atlas := self._atlas.handle(batch.atlas)) == NONE
        ):
            return
        if batch is not self._sent:
            self._buffer.fill(batch.vertices)
            self._sent = batch
        GL.glUseProgram(program)
        GL.glUniform3f(0, *maths.subtract(batch.origin, camera.centre))
        GL.glUniform1ui(1, atlas)
        GL.glBindVertexArray(self._vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, len(batch.vertices), eyes)

    def close(self) -> None:
        delete(GL.glDeleteVertexArrays, self._vertices)
        self._buffer.close()
