"""Resamples an image to one of the square size classes that the renderer's arrays hold."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from worldbridge.cache.types.texture import SIZE_CLASSES, Texture

_HARD_STEP = 24
_LARGEST_EXACT = 1024
"""The largest side that is kept uncompressed. At this side a texture takes 5.6 MB."""
ImageFile.MAXBLOCK = 1 << 24  # or pixels are handed over in small pieces, and then copied


def texture_of(
    image: Image.Image, *, srgb: bool = True, sharp: bool = False, largest: int = SIZE_CLASSES[-1]
) -> Texture:
    """Resamples an image to a size class, with quick mipmaps that optimising replaces later."""
    palette = not sharp and _may_be_palette(image)
    side = min(_side_for(image.size, sharp=sharp, palette=palette), largest)
    alpha = _kind_of_alpha(np.asarray(image.getchannel("A"))) if image.mode == "RGBA" else "none"
    # As CMYK, Pillow filters four channels alike instead of premultiplying by the last.
    pixels = image.tobytes("raw", "RGBA" if image.mode == "RGBA" else "RGBX")
    level = Image.frombuffer("CMYK", image.size, pixels, "raw", "CMYK", 0, 1)
    mips = [pixels]
    if image.size != (side, side):
        if palette:
            level = _enlarged_palette(level, side)
        else:
            smooth = Image.Resampling.BICUBIC if max(image.size) > 64 else Image.Resampling.BILINEAR
            level = level.resize((side, side), Image.Resampling.NEAREST if sharp else smooth)
        mips = [level.tobytes()]
    while level.width > 1:
        level = level.reduce(2)
        mips.append(level.tobytes())
    arrays = tuple(np.frombuffer(mip, np.uint8) for mip in mips)
    exact = (sharp or palette) and side <= _LARGEST_EXACT
    aspect = image.width / image.height
    return Texture(side, "rgba8", arrays, srgb, aspect, alpha, exact, image.width)


def _may_be_palette(image: Image.Image) -> bool:
    """Whether it looks like a palette: a strip, or a tiny image of few colours and hard edges.

    Few model formats can ask for a texture not to be filtered, so this has to be guessed.
    """
    if min(image.size) <= 16:
        return max(image.size) <= _LARGEST_EXACT
    if max(image.size) > 128 or image.getcolors(1024) is None:
        return False
    pixels = np.asarray(image, np.int16)
    steps = (np.abs(np.diff(pixels, axis=axis)).max(axis=2) for axis in (0, 1))
    return any(2 * np.count_nonzero(one >= _HARD_STEP) > np.count_nonzero(one) for one in steps)


def _side_for(size: tuple[int, int], *, sharp: bool, palette: bool) -> int:
    """Returns the size class for an image."""
    if palette:
        # Filtering reads two texels each way, and both must be of the same swatch.
        roomy = (side for side in SIZE_CLASSES if all(n == side or 2 * n <= side for n in size))
        return min(next(roomy), _LARGEST_EXACT)
    slack = 1 if sharp else 1.25
    return next((side for side in SIZE_CLASSES if side * slack >= max(size)), SIZE_CLASSES[-1])


def _enlarged_palette(image: Image.Image, side: int) -> Image.Image:
    """Enlarges a palette, blending between pixels but keeping each one's colour at its centre."""
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        count = len(pixels)
        before, along = np.divmod((np.arange(side) + 0.5) * count / side - 0.5, 1)
        ramp = max(1 - 2 * count / side, 1e-6)
        share = np.clip((along - 0.5) / ramp + 0.5, 0, 1).astype(np.float32)[:, None, None]
        first, second = (pixels.take(before.astype(int) + n, axis=0, mode="clip") for n in (0, 1))
        pixels = (first + (second - first) * share).swapaxes(0, 1)
    return Image.frombytes(image.mode, (side, side), (pixels + 0.5).astype(np.uint8).tobytes())


def _kind_of_alpha(alpha: NDArray[np.uint8]) -> Literal["none", "cutout", "soft"]:
    if alpha.min() == 255:
        return "none"
    partial = np.count_nonzero((alpha > 16) & (alpha < 240))
    return "cutout" if partial <= 0.3 * np.count_nonzero(alpha >= 240) else "soft"
