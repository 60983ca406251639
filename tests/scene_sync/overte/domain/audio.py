"""The test domain's audio mixer. It shares no code with the client, and really mixes."""

import io
import math
import struct
import zlib
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import opuslib_next

from tests.scene_sync.overte.domain.nodes import Guest, Node

RATE, SAMPLES, FRAME = 24_000, 240, 0.01
MISMATCHES_BORNE, FRAMES_HELD, BUBBLE = 10, 12, 2.4


def string(text):
    return struct.pack("<I", len(text)) + text.encode()


class Stream(io.BytesIO):
    def numbers(self, layout):
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def string(self):
        return self.read(*self.numbers("I")).decode()


class Codec:
    def __init__(self, name):
        self.name = name
        if name == "opus":
            self.decoder = opuslib_next.Decoder(RATE, 1)
            self.encoder = opuslib_next.Encoder(RATE, 2, "voip")
            self.encoder.bitrate, self.encoder.complexity = 128_000, 3

    def decode(self, data):
        if self.name == "opus":
            data = self.decoder.decode(data, SAMPLES)
        elif self.name == "zlib":
            size, data = int.from_bytes(data[:4]), zlib.decompress(data[4:])
            assert size == len(data)
        assert len(data) == 2 * SAMPLES
        return np.frombuffer(data, "<i2")

    def conceal(self):
        return self.decode(b"") if self.name == "opus" else np.zeros(SAMPLES)

    def encode(self, data):
        if self.name == "opus":
            return self.encoder.encode(data, SAMPLES)
        return len(data).to_bytes(4) + zlib.compress(data) if self.name == "zlib" else data


@dataclass
class Listener(Guest):
    codec: Codec = field(default_factory=lambda: Codec(""))
    position: np.ndarray | None = None
    """None until it has sent a frame, and until then it is sent no mix."""
    rotation: tuple = (0, 0, 0, 1)
    box: tuple = ()
    frames: deque = field(default_factory=lambda: deque(maxlen=FRAMES_HELD))
    expected: int | None = None
    received: int = 0
    mismatches: int = 0
    ignored: set = field(default_factory=set)
    bubble: bool = False
    reverb: tuple | None = None
    speaking: bool = False

    def pop(self):
        """Its next frame, or None for silence. Speech that runs dry is drawn out by a frame."""
        if not self.frames:
            was_speaking, self.speaking = self.speaking, False
            return self.codec.conceal() if was_speaking else None
        self.speaking = self.frames[0] is not None
        return self.frames.popleft()


def local(direction, rotation):
    """A direction of the world, as something with that rotation sees it."""
    axis, w = -np.array(rotation[:3]), rotation[3]
    return direction + 2 * np.cross(axis, np.cross(axis, direction) + w * direction)


def gains(speaker, listener):
    """Of the left and the right ear. Panning stands in for the real mixer's HRTF."""
    offset = speaker.position - listener.position
    distance = max(np.linalg.norm(offset), 1e-6)
    facing = -local(-offset / distance, speaker.rotation)[2]
    off_axis = 1 - 0.8 * math.acos(np.clip(facing, -1, 1)) / math.pi
    angle = (0.8 * local(offset / distance, listener.rotation)[0] + 1) * math.pi / 4
    return min(off_axis * 2 / distance, 2) * np.array([math.cos(angle), math.sin(angle)])


def bubbles_touch(one, other):
    (corner, size), (their_corner, their_size) = (np.reshape(g.box, (2, 3)) for g in (one, other))
    apart = np.abs(corner + size / 2 - their_corner - their_size / 2)
    return (one.bubble or other.bubble) and (apart <= BUBBLE * (size + their_size) / 2).all()


