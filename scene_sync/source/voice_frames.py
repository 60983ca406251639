"""What passes between a source and the audio process. Each frame is 10 ms of sound."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.people import PeerId

FRAME_SECONDS = 0.01
SEQUENCES = 1 << 16
"""Sequence numbers count frames, and wrap at this."""
MIX_RATE = 24_000
"""Samples a second of a stereo mix."""
LARGEST_OPUS_FRAME = 1275


class Frame(Struct, frozen=True, tag=True, array_like=True):
    pass


class MicrophoneFrame(Frame, frozen=True):
    """The visitor's voice. These come only while the microphone is open."""

    sequence: int
    opus: bytes
    """One mono packet, which decodes at any of Opus's rates."""
    loudness: float
    """The mean size of a sample, where full scale is 1. Speech is about 0.02 to 0.1."""


class VoiceFrame(Frame, frozen=True):
    """One person's voice, to be heard from where they are."""

    speaker: PeerId
    """The id of their `Peer`."""
    sequence: int
    opus: Annotated[bytes, Meta(max_length=LARGEST_OPUS_FRAME)]
    position: Vec3
    """Of their head, in world space."""


class MixFrame(Frame, frozen=True):
    """Everything that a server wants heard, already placed for headphones."""

    sequence: int
    codec: Literal["opus", "pcm", "silence"]
    data: bytes = b""
    """For `pcm`, interleaved 16-bit stereo at `MIX_RATE`."""


class MixReverb(Frame, frozen=True):
    """The reverb to add to the mix from now on."""

    seconds: float = 0.0
    """The time that a sound takes to fall by 60 dB."""
    wet: float = 0.0
    """From 0, which is none, to 1."""


Heard = VoiceFrame | MixFrame | MixReverb


def frames_ahead(sequence: int, of: int) -> int:
    """How far one sequence number is past another. It is negative if it is behind."""
    return (sequence - of + SEQUENCES // 2) % SEQUENCES - SEQUENCES // 2
