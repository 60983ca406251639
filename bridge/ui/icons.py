"""The interface's icons, as distance fields like those of glyphs."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Icon = Literal["disc", "microphone", "muted"]
_SIDE = 80
_LEVELS_A_TEXEL = 16

Distances = NDArray[np.float64]


def field_of(icon: Icon) -> NDArray[np.uint8]:
    """Shapes are given in texels about the middle, with y down. Distances are negative inside."""
    y, x = np.mgrid[:_SIDE, :_SIDE] - (_SIDE - 1) / 2

    def stroke(x0: float, y0: float, x1: float, y1: float, radius: float) -> Distances:
        across, down = x1 - x0, y1 - y0
        along = np.clip(((x - x0) * across + (y - y0) * down) / (across**2 + down**2), 0, 1)
        return np.asarray(np.hypot(x - x0 - along * across, y - y0 - along * down) - radius)

    if icon == "disc":
        distances = np.hypot(x, y) - 32
    else:
        cradle = np.maximum(abs(np.hypot(x, y + 1) - 12.5) - 1.8, -2 - y)
        parts = (
            stroke(0, -14, 0, -1, 7),
            cradle,
            stroke(0, 12, 0, 19, 1.8),
            stroke(-7, 19, 7, 19, 1.8),
        )
        distances = np.minimum.reduce(parts)
    if icon == "muted":
        slash = stroke(-16, -17, 16, 17, 2)
        distances = np.minimum(np.maximum(distances, 2.5 - slash), slash)
    return np.asarray(np.clip(128 - distances * _LEVELS_A_TEXEL, 0, 255), np.uint8)
