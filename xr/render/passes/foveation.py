"""Shades the outer part of each eye once for every four pixels. Outlines keep all their samples.

A flat picture spends twice as many pixels on a degree out there as at its middle, and a headset's
lens blurs them. Only NVIDIA's driver offers this to OpenGL.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.GL.NV import shading_rate_image as rates

from worldbridge.base.view import View
from worldbridge.xr.render.gl.objects import address, delete, texture_2d
from worldbridge.xr.render.gl.target import RenderedFrame

_SHARP_DEGREES = 35
_PALETTE = (
    rates.GL_SHADING_RATE_1_INVOCATION_PER_PIXEL_NV,
    rates.GL_SHADING_RATE_1_INVOCATION_PER_2X2_PIXELS_NV,
)


def can_foveate() -> bool:
    return bool(rates.glInitShadingRateImageNV())


def outer_tiles(view: View, eye_size: tuple[int, int], tile: tuple[int, int]) -> NDArray[np.bool_]:
    """Which tiles of the eyes' pictures, side by side and bottom row first, are shaded coarsely."""
    (width, height), eyes = eye_size, len(view.eyes)
    x = np.minimum((np.arange(math.ceil(eyes * width / tile[0])) + 0.5) * tile[0] / width, eyes)
    y = (np.arange(math.ceil(height / tile[1]))[:, None] + 0.5) * tile[1] / height
    eye = np.minimum(x.astype(int), eyes - 1)
    left, right, up, down = np.tan([one.fov for one in view.eyes])[eye].T
    off_axis = np.hypot(left + (right - left) * (x - eye), down + (up - down) * y)
    return np.asarray(off_axis > math.tan(math.radians(_SHARP_DEGREES)))


class Foveation:
    def __init__(self) -> None:
        self._image = 0
        self._made_for: object = None

    @contextmanager
    def applied(self, view: View, picture: RenderedFrame) -> Iterator[None]:
        size = picture.eye_width, picture.height
        # A runtime may change the angles a little from frame to frame.
        wanted = size, [round(angle, 2) for eye in view.eyes for angle in eye.fov]
        if wanted != self._made_for:
            self._make_image(view, size)
            self._made_for = wanted
        GL.glEnable(rates.GL_SHADING_RATE_IMAGE_NV)
        yield
        GL.glDisable(rates.GL_SHADING_RATE_IMAGE_NV)

    def close(self) -> None:
        delete(GL.glDeleteTextures, self._image)

    def _make_image(self, view: View, size: tuple[int, int]) -> None:
        tile = np.zeros(2, np.int32)
        GL.glGetIntegerv(rates.GL_SHADING_RATE_IMAGE_TEXEL_WIDTH_NV, tile[:1])
        GL.glGetIntegerv(rates.GL_SHADING_RATE_IMAGE_TEXEL_HEIGHT_NV, tile[1:])
        tiles = outer_tiles(view, size, (int(tile[0]), int(tile[1])))
        tiles = np.pad(tiles, ((0, 0), (0, -tiles.shape[1] % 4)))  # OpenGL aligns each row
        height, width = tiles.shape
        self.close()
        self._image = texture_2d(GL.GL_R8UI, width, height)
        pixels = GL.GL_RED_INTEGER, GL.GL_UNSIGNED_BYTE, address(tiles)
        GL.glTextureSubImage2D(self._image, 0, 0, 0, width, height, *pixels)
        rates.glBindShadingRateImageNV(self._image)
        for eye in range(len(view.eyes)):
            rates.glShadingRateImagePaletteNV(eye, 0, len(_PALETTE), np.array(_PALETTE, np.uint32))
