"""Loads bump maps. Exporters put both normal maps and height maps under that one name."""

import numpy as np
from PIL import Image

from worldbridge.cache.types.texture import SIZE_CLASSES

_RELIEF = 1 / 256
"""How far white stands above black, as a share of the image's width. Files do not say."""


def as_normal_map(image: Image.Image) -> Image.Image:
    """Returns a normal map unchanged, and takes any other image's brightness for its height."""
    return image if _is_normal_map(image) else _normals_of_heights(image)


def _is_normal_map(image: Image.Image) -> bool:
    """Whether most of its pixels are unit vectors that point out of the surface."""
    pixels = np.asarray(image.resize((64, 64), Image.Resampling.NEAREST))[..., :3].reshape(-1, 3)
    # Greys say nothing, since they also fill the gaps between a normal map's islands.
    vectors = pixels[np.ptp(pixels, axis=1) > 16] / 127.5 - 1
    if not len(vectors):
        return False
    x, y, z = np.median(vectors, axis=0)
    # A normal map of two channels leaves the third empty.
    return bool(max(abs(x), abs(y)) < 0.4 and (z > 0.5 or z == -1))


def _normals_of_heights(image: Image.Image) -> Image.Image:
    grey = image.convert("L")
    grey.thumbnail((SIZE_CLASSES[-1], SIZE_CLASSES[-1]))
    heights = np.asarray(grey, np.float32) * (_RELIEF * grey.width / 255)
    # Rows run down the image, and a normal map's green points up it.
    x = (np.roll(heights, 1, axis=1) - np.roll(heights, -1, axis=1)) / 2
    y = (np.roll(heights, -1, axis=0) - np.roll(heights, 1, axis=0)) / 2
    scale = 127.5 / np.sqrt(x * x + y * y + 1)
    channels = [(value + 128).astype(np.uint8) for value in (x * scale, y * scale, scale)]
    return Image.fromarray(np.dstack(channels))
