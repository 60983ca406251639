"""The one way by which meshes, textures and tables reach the GPU's own memory.

Given a texture's pixels directly, NVIDIA's driver first makes a copy of its whole array in host
memory, which takes a millisecond for every 1.5 MB. From a buffer, the GPU fetches them itself.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.gl.context import DisplayError
from worldbridge.xr.render.gl.objects import create, delete, wait_for

STEP_BYTES = 1 << 18
"""The most that is staged at once, and so the most that an upload sends without a pause."""
_SEGMENT_BYTES = 1 << 20
_SEGMENTS = 24
"""Enough that the GPU has long emptied a segment when its turn comes again."""
_ALIGNMENT = 64
_ACCESS = GL.GL_MAP_WRITE_BIT | GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_COHERENT_BIT


class StagingRing:
    """A ring of mapped segments. The CPU fills them, and the GPU copies from them in order."""

    def __init__(self) -> None:
        size = _SEGMENTS * _SEGMENT_BYTES
        self._name = create(GL.glCreateBuffers)
        raw.glNamedBufferStorage(self._name, size, None, _ACCESS)
        start = GL.glMapNamedBufferRange(self._name, 0, size, _ACCESS)
        if not start:
            raise DisplayError("the driver cannot map memory for uploads")
        self._bytes = np.ctypeslib.as_array((ctypes.c_ubyte * size).from_address(start))
        self._bytes[:] = 0  # its pages are mapped now, and not in some frame
        self._fences: list[Any] = [None] * _SEGMENTS
        self._segment = self._filled = 0

    def stage(self, data: NDArray[np.uint8]) -> int:
        """Copies bytes in, and returns their offset. Use it before staging anything else."""
        if self._filled + len(data) > _SEGMENT_BYTES:
            self._next_segment()
        offset = self._segment * _SEGMENT_BYTES + self._filled
        self._bytes[offset : offset + len(data)] = data
        self._filled += len(data) + -len(data) % _ALIGNMENT
        return offset

    def send(self, array: NDArray[Any], buffer: Buffer, offset: int) -> None:
        data = bytes_of(array)
        for start in range(0, len(data), STEP_BYTES):
            step = data[start : start + STEP_BYTES]
            source = self.stage(step)
            raw.glCopyNamedBufferSubData(self._name, buffer.name, source, offset + start, len(step))

    @contextmanager
    def as_pixel_source(self) -> Iterator[None]:
        """Makes texture uploads read from staged offsets. The OpenXR runtime needs it undone."""
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self._name)
        try:
            yield
        finally:
            GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

    def close(self) -> None:
        for fence in self._fences:
            if fence is not None:
                GL.glDeleteSync(fence)
        del self._bytes
        delete(GL.glDeleteBuffers, self._name)

    def _next_segment(self) -> None:
        self._fences[self._segment] = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
        self._segment, self._filled = (self._segment + 1) % _SEGMENTS, 0
        if (fence := self._fences[self._segment]) is not None:
            wait_for(fence)
            self._fences[self._segment] = None


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
