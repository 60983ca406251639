"""A storage buffer that kernels write in place, for rows too many to copy through the driver."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.xr.render.gl.context import DisplayError
from worldbridge.xr.render.gl.objects import create, delete, wait_for

_SEGMENTS = 3
# Asking to read gets cached memory, which is quick to write in any order.
_ACCESS = (
    GL.GL_MAP_READ_BIT | GL.GL_MAP_WRITE_BIT | GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_COHERENT_BIT
)


class MappedRing:
    """The CPU fills one segment while the GPU may still be reading the others."""

    def __init__(self, binding: int, rows: int, floats: int) -> None:
        self._binding, size = binding, _SEGMENTS * rows * floats * 4
        self._name = create(GL.glCreateBuffers)
        raw.glNamedBufferStorage(self._name, size, None, _ACCESS | GL.GL_CLIENT_STORAGE_BIT)
        if not (start := GL.glMapNamedBufferRange(self._name, 0, size, _ACCESS)):
            raise DisplayError("the driver cannot map memory for uploads")
        memory = np.ctypeslib.as_array((ctypes.c_ubyte * size).from_address(start))
        self._segments = memory.view(np.float32).reshape(_SEGMENTS, rows, floats)
        self._fences: list[Any] = [None] * _SEGMENTS
        self._current = 0

    def bind_next(self) -> NDArray[np.float32]:
        """Binds a segment that the GPU has finished with. Fill it, use it, and call `fence`."""
        self._current = (self._current + 1) % _SEGMENTS
        if (fence := self._fences[self._current]) is not None:
            wait_for(fence)
            self._fences[self._current] = None
        segment: NDArray[np.float32] = self._segments[self._current]
        span = self._current * segment.nbytes, segment.nbytes
        GL.glBindBufferRange(GL.GL_SHADER_STORAGE_BUFFER, self._binding, self._name, *span)
        return segment

    def fence(self) -> None:
        self._fences[self._current] = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)

    def close(self) -> None:
        for fence in self._fences:
            if fence is not None:
                GL.glDeleteSync(fence)
        del self._segments
        delete(GL.glDeleteBuffers, self._name)
