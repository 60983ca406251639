"""The payloads that pass between a visitor and the audio mixer."""

import math
import struct
from collections.abc import Sequence

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.overte.audio.codecs import FRAME_SAMPLES
from worldbridge.scene_sync.overte.wire import PacketError, Reader, long_text
from worldbridge.scene_sync.source.voice_frames import MixReverb

Box = tuple[Vec3, Vec3]
"""The lowest corner and the size of our body, which the mixer needs for personal space."""

_LONGEST_REVERB = 20.0
_MONO = b"\0"


def write_negotiation(codecs: Sequence[str]) -> bytes:
    return bytes([len(codecs)]) + b"".join(map(long_text, codecs))


def write_speech(sequence: int, codec: str, head: Pose, box: Box, sound: bytes) -> bytes:
    return struct.pack("<H", sequence) + long_text(codec) + _MONO + _place(head, box) + sound


def write_silence(sequence: int, codec: str, head: Pose, box: Box) -> bytes:
    count = struct.pack("<H", FRAME_SAMPLES)  # twice as many would declare a stereo microphone
    return struct.pack("<H", sequence) + long_text(codec) + count + _place(head, box)


def read_selection(reader: Reader) -> str:
    return reader.text("<I")


def read_mix(reader: Reader) -> tuple[int, str, bytes]:
    """Returns the sequence number, the codec and the encoded frame."""
    return reader.unpack("<H")[0], reader.text("<I"), reader.take(reader.left)


def read_silence(reader: Reader) -> int:
    """Returns the sequence number. Its count of samples always amounts to one frame."""
    sequence, _codec, _count = reader.unpack("<H")[0], reader.text("<I"), reader.unpack("<I")
    return int(sequence)


def read_environment(reader: Reader) -> MixReverb:
    reader.take(1)  # its one flag says no more than its length does
    if not reader.left:
        return MixReverb()
    seconds, percent = _finite(reader, 2)
    return MixReverb(min(max(seconds, 0.0), _LONGEST_REVERB), min(max(percent / 100, 0.0), 1.0))


def read_muted_sphere(reader: Reader) -> tuple[Vec3, float]:
    x, y, z, radius = _finite(reader, 4)
    return (x, y, z), radius


def _finite(reader: Reader, count: int) -> tuple[float, ...]:
    numbers = reader.unpack(f"<{count}f")
    if not all(map(math.isfinite, numbers)):
        raise PacketError("a number from the audio mixer is not finite")
    return numbers


def _place(head: Pose, box: Box) -> bytes:
    return struct.pack("<13f", *head.position, *head.rotation, *box[0], *box[1])
