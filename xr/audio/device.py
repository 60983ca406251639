"""An open OpenAL device, with its listener, its reverb and its sources.

The listener stays at the origin, so that a world 90 km out loses no precision. Fading with
distance is ours too, since the same figures decide which sounds are played at all.
"""

import ctypes
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Quat
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.xr.audio import openal
from worldbridge.xr.audio.loudness import LOUDEST, SILENT, within
from worldbridge.xr.audio.openal import SoundError, generate, one
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.server import require_server

_SOURCE_RADIUS = 0.1
"""A sound that passes through the head surrounds it, and does not jump from ear to ear."""


class Device:
    """A process has one at a time. Closing it frees all of its sources and buffers."""

    def __init__(self, handle: int | None, formats: Sequence[int] = ()) -> None:
        self.al = al = openal.library()
        if not handle:
            raise SoundError("no sound device can be opened")
        wanted = openal.FREQUENCY, RATE, openal.HRTF, 1, openal.OUTPUT_LIMITER, 1, *formats, 0
        self._handle = handle
        self._context = al.alcCreateContext(handle, (ctypes.c_int * len(wanted))(*wanted))
        if not self._context:
            al.alcCloseDevice(handle)
            raise SoundError("the sound device cannot be started")
        al.alcMakeContextCurrent(self._context)
        al.alDistanceModel(openal.NO_DISTANCE_MODEL)
        self._effect = generate(al.alGenEffects)
        self.reverb_slot = generate(al.alGenAuxiliaryEffectSlots)
        al.alAuxiliaryEffectSloti(self.reverb_slot, openal.SLOT_ADJUSTS_SENDS, False)
        self._decay, self._wet = 0.0, 0.0

    @property
    def connected(self) -> bool:
        return bool(self._integer(openal.CONNECTED))

    @property
    def has_hrtf(self) -> bool:
        return bool(self._integer(openal.HRTF))

    @property
    def description(self) -> str:
        name = self.al.alcGetString(self._handle, openal.DEVICE_NAME).decode(errors="replace")
        return f"{name}, through OpenAL {self.al.alGetString(openal.VERSION).decode()}"

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Makes the changes inside it take effect together."""
        self.al.alDeferUpdatesSOFT()
        try:
            yield
        finally:
            self.al.alProcessUpdatesSOFT()

    def turn_listener(self, rotation: Quat) -> None:
        axes = *maths.rotate(rotation, maths.FORWARD), *maths.rotate(rotation, UP)
        self.al.alListenerfv(openal.ORIENTATION, (ctypes.c_float * 6)(*axes))

    def fade_reverb(self, reverb: Reverb | None, step: float) -> None:
        """Goes a fraction `step` of the way to this reverb. With none, it takes no time to mix."""
        al, wet = self.al, within(reverb.wet, 0, 1) if reverb else 0.0
        if not (wet or self._decay):
            return
        self._wet += (wet - self._wet) * step
        al.alAuxiliaryEffectSlotf(self.reverb_slot, openal.SLOT_GAIN, self._wet)
        if reverb and wet:
            self._set_decay(within(reverb.decay, 0.1, 20))
        elif self._wet < SILENT:
            self._set_decay(0.0)

    def fill(self, buffer: int, samples: NDArray[np.int16], rate: int) -> None:
        """Copies rows of one or two channels into a buffer."""
        samples = np.ascontiguousarray(samples, np.int16)
        layout = openal.STEREO16 if samples.size > len(samples) else openal.MONO16
        self.al.alGetError()
        self.al.alBufferData(buffer, layout, samples.ctypes.data, samples.nbytes, rate)
        if error := self.al.alGetError():
            raise SoundError(f"OpenAL refused its {samples.nbytes:,} bytes, with error {error:#x}")

    def close(self) -> None:
        self.al.alcMakeContextCurrent(None)
        self.al.alcDestroyContext(self._context)
        self.al.alcCloseDevice(self._handle)

    def _set_decay(self, decay: float) -> None:
        if decay != self._decay:
            al, effect, self._decay = self.al, self._effect, decay
            al.alEffecti(effect, openal.EFFECT_TYPE, openal.REVERB if decay else openal.NO_EFFECT)
            if decay:
                al.alEffectf(effect, openal.REVERB_GAIN, 1.0)
                al.alEffectf(effect, openal.REVERB_DECAY, decay)
            al.alAuxiliaryEffectSloti(self.reverb_slot, openal.SLOT_EFFECT, effect)

    def _integer(self, name: int) -> int:
        value = ctypes.c_int()
        self.al.alcGetIntegerv(self._handle, name, 1, ctypes.byref(value))
        return value.value


def open_default_device() -> Device:
    al = openal.library()
    require_server()
    return Device(al.alcOpenDevice(None))


class Loopback(Device):
    """A device that mixes only when it is asked to, into an array."""

    def __init__(self) -> None:
        os.environ["ALSOFT_DRIVERS"] = "null"  # or OpenAL would look for a sound server
        formats = openal.FORMAT_CHANNELS, openal.STEREO, openal.FORMAT_TYPE, openal.FLOAT
        super().__init__(openal.library().alcLoopbackOpenDeviceSOFT(None), formats)

    def render(self, count: int) -> NDArray[np.float32]:
        samples = np.zeros((count, 2), np.float32)
        self.al.alcRenderSamplesSOFT(self._handle, samples.ctypes.data, count)
        return samples


class Source:
    """One of OpenAL's sources. A placed one plays mono through the HRTF, and any other stereo."""

    def __init__(self, device: Device, *, placed: bool, reverberant: bool) -> None:
        self._al = al = device.al
        self.name = name = generate(al.alGenSources)
        self.gain = 0.0
        self._offset: Sequence[float] = ()
        al.alSourcef(name, openal.GAIN, 0.0)
        al.alSourcef(name, openal.MAX_GAIN, LOUDEST)
        al.alSourcef(name, openal.ROLLOFF, 0.0)
        al.alSourcef(name, openal.RADIUS, _SOURCE_RADIUS if placed else 0.0)
        al.alSourcei(name, openal.DIRECT_CHANNELS, not placed)
        if reverberant:
            al.alSource3i(name, openal.SEND, device.reverb_slot, 0, 0)

    def get(self, what: int) -> int:
        value = ctypes.c_int()
        self._al.alGetSourcei(self.name, what, ctypes.byref(value))
        return value.value

    def fade(self, gain: float, step: float) -> None:
        """Goes a fraction `step` of the way to a gain. OpenAL smooths each such change."""
        if gain != self.gain:
            self.gain += (gain - self.gain) * step
            if math.isclose(self.gain, gain, abs_tol=SILENT):
                self.gain = gain
            self._al.alSourcef(self.name, openal.GAIN, self.gain)

    def place(self, offset: Sequence[float]) -> None:
        """Puts it at an offset from the listener, along the world's axes."""
        if offset != self._offset:
            self._offset = offset
            self._al.alSource3f(self.name, openal.POSITION, *offset)

    def delete(self) -> None:
        self._al.alDeleteSources(1, one(self.name))
