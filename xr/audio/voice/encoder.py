"""Cleans the microphone's sound, and encodes it."""

from opuslib_next import Encoder
from pywebrtc_audio import AudioProcessor

from worldbridge.scene_sync.source.voice_frames import SEQUENCES, MicrophoneFrame
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.voice.samples import FRAME_SAMPLES, Samples, loudness_of
from worldbridge.xr.settings import VoiceSettings

_BITS_A_SECOND = 32_000
_COMPLEXITY = 5
_NOISE_LEVEL = 2
"""How hard steady noise is suppressed, from 0 to 3."""
_EXPECTED_LOSS_PERCENT = 10
"""Each packet then carries a rough copy of the frame before it."""


class VoiceEncoder:
    """It lasts from one opening of the microphone to the next, and so remembers the room's echo."""

    def __init__(self, settings: VoiceSettings) -> None:
        self._cleaner = AudioProcessor(
            RATE,
            echo_cancellation=settings.echo_cancellation,
            noise_suppression=settings.noise_suppression,
            ns_level=_NOISE_LEVEL,
        )
        self._opus = Encoder(RATE, 1, "voip")
        self._opus.bitrate, self._opus.complexity = _BITS_A_SECOND, _COMPLEXITY
        self._opus.inband_fec, self._opus.packet_loss_perc = 1, _EXPECTED_LOSS_PERCENT
        self._sequence = 0

    def encode(self, recorded: Samples, played: Samples) -> MicrophoneFrame:
        """`played` is what goes to the speakers now, whose echo will soon be recorded."""
        clean = self._cleaner.process(recorded.ravel(), played.ravel())
        self._sequence = (self._sequence + 1) % SEQUENCES
        opus = self._opus.encode(clean.tobytes(), FRAME_SAMPLES)
        return MicrophoneFrame(self._sequence, opus, loudness_of(clean))
