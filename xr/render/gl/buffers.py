"""Buffers that stay on the GPU, buffers that are sent afresh, and vertex arrays over them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.xr.render.gl.objects import address, create, delete

_SMALLEST = 1 << 14
_ATTRIBUTE_TYPES = {
    "<f4": GL.GL_FLOAT,
    "<f2": GL.GL_HALF_FLOAT,
    "<i2": GL.GL_SHORT,
    "|u1": GL.GL_UNSIGNED_BYTE,
}
_ENTRY_LOCATION = 7


class _Bindable:
    def __init__(self, name: int, binding: int | None) -> None:
        self.name, self._binding = name, binding
        self.attachments: list[Callable[[int], None]] = []
        """Each gives the buffer's name to a vertex array. They run again if the name changes."""
        self.bind()

    def bind(self) -> None:
        """Makes it the storage buffer at its binding, if it has one."""
        if self._binding is not None:
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, self._binding, self.name)

    def close(self) -> None:
        delete(GL.glDeleteBuffers, self.name)


class StreamBuffer(_Bindable):
    """A buffer that is sent whole. Each `fill` takes new memory, so it never waits for the GPU."""

    def __init__(self, binding: int | None = None) -> None:
        name = create(GL.glCreateBuffers)
        raw.glNamedBufferData(name, _SMALLEST, None, GL.GL_STREAM_DRAW)
        super().__init__(name, binding)

    def fill(self, array: NDArray[Any]) -> None:
        if array.nbytes:
            # Copying a small array is quicker than asking NumPy for its address.
            data = array.tobytes() if array.nbytes <= _SMALLEST else address(array)
            raw.glNamedBufferData(self.name, array.nbytes, data, GL.GL_STREAM_DRAW)


class Buffer(_Bindable):
    """A buffer that only the GPU writes, in order: by shaders, or by the staging ring's copies.

    Written directly, NVIDIA's driver moves it to host memory, where a copy can overtake a write.
    Resizing it makes a new buffer, and binds that.
    """

    def __init__(self, binding: int | None = None, *, zeroed: bool = False) -> None:
        self.size, self._zeroed = _SMALLEST, zeroed
        super().__init__(self._storage(), binding)

    def discard(self, size: int) -> None:
        """Makes room, and may lose what it held."""
        if size > self.size:
            self._resize(max(size, self.size * 3 // 2), 0)

    def reserve(self, size: int) -> None:
        """Makes room, and keeps what it held."""
        if size > self.size:
            self._resize(max(size, self.size * 2), self.size)

    def shrink(self, size: int) -> None:
        """Keeps the first so many bytes, and frees the rest if that is more than half."""
        if max(size, _SMALLEST) * 2 <= self.size:
            self._resize(max(size, _SMALLEST), size)

    def _storage(self) -> int:
        name = create(GL.glCreateBuffers)
        zeros = np.zeros(self.size if self._zeroed else 0, np.uint8)
        raw.glNamedBufferStorage(name, self.size, address(zeros) if self._zeroed else None, 0)
        return name

    def _resize(self, size: int, kept: int) -> None:
        old, self.size = self.name, size + -size % 256
        self.name = self._storage()
        if kept:
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
            GL.glCopyNamedBufferSubData(old, self.name, 0, 0, kept)
        self.bind()
        for attach in self.attachments:
            attach(self.name)
        delete(GL.glDeleteBuffers, old)


class VertexArray:
    """Has an attribute for each field of `dtype`. `entries` give each instance one integer."""

    def __init__(
        self,
        vertices: _Bindable,
        dtype: np.dtype[Any],
        *,
        indices: _Bindable | None = None,
        entries: _Bindable | None = None,
    ) -> None:
        self.name = name = create(GL.glCreateVertexArrays)
        self._attached: list[tuple[_Bindable, Callable[[int], None]]] = []
        self._attach(
            vertices,
            lambda buffer: GL.glVertexArrayVertexBuffer(name, 0, buffer, 0, dtype.itemsize),
        )
        for location, (field, offset, *_) in enumerate((dtype.fields or {}).values()):
            # A packed normal is not normalised, so that the shader can tell the mark for "flat".
            normalised = field.base.kind == "u"
            GL.glEnableVertexArrayAttrib(name, location)
            GL.glVertexArrayAttribFormat(
                name, location, field.shape[0], _ATTRIBUTE_TYPES[field.base.str], normalised, offset
            )
            GL.glVertexArrayAttribBinding(name, location, 0)
        if indices:
            self._attach(indices, lambda buffer: GL.glVertexArrayElementBuffer(name, buffer))
        if entries:
            self._attach(
                entries, lambda buffer: GL.glVertexArrayVertexBuffer(name, 1, buffer, 0, 4)
            )
            GL.glVertexArrayBindingDivisor(name, 1, 1)
            GL.glEnableVertexArrayAttrib(name, _ENTRY_LOCATION)
            GL.glVertexArrayAttribIFormat(name, _ENTRY_LOCATION, 1, GL.GL_UNSIGNED_INT, 0)
            GL.glVertexArrayAttribBinding(name, _ENTRY_LOCATION, 1)

    def bind(self) -> None:
        GL.glBindVertexArray(self.name)

    def close(self) -> None:
        for buffer, attach in self._attached:
            buffer.attachments.remove(attach)
        delete(GL.glDeleteVertexArrays, self.name)

    def _attach(self, buffer: _Bindable, attach: Callable[[int], None]) -> None:
        self._attached.append((buffer, attach))
        buffer.attachments.append(attach)
        attach(buffer.name)
