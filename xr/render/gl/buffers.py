"""Buffers: those that stay on the GPU, and those that are sent afresh."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.xr.render.gl.objects import address, create, delete

_SMALLEST = 1 << 14


class _Bindable:
    def __init__(self, name: int, binding: int | None) -> None:
        self.name = name
        self._binders: list[Callable[[int], None]] = []
        if binding is not None:
            self.keep_bound(
                lambda name: GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, name)
            )

    def keep_bound(self, bind: Callable[[int], None]) -> None:
        self._binders.append(bind)
        bind(self.name)

    def close(self) -> None:
        delete(GL.glDeleteBuffers, self.name)


class Stream(_Bindable):
    """Each `fill` takes new memory, so it never waits for a frame that reads the old."""

    def __init__(self, binding: int | None = None) -> None:
        name = create(GL.glCreateBuffers)
        raw.glNamedBufferData(name, _SMALLEST, None, GL.GL_STREAM_DRAW)
        super().__init__(name, binding)

    def fill(self, array: NDArray[Any]) -> None:
        if array.nbytes:
            raw.glNamedBufferData(self.name, array.nbytes, address(array), GL.GL_STREAM_DRAW)


class Buffer(_Bindable):
    """Only the GPU writes it, by shaders or by a courier's copies, which run in order.

    Written directly, NVIDIA's driver moves it to host memory, where a copy can overtake a write.
    """

    def __init__(self, binding: int | None = None, *, zeroed: bool = False) -> None:
        self.size, self._zeroed = _SMALLEST, zeroed
        super().__init__(self._storage(), binding)

    def discard(self, size: int) -> None:
        """Makes room, and may lose what it held."""
        if size > self.size:
            self._grow(max(size, self.size * 3 // 2), 0)

    def reserve(self, size: int) -> None:
        """Makes room, and keeps what it held."""
        if size > self.size:
            self._grow(max(size, self.size * 2), self.size)

    def _storage(self) -> int:
        name = create(GL.glCreateBuffers)
        zeros = np.zeros(self.size if self._zeroed else 0, np.uint8)
        raw.glNamedBufferStorage(name, self.size, address(zeros) if self._zeroed else None, 0)
        return name

    def _grow(self, size: int, kept: int) -> None:
        old, self.size = self.name, size + -size % 256
        self.name = self._storage()
        if kept:
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
            GL.glCopyNamedBufferSubData(old, self.name, 0, 0, kept)
        for bind in self._binders:
            bind(self.name)
        delete(GL.glDeleteBuffers, old)


def vertex_array(
    vertices: _Bindable,
    dtype: np.dtype[Any],
    *,
    indices: _Bindable | None = None,
    entries: _Bindable | None = None,
) -> int:
    """An attribute for each field, with integers normalised. `entries` feed location 7."""
    kinds = {
        "<f4": GL.GL_FLOAT,
        "<f2": GL.GL_HALF_FLOAT,
        "<i2": GL.GL_SHORT,
        "|u1": GL.GL_UNSIGNED_BYTE,
    }
    name = create(GL.glCreateVertexArrays)
    vertices.keep_bound(
        lambda buffer: GL.glVertexArrayVertexBuffer(name, 0, buffer, 0, dtype.itemsize)
    )
    for location, (field, offset, *_) in enumerate((dtype.fields or {}).values()):
        # A packed normal stays whole, so that the shader can tell the mark for "flat".
        normalised = field.base.kind == "u"
        GL.glEnableVertexArrayAttrib(name, location)
        GL.glVertexArrayAttribFormat(
            name, location, field.shape[0], kinds[field.base.str], normalised, offset
        )
        GL.glVertexArrayAttribBinding(name, location, 0)
    if indices:
        indices.keep_bound(lambda buffer: GL.glVertexArrayElementBuffer(name, buffer))
    if entries:
        entries.keep_bound(lambda buffer: GL.glVertexArrayVertexBuffer(name, 1, buffer, 0, 4))
        GL.glVertexArrayBindingDivisor(name, 1, 1)
        GL.glEnableVertexArrayAttrib(name, 7)
        GL.glVertexArrayAttribIFormat(name, 7, 1, GL.GL_UNSIGNED_INT, 0)
        GL.glVertexArrayAttribBinding(name, 7, 1)
    return name
