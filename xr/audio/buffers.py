"""The samples of sounds, read or synthesised on demand and kept in OpenAL's buffers."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.disk import baked
from worldbridge.cache.types.audio import Audio
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.xr.audio.device import Device
from worldbridge.xr.audio.openal import SoundError, generate, one
from worldbridge.xr.audio.pcm import RATE, as_int16
from worldbridge.xr.audio.synthesis import synthesise

_IDLE_BYTES = 128 << 20
"""The most that is kept of samples that nothing is playing."""
_MOST_PREPARING = 16
Samples = tuple[NDArray[np.int16], int]


class BufferKey(NamedTuple):
    content: str | Recipe
    """A baked file's path, or a recipe."""
    placed: bool
    """OpenAL places only mono, and passes only stereo straight to the ears."""


@dataclass(slots=True)
class Buffer:
    name: int
    length: int
    rate: int
    size: int
    users: int = 0

    @property
    def duration(self) -> float:
        return self.length / self.rate


class Buffers:
    def __init__(self, device: Device, threads: Executor | None) -> None:
        """Without `threads`, samples are prepared at once, so that the result repeats exactly."""
        self._device, self._threads = device, threads
        self._ready: dict[BufferKey, Buffer] = {}
        """The most recently used are last."""
        self._preparing: dict[BufferKey, Future[Samples]] = {}

    def get(self, key: BufferKey) -> Buffer | None:
        """Returns None while it is being prepared. Raises whatever went wrong with that."""
        if buffer := self._ready.pop(key, None):
            self._ready[key] = buffer
            return buffer
        if self._threads is None:
            return self._upload(key, *_prepare(key))
        if key not in self._preparing:
            self._begin(key, self._threads)
        elif self._preparing[key].done():
            return self._upload(key, *self._preparing.pop(key).result())
        return None

    def trim(self, most_bytes: int = _IDLE_BYTES) -> None:
        """Frees the buffers that have been idle the longest."""
        idle = [key for key, buffer in self._ready.items() if not buffer.users]
        for key in reversed(idle):
            most_bytes -= self._ready[key].size
            if most_bytes < 0:
                self._device.al.alDeleteBuffers(1, one(self._ready.pop(key).name))

    def _begin(self, key: BufferKey, threads: Executor) -> None:
        if len(self._preparing) >= _MOST_PREPARING:
            # Nothing may ask for a finished one again, so each is kept only until it is in the way.
            oldest, future = next(iter(self._preparing.items()))
            if not future.done():
                return
            del self._preparing[oldest]
            if not future.exception():
                self._upload(oldest, *future.result())
        self._preparing[key] = threads.submit(_prepare, key)

    def _upload(self, key: BufferKey, samples: NDArray[np.int16], rate: int) -> Buffer:
        self.trim()
        buffer = Buffer(generate(self._device.al.alGenBuffers), len(samples), rate, samples.nbytes)
        try:
            self._device.fill(buffer.name, samples, rate)
        except SoundError:
            self._device.al.alDeleteBuffers(1, one(buffer.name))
            raise
        self._ready[key] = buffer
        return buffer


def _prepare(key: BufferKey) -> Samples:
    if isinstance(key.content, Recipe):
        samples, rate = as_int16(synthesise(key.content, wide=not key.placed)), RATE
    elif isinstance(audio := baked.read(Path(key.content)), Audio):
        samples, rate = audio.samples, audio.rate
    else:
        raise SoundError("it is not a sound")
    if not len(samples):
        raise SoundError("it is empty")
    samples = samples.reshape(len(samples), -1)
    if samples.shape[1] == 1:
        return samples if key.placed else samples.repeat(2, axis=1), rate
    return (samples[:, 0] >> 1) + (samples[:, 1] >> 1) if key.placed else samples, rate
