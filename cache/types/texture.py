"""A texture as the GPU takes it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

TextureFormat = Literal["rgba8", "bc7"]

SIZE_CLASSES = (64, 256, 512, 1024, 2048, 4096)
"""Every texture is resampled to a square of one of these sides, so that few arrays hold all."""


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Texture:
    side: int
    format: TextureFormat
    mips: tuple[NDArray[np.uint8], ...]
    """Flat bytes, top row first, from `side` down to 1 × 1. Alpha is not premultiplied."""
    srgb: bool = True
    aspect: float = 1.0
    """The original image's width over its height."""
    alpha: Literal["none", "cutout", "soft"] = "none"
    exact: bool = False
    """Single texels matter, as in a palette, so it is never compressed."""
    width: int = 0
    """The original image's width in pixels, if there was one."""


def srgb_bytes(linear: ArrayLike) -> NDArray[np.uint8]:
    """Linear colours as sRGB bytes. A fourth channel is alpha, and stays linear."""
    values = np.clip(np.nan_to_num(np.asarray(linear, np.float32)), 0, 1)
    rgb = values[..., :3]
    rgb[...] = np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return (values * 255 + 0.5).astype(np.uint8)


_STEPS = np.arange(256, dtype=np.float32) / 255
LINEAR_OF_BYTE = np.where(_STEPS <= 0.04045, _STEPS / 12.92, ((_STEPS + 0.055) / 1.055) ** 2.4)


def mip_chain(pixels: NDArray[np.uint8], *, srgb: bool) -> tuple[NDArray[np.uint8], ...]:
    """Every level of a square RGBA image, averaged in linear light."""
    mips = [np.ascontiguousarray(pixels).reshape(-1)]
    level = pixels.astype(np.float32) / 255
    if srgb:
        level[..., :3] = LINEAR_OF_BYTE[pixels[..., :3]]
    while len(level) > 1:
        rows = level[::2] + level[1::2]
        level = (rows[:, ::2] + rows[:, 1::2]) / 4
        encoded = srgb_bytes(level) if srgb else (level * 255 + 0.5).astype(np.uint8)
        mips.append(encoded.reshape(-1))
    return tuple(mips)
