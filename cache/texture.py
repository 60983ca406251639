"""A texture as the GPU takes it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

TextureFormat = Literal["rgba8", "bc7"]

SIZE_CLASSES = (64, 256, 512, 1024, 2048, 4096)
"""Every texture is resampled to a square of one of these sides, so that few arrays hold all."""


@dataclass(frozen=True, eq=False, slots=True)
class Texture:
    side: int
    format: TextureFormat
    mips: tuple[NDArray[np.uint8], ...]
    """Flat bytes, top row first, from `side` down to 1 × 1. Alpha is not premultiplied."""
    srgb: bool = True
    aspect: float = 1.0
    """The original image's width over its height."""
    has_alpha: bool = False
    name: str = ""
    """What the model called it, for overrides."""
    digest: str = ""
    """If not empty, equal digests mean equal bytes, and the GPU keeps one copy."""
