"""The GPU chooses what to draw, and at what detail, and writes its own draw commands.

Four compute shaders run in turn. `cull` tests each instance against each view, and counts those
that pass by cell: a batch, a level of detail and a mesh. `command` writes a draw command for each
cell that is not empty. `place` lists each instance under its command. `order` sorts the depth
pass. The buffers hold only the results for one scene, so all layers share them.
"""

import ctypes

from OpenGL import GL
from OpenGL.GL.ARB import indirect_parameters

from worldbridge.cache.types.mesh import MAX_LEVELS, VERTEX
from worldbridge.xr.render.gl.buffers import Buffer, VertexArray
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import COMMAND_BYTES, RECORD_BYTES, Batch, Binding

_PRIMITIVES = {Batch.LINES: GL.GL_LINES, Batch.POINTS: GL.GL_POINTS}
_HEADER_BYTES = 64
"""Before the commands: how many there are in each batch, and the running total of entries."""


class Culling:
    def __init__(self, gpu_assets: GpuAssets, programs: list[int]) -> None:
        self._meshes, self._programs = gpu_assets.meshes, programs
        bindings = (
            Binding.RECORDS,
            Binding.PLACES,
            Binding.COUNTS,
            Binding.COMMANDS,
            Binding.ENTRIES,
        )
        self._buffers = [Buffer(binding, zeroed=binding == Binding.COUNTS) for binding in bindings]
        self._records, self._places, self._counts, self._commands, self._entries = self._buffers
        self._vertices = VertexArray(
            gpu_assets.vertices.buffer,
            VERTEX,
            indices=gpu_assets.indices.buffer,
            entries=self._entries,
        )
        self._cells = 0
        self.instances = 0
        """How many the last run looked at."""

    def run(self, instances: int, eyes: int, cascades: int = 0) -> None:
        """Culls the bound scene's instances for the eyes, their depth pass and the cascades."""
        self.instances, self._cells = instances, self._meshes.top * MAX_LEVELS
        if not instances:
            return
        self._records.discard(instances * RECORD_BYTES)
        self._places.discard(instances * 12)
        self._counts.discard(len(Batch) * self._cells * 8)
        self._commands.discard(_HEADER_BYTES + len(Batch) * self._cells * COMMAND_BYTES)
        self._entries.discard(instances * (2 * eyes + cascades) * 4)
        groups = -(-instances // 128)
        for program, count in zip(self._programs, (groups, len(Batch), groups, 1), strict=True):
            GL.glUseProgram(program)
            GL.glDispatchCompute(count, 1, 1)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        self.bind()

    def bind(self) -> None:
        """Prepares to draw what the last run chose. It lasts until `finish`."""
        if not self.instances:
            return
        self._vertices.bind()
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self._commands.name)
        GL.glBindBuffer(indirect_parameters.GL_PARAMETER_BUFFER_ARB, self._commands.name)

    def draw(self, batch: Batch) -> None:
        start = ctypes.c_void_p(_HEADER_BYTES + batch * self._cells * COMMAND_BYTES)
        mode = _PRIMITIVES.get(batch, GL.GL_TRIANGLES)
        indirect_parameters.glMultiDrawElementsIndirectCountARB(
            mode, GL.GL_UNSIGNED_INT, start, 4 * batch, self._cells, 0
        )

    def finish(self) -> None:
        """Unbinds the counts, which Mesa would use even for draws that bring their own."""
        GL.glBindBuffer(indirect_parameters.GL_PARAMETER_BUFFER_ARB, 0)

    def shrink(self) -> None:
        """Frees the room that a large scene needed. The next run takes what it needs again."""
        for buffer in self._buffers:
            buffer.shrink(0)

    def close(self) -> None:
        self._vertices.close()
        for buffer in self._buffers:
            buffer.close()
