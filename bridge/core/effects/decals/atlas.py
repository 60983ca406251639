"""The decals' pictures, drawn by formula into one texture. Each is white, shaped by its alpha."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.texture import Texture, mip_chain

Field = NDArray[np.float64]
_SIDE, _ACROSS = 256, 4
_TILE = _SIDE // _ACROSS
SPINE_COUNTS = (0, 8, 16, 24)


def _soft(inside: Field, width: float) -> Field:
    """A smoothstep from 0 outside a shape to 1 inside it, over an edge of that width."""
    t = np.clip(inside / width + 0.5, 0, 1)
    return t * t * (3 - 2 * t)


def _ragged(x: Field, y: Field, seed: int) -> Field:
    """Noise from about -1 to 1 that varies smoothly with the angle about the centre."""
    phases = np.random.default_rng(seed).random(6) * np.pi * 2
    waves = [np.sin((n + 2) * np.arctan2(y, x) + phase) / 3 for n, phase in enumerate(phases)]
    total: Field = np.sum(waves, axis=0)
    return total


def _left_boot(x: Field, y: Field) -> Field:
    """A left boot's sole, with the toe at the top and the instep on the right."""
    sole = 1 - np.hypot((x + 0.02 + 0.12 * y) / 0.46, (y + 0.30) / 0.60)
    heel = 1 - ((np.abs(x + 0.04) / 0.35) ** 3 + (np.abs(y - 0.62) / 0.27) ** 3) ** (1 / 3)
    tread = 0.8 + 0.2 * np.sin((y - 0.4 * np.abs(x)) * 34)
    return np.maximum(_soft(sole, 0.22) * tread, _soft(heel, 0.3))


def _shadow(x: Field, y: Field) -> Field:
    return _soft(0.55 - np.hypot(x, y), 0.75)


def _impact(x: Field, y: Field) -> Field:
    radius = np.hypot(x, y)
    pit = _soft(0.24 + 0.06 * _ragged(x, y, 1) - radius, 0.16)
    spokes = np.abs(
        np.sin(3.5 * np.arctan2(y, x) + 0.9 * _ragged(x, y, 2) + 0.5 * np.sin(radius * 9))
    )
    cracks = _soft(0.05 * (1 - radius) - spokes * radius / 3.5, 0.04) * _soft(0.8 - radius, 0.2)
    return np.maximum(np.maximum(pit, cracks), 0.35 * _shadow(x, y))


def _scorch(x: Field, y: Field) -> Field:
    return _soft(0.56 + 0.08 * _ragged(x, y, 3) - np.hypot(x, y), 0.5)


def _ring(x: Field, y: Field) -> Field:
    return _soft(0.06 - np.abs(np.hypot(x, y) - 0.82), 0.06)


def _pool(x: Field, y: Field) -> Field:
    return _soft(0.8 + 0.06 * _ragged(x, y, 4) - np.hypot(x, y), 0.07)


def _stain(spines: int, satellites: bool, x: Field, y: Field) -> Field:
    radius, turn = np.hypot(x, y), np.arctan2(y, x) * spines
    lengths = 0.6 + 0.4 * _ragged(x, y, spines)
    spikes = np.maximum(np.cos(turn), 0) ** 2 * lengths if spines else 0.3
    body = _soft(0.5 + 0.04 * _ragged(x, y, 5) + 0.22 * spikes - radius, 0.07)
    if not satellites:
        return body
    along = np.arccos(np.cos(turn / 2)) * 2 / spines * radius
    return np.maximum(body, _soft(0.045 - np.hypot(along, radius - 0.68 - 0.18 * lengths), 0.04))


def stain_picture(spines: int, satellites: int) -> str:
    """Returns the name of the picture that best matches a stain."""
    nearest = min(SPINE_COUNTS, key=lambda count: abs(count - spines))
    return f"stain {nearest}{' with satellites' if satellites and nearest else ''}"


_PICTURES: dict[str, Callable[[Field, Field], Field]] = {
    "footprint": _left_boot,
    "shadow": _shadow,
    "impact": _impact,
    "scorch": _scorch,
    "ring": _ring,
    "pool": _pool,
    **{
        stain_picture(spines, satellites): partial(_stain, spines, bool(satellites and spines))
        for spines in SPINE_COUNTS
        for satellites in (0, 1)
    },
}


@cache
def place_of(picture: str, mirrored: bool = False) -> tuple[float, float, float, float]:
    """Returns a picture's left, top, right and bottom in the atlas."""
    row, column = divmod(list(_PICTURES).index(picture), _ACROSS)
    left, right = (column + 1, column) if mirrored else (column, column + 1)
    return left / _ACROSS, row / _ACROSS, right / _ACROSS, (row + 1) / _ACROSS


@cache
def atlas() -> Texture:
    pixels = np.zeros((_ACROSS, _TILE, _ACROSS, _TILE, 4), np.uint8)
    pixels[..., :3] = 255
    steps = (np.arange(_TILE) + 0.5) * 2 / _TILE - 1
    for number, draw in enumerate(_PICTURES.values()):
        alpha = draw(*np.meshgrid(steps, steps))
        pixels[number // _ACROSS, :, number % _ACROSS, :, 3] = alpha * 255 + 0.5
    mips = mip_chain(pixels.reshape(_SIDE, _SIDE, 4), srgb=True)
    return Texture(_SIDE, "rgba8", mips, alpha="soft")
