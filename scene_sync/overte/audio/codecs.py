"""Turns the mixer's codecs into the voice link's frames, and back."""

import struct
import zlib
from functools import cached_property
from typing import Any

from worldbridge.scene_sync.overte.wire import PacketError
from worldbridge.scene_sync.source.voice_frames import (
    FRAME_SECONDS,
    LARGEST_OPUS_FRAME,
    MIX_RATE,
    MixFrame,
)

CODECS = ("opus", "pcm", "zlib")
NO_CODEC = ""
"""What a mixer uses until it has chosen. It is the same as `pcm`."""
FRAME_SAMPLES = round(MIX_RATE * FRAME_SECONDS)
_STEREO_BYTES = 4 * FRAME_SAMPLES
_SIZE = struct.Struct(">I")


def mix_frame(sequence: int, codec: str, data: bytes) -> MixFrame:
    """A frame from the mixer, in a form that the audio process plays."""
    check_codec(codec)
    if codec == "opus":
        if len(data) > LARGEST_OPUS_FRAME:
            raise PacketError(f"an Opus frame is longer than {LARGEST_OPUS_FRAME} bytes")
        return MixFrame(sequence, "opus", data)
    samples = _inflate(data) if codec == "zlib" else data
    if len(samples) != _STEREO_BYTES:
        raise PacketError("a frame of the mix is not 10 ms of stereo")
    return MixFrame(sequence, "pcm", samples)


def check_codec(codec: str) -> None:
    if codec not in (*CODECS, NO_CODEC):
        raise PacketError("the audio mixer uses a codec that was not offered")


class SpeechEncoder:
    """Puts the microphone's Opus frames into the codec that the mixer chose."""

    def encode(self, opus: bytes, codec: str) -> bytes:
        if codec == "opus":
            return opus
        samples: bytes = self._decoder.decode(opus, FRAME_SAMPLES)
        return _SIZE.pack(len(samples)) + zlib.compress(samples) if codec == "zlib" else samples

    @cached_property
    def _decoder(self) -> Any:
        from opuslib_next import Decoder  # nearly every mixer takes Opus as it is

        return Decoder(MIX_RATE, 1)


def _inflate(data: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(data[_SIZE.size :], _STEREO_BYTES + 1)
    except zlib.error:
        raise PacketError("a frame of the mix is not valid zlib") from None
