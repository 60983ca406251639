"""Our own images for `qrc:` URLs, which name files inside Overte's program.

What one is for is told from its name.
"""

import io
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from worldbridge.cache.errors import AssetError

_IMAGE = re.compile(r"\.(png|jpe?g|tga|ktx|svg|webp|texmeta\.json)$")
_SIDE = 64


def stand_in_for(path: str) -> bytes:
    """A PNG file. Raises AssetError if the path is not an image's."""
    name = path.rpartition("/")[2].lower()
    if not _IMAGE.search(name):
        raise AssetError("it is built into Overte's own program, and only images have stand-ins")
    return _png(next((draw for words, draw in _KINDS if re.search(words, name)), _stone))


@cache
def _png(draw: Callable[[], NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.clip(draw(), 0, 255).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def _plain(*colour: int) -> NDArray[Any]:
    return np.full((_SIDE, _SIDE, len(colour)), colour, float)


def _grainy(*colour: int) -> NDArray[Any]:
    pixels = _plain(*colour)
    pixels *= np.random.default_rng(0).normal(1, 0.025, (_SIDE, _SIDE, 1))
    return pixels


def _stone() -> NDArray[Any]:
    return _grainy(170, 168, 164)


def _puff() -> NDArray[Any]:
    steps, pixels = np.linspace(-1, 1, _SIDE) ** 2, _plain(255, 255, 255, 0)
    pixels[..., 3] = 255 * np.maximum(1 - steps - steps[:, None], 0) ** 2
    return pixels


def _stars() -> NDArray[Any]:
    """A panorama. Its stars thin out towards the poles, where pixels crowd together."""
    random, height = np.random.default_rng(0), 512
    pixels = np.tile(np.array((4, 5, 14), np.uint8), (height, 2 * height, 1))
    rows = (np.arccos(random.uniform(-0.95, 0.95, 1500)) / np.pi * height).astype(int)
    pixels[rows, random.integers(2 * height, size=1500)] = 40 + 215 * random.random((1500, 1)) ** 4
    return pixels


def _day() -> NDArray[Any]:
    shades = np.array([(60, 110, 200), (190, 210, 230), (90, 90, 90)])
    rows = [np.interp(np.linspace(0, 2, _SIDE), (0, 1, 2), channel) for channel in shades.T]
    return np.tile(np.column_stack(rows)[:, None], (1, 2 * _SIDE, 1))


_KINDS: tuple[tuple[str, Callable[[], NDArray[Any]]], ...] = (
    ("normal", lambda: _plain(128, 128, 255)),
    ("particle|smoke|sprite", _puff),
    ("galaxy|night|star(?!t)", _stars),
    ("sky|ambient", _day),
    ("stroke|white", lambda: _plain(255, 255, 255)),
    ("ground|grass", lambda: _grainy(104, 108, 72)),
)
