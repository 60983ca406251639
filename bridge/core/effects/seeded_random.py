"""Randomness that repeats: seeded by names and places, never by a clock or a slot."""

import zlib

import numpy as np

from worldbridge.base.maths import Vector


def seed_of(*names: object) -> int:
    return zlib.crc32(repr(names).encode())


def random_at(point: Vector, kind: str) -> np.random.Generator:
    """Returns a generator that is the same for the same kind and place, to a tenth of a mm."""
    return np.random.default_rng(seed_of(kind, *(round(float(axis) * 1e4) for axis in point)))
