"""Every texture is a layer of one of twelve arrays, so that no draw needs a binding of its own."""

import ctypes
from collections.abc import Generator
from typing import Any

from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.cache.types.texture import SIZE_CLASSES, Texture, TextureFormat
from worldbridge.xr.render.gl.arena import Ranges
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.gl.staging import STEP_BYTES, StagingRing
from worldbridge.xr.render.resources.layout import NONE

# Data textures are in sRGB arrays too, and the shader undoes the decoding: that halves the units.
_GL_FORMATS = {"rgba8": GL.GL_SRGB8_ALPHA8, "bc7": GL.GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM}
_MAX_ANISOTROPY = 0x84FE
_MOST_LAYERS = 2048
_LEAST_GROWTH = 16 << 20
"""The fewest bytes that an array grows by. Allocating is slow, so it is done seldom."""
PAUSE = -1
"""Yielded in place of a step's bytes, around work that needs a short frame to itself."""
_CROWDED_SIDES = ((0.5, 4096), (0.7, 1024), (0.85, 512), (1.0, 256))
"""Up to each fraction of the budget, the largest side that a new texture keeps."""


class _Array:
    def __init__(self, unit: int, side: int, format: TextureFormat, anisotropy: int) -> None:
        self.unit, self.side, self.format, self._anisotropy = unit, side, format, anisotropy
        self.layer_bytes = side * side * (4 if format == "rgba8" else 1) * 4 // 3
        self.layers = Ranges()
        self.name = self.capacity = self._larger = 0
        self._blank = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_ARRAY)
        GL.glTextureStorage3D(self._blank, 1, GL.GL_RGBA8, 1, 1, 1)
        self._empty()

    def give_back(self, layer: int) -> None:
        self.layers.give_back(range(layer, layer + 1))
        if self.layers.top <= self.capacity:
            self._abandon_growth()
        if not self.layers.top:
            self._empty()

    def make_room(self, layer: int) -> Generator[int]:
        if layer >= self.capacity:
            at_least = max(_LEAST_GROWTH // self.layer_bytes, layer + 1 - self.capacity)
            yield from self._grow(
                min(self.capacity + max(self.capacity // 2, at_least), _MOST_LAYERS)
            )

    def write(
        self, layer: int, level: int, mip: NDArray[Any], staging: StagingRing
    ) -> Generator[int]:
        side = self.side >> level
        rows = side // max(mip.nbytes // STEP_BYTES, 1)
        size = mip.nbytes * rows // side
        for step in range(side // rows):
            place = self.name, level, 0, step * rows, layer, side, rows, 1
            source = ctypes.c_void_p(staging.stage(mip[step * size : (step + 1) * size]))
            if self.format == "rgba8":
                raw.glTextureSubImage3D(*place, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, source)
            else:
                raw.glCompressedTextureSubImage3D(*place, _GL_FORMATS["bc7"], size, source)
            yield size

    def close(self) -> None:
        delete(GL.glDeleteTextures, self.name, self._larger, self._blank)

    def _empty(self) -> None:
        """Frees the array, and binds a blank one: drivers complain of a sampler with none."""
        delete(GL.glDeleteTextures, self.name)
        self.name = self.capacity = 0
        GL.glBindTextureUnit(self.unit, self._blank)

    def _abandon_growth(self) -> None:
        if self._larger:
            delete(GL.glDeleteTextures, self._larger)
            self._larger = 0

    def _grow(self, capacity: int) -> Generator[int]:
        """Moves to a larger array. Allocating it takes a frame, while the old one is drawn from."""
        yield PAUSE
        self._abandon_growth()
        kind, levels = GL.GL_TEXTURE_2D_ARRAY, self.side.bit_length()
        name = self._larger = create(GL.glCreateTextures, kind)
        GL.glTextureStorage3D(
            name, levels, _GL_FORMATS[self.format], self.side, self.side, capacity
        )
        GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
        if self._anisotropy > 1:
            GL.glTextureParameterf(name, _MAX_ANISOTROPY, self._anisotropy)
        # Unless the GPU has used it first, NVIDIA's driver takes pixels by way of host memory.
        GL.glCopyImageSubData(name, kind, 0, 0, 0, 0, name, kind, 0, 4, 0, 0, 4, 4, 1)
        yield PAUSE
        for level in range(levels if self.name else 0):
            side, corner = self.side >> level, (kind, level, 0, 0, 0)
            GL.glCopyImageSubData(self.name, *corner, name, *corner, side, side, self.capacity)
        self._empty()
        self.name, self.capacity, self._larger = name, capacity, 0
        GL.glBindTextureUnit(self.unit, name)
        yield 0


class Textures:
    def __init__(self, megabytes: int, largest: int, anisotropy: int) -> None:
        self._budget, self._largest = megabytes << 20, largest
        formats: tuple[TextureFormat, ...] = ("rgba8", "bc7")
        kinds = [(side, format) for format in formats for side in SIZE_CLASSES]
        self._arrays = [_Array(unit, *kind, anisotropy) for unit, kind in enumerate(kinds)]
        self.used = 0

    @property
    def allocated(self) -> int:
        return sum(array.capacity * array.layer_bytes for array in self._arrays)

    def reserve(self, texture: Texture) -> int:
        """Chooses an array and a layer, and returns their handle, or `NONE` if all are full."""
        crowding = self.used / self._budget
        allowed = next(
            (side for limit, side in _CROWDED_SIDES if crowding < limit), SIZE_CLASSES[0]
        )
        fitting = [
            array
            for array in self._arrays
            if array.format == texture.format
            and array.side <= min(texture.side, allowed, self._largest)
            and array.layers.top < _MOST_LAYERS
            and (array.layer_bytes <= self._budget - self.used or array.side == SIZE_CLASSES[0])
        ]
        if not fitting:
            return NONE
        array = fitting[-1]
        self.used += array.layer_bytes
        return array.unit | array.layers.take(1).start << 4

    def write(self, handle: int, texture: Texture, staging: StagingRing) -> Generator[int]:
        """Uploads the mips that fit the handle's array, and yields the bytes of each step."""
        if handle != NONE:
            array, layer = self._arrays[handle & 15], handle >> 4
            yield from array.make_room(layer)
            for level, mip in enumerate(texture.mips[-array.side.bit_length() :]):
                yield from array.write(layer, level, mip, staging)

    def remove(self, handle: int) -> None:
        if handle != NONE:
            array = self._arrays[handle & 15]
            array.give_back(handle >> 4)
            self.used -= array.layer_bytes

    def close(self) -> None:
        for array in self._arrays:
            array.close()