class AudioMixer(Node):
    role, guest_type = b"M", Listener

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.preferred = ["opus", "zlib", "pcm"]
        self.reverb = None
        """The time in seconds and the wet level in percent, for everyone."""
        self.mix_due = network.now

    def mute(self, guest):
        self.tell(guest, 28, b"")

    def mute_around(self, centre, radius):
        for guest in self.guests.values():
            self.tell(guest, 17, struct.pack("<4f", *centre, radius))

    def select(self, guest, name):
        guest.codec = Codec(name)
        self.tell(guest, 65, string(name))

    def serve(self, kind, payload, guest):
        stream = Stream(payload)
        if kind in (9, 12):
            self.take_frame(kind, stream, guest)
        elif kind == 64:
            offered = [stream.string() for _ in range(*stream.numbers("B"))]
            self.select(guest, next((name for name in self.preferred if name in offered), ""))
        elif kind == 30:
            (on,) = stream.numbers("?")
            for identity in iter(lambda: stream.read(16), b""):
                assert len(identity) == 16
                (guest.ignored.add if on else guest.ignored.discard)(identity)
        elif kind == 69:
            (guest.bubble,) = stream.numbers("?")
        else:
            self.domain.faults.append(f"the audio mixer was sent packet {kind}")
        if stream.read():
            self.domain.faults.append(f"packet {kind} has bytes left over")

    def take_frame(self, kind, stream, guest):
        (sequence,), codec = stream.numbers("H"), stream.string()
        mono = stream.numbers("B") == (0,) if kind == 9 else stream.numbers("H") == (SAMPLES,)
        position, rotation, box = (stream.numbers(layout) for layout in ("3f", "4f", "6f"))
        sound = stream.read() if kind == 9 else None
        if not (mono and np.isfinite(position + box).all() and min(box[3:]) > 0):
            return self.domain.faults.append("a frame is stereo, or is nowhere")
        if abs(math.hypot(*rotation) - 1) > 1e-3:
            return self.domain.faults.append("a frame's orientation is no rotation")
        guest.position, guest.rotation, guest.box = np.array(position), rotation, box
        guest.received += 1
        missed = 0 if guest.expected is None else (sequence - guest.expected) % 65536
        if missed > 32768:
            return None  # late
        guest.expected = (sequence + 1) % 65536
        guest.frames.extend(guest.codec.conceal() for _ in range(min(missed, FRAMES_HELD)))
        if sound is None:
            guest.frames.extend([None] * (len(guest.frames) < 2))  # a backlog sheds its silence
        elif (codec or "pcm") == (guest.codec.name or "pcm"):
            guest.frames.append(guest.codec.decode(sound))
            guest.mismatches = 0
        elif (mismatches := guest.mismatches + 1) > MISMATCHES_BORNE:
            guest.mismatches = 0
            self.tell(guest, 65, string(guest.codec.name))
        else:
            guest.mismatches = mismatches
        return None

    def tick(self):
        super().tick()
        self.mix_due = max(self.mix_due, self.network.now - FRAMES_HELD * FRAME)
        while self.mix_due <= self.network.now:
            self.mix_due += FRAME
            present = [guest for guest in self.guests.values() if guest.position is not None]
            popped = [(guest, guest.pop()) for guest in present]
            for listener in present:
                self.send_mix(listener, [pair for pair in popped if pair[1] is not None])

    def send_mix(self, listener, spoken):
        mix = np.zeros((SAMPLES, 2))
        for speaker, frame in spoken:
            parted = speaker.id in listener.ignored or listener.id in speaker.ignored
            if not (speaker is listener or parted or bubbles_touch(speaker, listener)):
                mix += np.outer(frame, gains(speaker, listener))
        start = struct.pack("<H", listener.sequence % 65536) + string(listener.codec.name)
        listener.sequence += 1
        if mix.any():
            samples = mix.clip(-32767, 32767).astype("<i2").tobytes()
            self.tell(listener, 8, start + listener.codec.encode(samples))
        else:
            self.tell(listener, 12, start + struct.pack("<I", 2 * SAMPLES))
        if listener.reverb != self.reverb or listener.sequence % 100 == 0:
            listener.reverb = self.reverb
            levels = struct.pack("<2f", *self.reverb) if self.reverb else b""
            self.tell(listener, 36, bytes([0x80 if self.reverb else 0]) + levels)
            self.tell(listener, 18, struct.pack("<BH", 3, 1) + bytes(152))
