"""Randomness that repeats: seeded by names and places, never by a clock or a slot."""

import zlib

import numpy as np

from worldbridge.base.maths import Vector


def seed_of(*names: object) -> int:
    return zlib.crc32(repr(names).encode())


def chance_at(point: Vector, kind: str) -> np.random.Generator:
    """The same draws for the same kind of thing at the same tenth of a millimetre."""
    return np.random.default_rng(seed_of(kind, *(round(float(axis) * 1e4) for axis in point)))
