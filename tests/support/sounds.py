"""Signals to play in tests."""

import numpy as np

from worldbridge.cache.disk import baked
from worldbridge.cache.types.audio import Audio
from worldbridge.cache.types.reference import AssetRef

RATE = 48_000


def noise(seconds=1.0):
    return np.random.default_rng(1).uniform(-0.25, 0.25, round(seconds * RATE))


def tone(frequency, seconds=1.0):
    return 0.25 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * RATE)) / RATE)


def bake(samples, folder, assets):
    """Gives a scene's assets a sound, as the cache would, and returns its reference."""
    ref = AssetRef(f"{len(assets.loaded)}.wav", "sound")
    rows = (samples.reshape(len(samples), -1) * 32767).astype(np.int16)
    with (folder / ref.url).open("wb") as file:
        baked.write(file, Audio(rows, RATE, np.zeros((1, 2), np.float32)))
    assets.provide(ref, baked.read(folder / ref.url))
    return ref
