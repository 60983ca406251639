"""The voices that are heard: a stream for each speaker, and one for a server's mix."""

import math
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple, Protocol

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.source.voice_frames import Heard, MixReverb, VoiceFrame
from worldbridge.xr.audio.voice.jitter_buffer import MOST_FRAMES, JitterBuffer
from worldbridge.xr.audio.voice.samples import FRAME_SAMPLES, Samples

MOST_SPEAKERS = 32
_MIX = None
"""The key of a server's mix among the speakers."""
_ECHO_SLACK_FRAMES = 3
"""The microphone takes its frames at other moments than the device, so it may lag by this."""
_RECORDING_TURNS = 20
"""After so many turns with no `take_played`, the microphone counts as closed."""


class Stream(Protocol):
    """A queue of frames that is played without a break."""

    def queued(self) -> int:
        """The number of frames that have yet to be played."""

    def add(self, samples: Samples) -> None: ...
    def place(self, position: Vec3) -> None: ...
    def close(self) -> None: ...


class Output(Protocol):
    least_queued: int
    """The number of frames below which a stream may run dry."""

    @property
    def ready(self) -> bool:
        """Whether there is a device to play on."""

    def open_stream(self, channels: int) -> Stream:
        """A mono stream is placed in space. A stereo one goes straight to the ears."""

    def set_reverb(self, reverb: MixReverb) -> None:
        """Takes the place of the world's own, unless it is dry."""


class _Speaker(NamedTuple):
    buffer: JitterBuffer
    stream: Stream
    unheard: deque[Samples]
    """What the stream was given, and the echo canceller has not seen."""


class VoicePlayback:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._speakers: dict[Hashable, _Speaker] = {}
        self._turns_unrecorded = _RECORDING_TURNS

    @property
    def active(self) -> bool:
        return bool(self._speakers)

    def put(self, frame: Heard) -> None:
        if isinstance(frame, MixReverb):
            self._output.set_reverb(frame)
        elif isinstance(frame, VoiceFrame):
            if all(map(math.isfinite, frame.position)) and (found := self._find(frame.speaker, 1)):
                found.stream.place(frame.position)
                found.buffer.put(frame)
        elif found := self._find(_MIX, 2):
            found.buffer.put(frame)

    def advance(self) -> None:
        """Feeds every stream. Call it at least every 10 ms."""
        self._turns_unrecorded += 1
        slack = _ECHO_SLACK_FRAMES if self._turns_unrecorded < _RECORDING_TURNS else 0
        for key, (buffer, stream, unheard) in list(self._speakers.items()):
            queued = stream.queued()
            while len(unheard) > queued + slack:
                unheard.popleft()  # a reference that comes after its echo is no use
            for samples in buffer.take(queued):
                stream.add(samples)
                unheard.append(samples)
            if buffer.idle and not stream.queued():
                self._speakers.pop(key).stream.close()

    def take_played(self) -> Samples:
        """The next frame of all the voices together, in mono, for the echo canceller."""
        self._turns_unrecorded = 0
        total = np.zeros(FRAME_SAMPLES, np.float32)
        for speaker in self._speakers.values():
            if speaker.unheard:
                total += speaker.unheard.popleft().mean(axis=1, dtype=np.float32)
        return total.clip(-32767, 32767).astype(np.int16)[:, None]

    def clear(self) -> None:
        while self._speakers:
            self._speakers.popitem()[1].stream.close()
        self._output.set_reverb(MixReverb())

    def _find(self, key: Hashable, channels: int) -> _Speaker | None:
        if key not in self._speakers and len(self._speakers) < MOST_SPEAKERS and self._output.ready:
            self._speakers[key] = _Speaker(
                JitterBuffer(channels, self._output.least_queued),
                self._output.open_stream(channels),
                deque(maxlen=2 * MOST_FRAMES),
            )
        return self._speakers.get(key)
