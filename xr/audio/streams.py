"""Sound that arrives piece by piece, as voices do."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.xr.audio import openal
from worldbridge.xr.audio.device import Device, Source
from worldbridge.xr.audio.openal import generate, one
from worldbridge.xr.audio.pcm import RATE

MOST_STREAMS = 100
VOICE = Sound(near=2.0, range=60.0)
"""How a placed stream fades with distance."""
_MOST_SECONDS = 2.0


class Stream:
    """A queue of samples at `RATE`, from `Engine.open_stream`. It outlasts a change of device.

    A placed stream takes mono, and is heard from `position`. Any other takes rows of stereo, which
    go straight to the ears. It plays once `lead` seconds are queued, and again after it runs dry.
    """

    def __init__(self, *, placed: bool, lead: float) -> None:
        self.placed, self.lead = placed, lead
        self.position: Vec3 = ZERO
        """In world space."""
        self.gain = 1.0
        self.closed = False
        self.underruns = 0
        """How many times it has run dry."""
        self.source: Source | None = None
        self._device: Device | None = None
        self._queue: deque[tuple[int, int]] = deque()
        """Each queued buffer's name and length."""
        self._spare: list[int] = []

    @property
    def queued(self) -> float:
        """The seconds that have yet to be mixed. It falls in steps of the device's period."""
        if not (self._device and self.source):
            return 0.0
        played = self.source.get(openal.SAMPLE_OFFSET)
        if self.source.get(openal.STATE) == openal.STOPPED:
            return 0.0
        return (sum(length for _, length in self._queue) - played) / RATE

    def queue(self, samples: NDArray[np.int16]) -> None:
        """Adds samples. They are dropped while there is no device, or over two seconds wait."""
        device, source = self._device, self.source
        if not (device and source and len(samples)) or self.closed or self.queued > _MOST_SECONDS:
            return
        self._reclaim(device, source)
        buffer = self._spare.pop() if self._spare else generate(device.al.alGenBuffers)
        device.fill(buffer, samples, RATE)
        device.al.alSourceQueueBuffers(source.name, 1, one(buffer))
        self._queue.append((buffer, len(samples)))
        if self.queued >= self.lead:
            self.play()

    def play(self) -> None:
        """Plays what is queued, even if that is less than `lead`."""
        device, source = self._device, self.source
        if device and source and self.queued and source.get(openal.STATE) != openal.PLAYING:
            device.al.alSourcePlay(source.name)

    def close(self) -> None:
        """Fades it out, and frees it."""
        self.closed = True

    def attach(self, device: Device | None) -> None:
        """Lets go of the device that it was on, which must still be open, and moves to another."""
        if self._device and self.source:
            self.source.delete()
            for buffer in (*self._spare, *(name for name, _ in self._queue)):
                self._device.al.alDeleteBuffers(1, one(buffer))
        self._device, self._queue, self._spare = device, deque(), []
        self.source = Source(device, placed=self.placed, reverberant=True) if device else None

    def _reclaim(self, device: Device, source: Source) -> None:
        dry = source.get(openal.STATE) == openal.STOPPED
        for _ in range(source.get(openal.BUFFERS_PROCESSED)):
            device.al.alSourceUnqueueBuffers(source.name, 1, one(0))
            self._spare.append(self._queue.popleft()[0])
        if dry:  # a stopped source would count each new buffer as played
            self.underruns += 1
            device.al.alSourceRewind(source.name)
