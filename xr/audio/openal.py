"""The part of OpenAL Soft's C interface that we use. All of it is in version 1.19."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_float, c_int, c_uint, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from worldbridge.base.errors import WorldbridgeError

LIBRARY = "libopenal.so.1"

# Devices and contexts
FREQUENCY, CONNECTED, DEVICE_NAME = 0x1007, 0x313, 0x1013
FORMAT_CHANNELS, FORMAT_TYPE, STEREO, FLOAT = 0x1990, 0x1991, 0x1501, 0x1406
HRTF, OUTPUT_LIMITER = 0x1992, 0x199A
VERSION, ORIENTATION, NO_DISTANCE_MODEL = 0xB002, 0x100F, 0
# Sources
PITCH, POSITION, LOOPING, BUFFER, GAIN, MAX_GAIN = 0x1003, 0x1004, 0x1007, 0x1009, 0x100A, 0x100E
STATE, PLAYING, STOPPED, BUFFERS_PROCESSED = 0x1010, 0x1012, 0x1014, 0x1016
ROLLOFF, SAMPLE_OFFSET, RADIUS, DIRECT_CHANNELS = 0x1021, 0x1025, 0x1031, 0x1033
SEND = 0x20006
# Buffers
MONO16, STEREO16 = 0x1101, 0x1103
# Effects and their slots
EFFECT_TYPE, NO_EFFECT, REVERB, REVERB_GAIN, REVERB_DECAY = 0x8001, 0, 1, 3, 5
SLOT_EFFECT, SLOT_GAIN, SLOT_ADJUSTS_SENDS = 1, 2, 3

_NAMES = (None, c_int, c_void_p)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "alcOpenDevice": (c_void_p, c_char_p),
    "alcLoopbackOpenDeviceSOFT": (c_void_p, c_char_p),
    "alcRenderSamplesSOFT": (None, c_void_p, c_void_p, c_int),
    "alcCloseDevice": (c_bool, c_void_p),
    "alcCreateContext": (c_void_p, c_void_p, c_void_p),
    "alcMakeContextCurrent": (c_bool, c_void_p),
    "alcDestroyContext": (None, c_void_p),
    "alcGetIntegerv": (None, c_void_p, c_int, c_int, c_void_p),
    "alcGetString": (c_char_p, c_void_p, c_int),
    "alGetString": (c_char_p, c_int),
    "alGetError": (c_int,),
    "alDistanceModel": (None, c_int),
    "alDeferUpdatesSOFT": (None,),
    "alProcessUpdatesSOFT": (None,),
    "alListenerfv": (None, c_int, c_void_p),
    "alGenSources": _NAMES,
    "alDeleteSources": _NAMES,
    "alSourcef": (None, c_uint, c_int, c_float),
    "alSource3f": (None, c_uint, c_int, c_float, c_float, c_float),
    "alSourcei": (None, c_uint, c_int, c_int),
    "alSource3i": (None, c_uint, c_int, c_int, c_int, c_int),
    "alGetSourcei": (None, c_uint, c_int, c_void_p),
    "alSourcePlay": (None, c_uint),
    "alSourceRewind": (None, c_uint),
    "alSourceQueueBuffers": (None, c_uint, c_int, c_void_p),
    "alSourceUnqueueBuffers": (None, c_uint, c_int, c_void_p),
    "alGenBuffers": _NAMES,
    "alDeleteBuffers": _NAMES,
    "alBufferData": (None, c_uint, c_int, c_void_p, c_int, c_int),
    "alGenEffects": _NAMES,
    "alEffecti": (None, c_uint, c_int, c_int),
    "alEffectf": (None, c_uint, c_int, c_float),
    "alGenAuxiliaryEffectSlots": _NAMES,
    "alAuxiliaryEffectSloti": (None, c_uint, c_int, c_int),
    "alAuxiliaryEffectSlotf": (None, c_uint, c_int, c_float),
}
"""Each function's result, and then its arguments."""


class SoundError(WorldbridgeError):
    """Sound cannot be played."""


class MissingLibraryError(SoundError):
    """Sound cannot be played until a library is installed."""


@cache
def library() -> ctypes.CDLL:
    os.environ.setdefault("ALSOFT_CONF", str(Path(__file__).with_name("alsoft.conf")))
    os.environ.setdefault("ALSOFT_LOGLEVEL", "0")
    try:
        al = ctypes.CDLL(LIBRARY)
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(al, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise MissingLibraryError(
            f"OpenAL Soft cannot be loaded (on Debian: apt install libopenal1): {error}"
        ) from None
    return al


def generate(function: Any) -> int:
    """Calls one of the `alGen` functions for a single object, and returns its name."""
    name = c_uint()
    function(1, ctypes.byref(name))
    return name.value


def one(name: int) -> Any:
    """An array that holds one object's name."""
    return (c_uint * 1)(name)
