"""How loud sounds are at the listener's place."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.components.sound import Category, Sound
from worldbridge.xr.settings import SoundSettings

SILENT = 2e-4
LOUDEST = 4.0
_EDGE = 0.2
"""The last part of a sound's range, over which any falloff goes to nothing."""
_CATEGORIES = get_args(Category)
_ROW = np.dtype(
    [
        *((name, float) for name in ("volume", "near", "range")),
        *((name, bool) for name in ("positional", "linear", "exponential")),
        ("category", int),
    ]
)
Table = NDArray[np.void]


def within(value: float, low: float, high: float) -> float:
    """Clamps a number. NaN gives the lowest."""
    return min(value, high) if value > low else low


def tabulate(sounds: Sequence[Sound]) -> Table:
    def row(sound: Sound) -> tuple[float, ...]:
        reach = within(sound.range, 0.01, 1e9)
        return (
            within(sound.volume, 0, LOUDEST),
            within(sound.near, 0.001, reach * 0.999),
            reach,
            sound.positional,
            sound.falloff == "linear",
            sound.falloff == "exponential",
            _CATEGORIES.index(sound.category),
        )

    return np.array([row(sound) for sound in sounds], _ROW)


def gains_at(table: Table, offsets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each sound's gain at an offset from the listener. One that is nowhere is silent."""
    near, reach = table["near"], table["range"]
    distances = np.fmin(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)), reach).clip(near)
    across = (distances - near) / (reach - near)
    curve = np.where(table["exponential"], 0.01**across, near / distances)
    curve = np.where(table["linear"], 1 - across, curve * np.minimum((1 - across) / _EDGE, 1))
    gains: NDArray[np.float64] = table["volume"] * np.where(table["positional"], curve, 1.0)
    return gains


def volumes(table: Table, settings: SoundSettings) -> NDArray[np.float64]:
    """The factor that the user's settings give each sound."""
    factors = np.array([getattr(settings, name) for name in _CATEGORIES]) * settings.master
    chosen: NDArray[np.float64] = factors[table["category"]]
    return chosen
