"""Decodes one stream's frames, and makes up those that are missing."""

import numpy as np
from opuslib_next import Decoder, OpusError

from worldbridge.scene_sync.source.voice_frames import MIX_RATE, MixFrame, VoiceFrame
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.voice.samples import FRAME_SAMPLES, Samples, samples_of, silence

Encoded = VoiceFrame | MixFrame
_PCM_BYTES = 4 * FRAME_SAMPLES * MIX_RATE // RATE


class VoiceDecoder:
    """A frame that is damaged, or is not 10 ms long, is treated as missing."""

    def __init__(self, channels: int) -> None:
        self.channels = channels
        self._opus = Decoder(RATE, channels)
        self._plain: Samples | None = silence(channels)
        """The last frame, unless it was Opus."""

    def decode(self, frame: Encoded) -> Samples:
        if (opus := _opus_of(frame)) is not None:
            self._plain = None
            return self._decode_opus(opus)
        assert isinstance(frame, MixFrame)
        if frame.codec == "silence":
            self._plain = silence(self.channels)
        elif len(frame.data) == _PCM_BYTES:
            self._plain = self._doubled(samples_of(frame.data, self.channels))
        else:
            return self.conceal(None)
        return self._plain

    def conceal(self, following: Encoded | None) -> Samples:
        """Stands in for a frame. The one after it may carry a copy."""
        if self._plain is not None:
            self._plain = (self._plain[::-1] * 0.6).astype(np.int16)  # reversed, it joins smoothly
            return self._plain
        if following and (opus := _opus_of(following)):
            return self._decode_opus(opus, previous=True)
        return self._decode_opus(b"")

    def _decode_opus(self, opus: bytes, *, previous: bool = False) -> Samples:
        try:
            data = self._opus.decode(opus, FRAME_SAMPLES, previous)
        except OpusError:
            data = b""
        if len(data) != 2 * FRAME_SAMPLES * self.channels:
            data = self._opus.decode(b"", FRAME_SAMPLES)
        return samples_of(data, self.channels)

    def _doubled(self, samples: Samples) -> Samples:
        """Brings a mix's samples to our rate, by putting their means between them."""
        last = samples[:1] if self._plain is None else self._plain[-1:]
        doubled = np.repeat(samples, 2, axis=0)
        doubled[::2] = (np.concatenate((last, samples[:-1])).astype(np.int32) + samples) // 2
        return doubled


def _opus_of(frame: Encoded) -> bytes | None:
    if isinstance(frame, VoiceFrame):
        return frame.opus
    return frame.data if frame.codec == "opus" else None
