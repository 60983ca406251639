"""The GPU chooses what to draw, and at what detail, and writes its own draw commands."""

import ctypes

from OpenGL import GL
from OpenGL.GL.ARB import indirect_parameters

from worldbridge.cache.types.mesh import MAX_LEVELS, VERTEX
from worldbridge.xr.render.gl.buffers import Buffer, vertex_array
from worldbridge.xr.render.gl.objects import delete
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import COMMAND_BYTES, RECORD_BYTES, Batch, Binding

_PRIMITIVES = {Batch.LINES: GL.GL_LINES, Batch.POINTS: GL.GL_POINTS}
_HEADER_BYTES = 64
"""Before the commands: how many there are in each batch, and the running total of entries."""


class Culling:
    def __init__(self, gpu_assets: GpuAssets, programs: tuple[int, int, int]) -> None:
        self._programs = programs
        bindings = (
            Binding.RECORDS,
            Binding.PLACES,
            Binding.COUNTS,
            Binding.COMMANDS,
            Binding.ENTRIES,
        )
        self._buffers = [Buffer(binding, zeroed=binding == Binding.COUNTS) for binding in bindings]
        self._records, self._places, self._counts, self._commands, self._entries = self._buffers
        self._vertices = vertex_array(
            gpu_assets.vertices.buffer,
            VERTEX,
            indices=gpu_assets.indices.buffer,
            entries=self._entries,
        )
        self._cells = 0

    def run(self, instances: int, meshes: int, views: int) -> None:
        """Counts the instances of each mesh, level and batch; lays them out; then lists them."""
        self._cells = meshes * MAX_LEVELS
        self._records.discard(instances * RECORD_BYTES)
        self._places.discard(instances * 8)
        self._counts.discard(len(Batch) * self._cells * 8)
        self._commands.discard(_HEADER_BYTES + len(Batch) * self._cells * COMMAND_BYTES)
        self._entries.discard(instances * views * 4)
        groups = -(-instances // 128)
        for program, count in zip(self._programs, (groups, len(Batch), groups), strict=True):
            GL.glUseProgram(program)
            GL.glDispatchCompute(count, 1, 1)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        GL.glBindVertexArray(self._vertices)
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self._commands.name)
        GL.glBindBuffer(indirect_parameters.GL_PARAMETER_BUFFER_ARB, self._commands.name)

    def draw(self, batch: Batch) -> None:
        start = ctypes.c_void_p(_HEADER_BYTES + batch * self._cells * COMMAND_BYTES)
        mode = _PRIMITIVES.get(batch, GL.GL_TRIANGLES)
        indirect_parameters.glMultiDrawElementsIndirectCountARB(
            mode, GL.GL_UNSIGNED_INT, start, 4 * batch, self._cells, 0
        )

    def finish(self) -> None:
        """Mesa would take a count from this buffer even for draws that bring their own."""
        GL.glBindBuffer(indirect_parameters.GL_PARAMETER_BUFFER_ARB, 0)

    def close(self) -> None:
        delete(GL.glDeleteVertexArrays, self._vertices)
        for buffer in self._buffers:
            buffer.close()
