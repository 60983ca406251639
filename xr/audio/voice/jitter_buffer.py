"""Turns frames that come late, twice, out of order or never into one unbroken stream.

The output's own queue is the buffer: a frame goes there as soon as those before it have. Only when
that queue is about to run dry is a missing frame made up. If later frames have come, it was lost,
and the stream moves on. If not, it may only be late, so the stream waits for it, and the delay has
grown by a frame. Delay that was not needed for two seconds is dropped, in the pauses of speech.
"""

from collections.abc import Iterator

from worldbridge.scene_sync.source.voice_frames import SEQUENCES, frames_ahead
from worldbridge.xr.audio.voice.decoder import Encoded, VoiceDecoder
from worldbridge.xr.audio.voice.samples import Samples, loudness_of, silence

MOST_FRAMES = 40
"""The longest delay. What would wait longer is dropped."""
_SPARE_FRAMES = 1
"""Enough to wait for the copy that the frame after a lost one carries."""
_WINDOW_FRAMES = 200
_MOST_CONCEALED = 12
_QUIET = 0.003
_DROP_AT_ONCE_ABOVE = 8
"""With this many frames too many, it does not wait for a pause, which music never has."""


class JitterBuffer:
    """It has no clock: time passes as the output's queue shrinks."""

    def __init__(self, channels: int, least_queued: int) -> None:
        """`least_queued` is the number of frames below which the output may run dry."""
        self._decoder = VoiceDecoder(channels)
        self._least_queued = least_queued
        self._held: dict[int, Encoded] = {}
        self._next: int | None = None
        self._starting = False
        self._concealed = 0
        """Frames made up in a row while nothing came."""
        self._surplus = 0
        self._least_depth, self._window_left = MOST_FRAMES, _WINDOW_FRAMES

    @property
    def idle(self) -> bool:
        """Whether the stream has stopped. Its next frame may then have any sequence number."""
        return self._next is None

    def put(self, frame: Encoded) -> None:
        sequence = frame.sequence % SEQUENCES
        if self._next is None:
            self._next, self._starting, self._concealed = sequence, True, 0
        elif (ahead := frames_ahead(sequence, self._next)) < 0:
            return
        elif ahead >= MOST_FRAMES:
            self._held.clear()
            self._next = sequence
        self._held[sequence] = frame

    def take(self, queued: int) -> Iterator[Samples]:
        """Yields what to add to an output in which so many frames have yet to be played."""
        if self._starting:
            self._starting = False
            while queued + len(self._held) <= self._least_queued + _SPARE_FRAMES:
                queued += 1
                yield silence(self._decoder.channels)
        while self._next is not None:
            if frame := self._held.pop(self._next, None):
                self._next, self._concealed = (self._next + 1) % SEQUENCES, 0
                samples = self._decoder.decode(frame)
                if self._should_drop(samples, queued):
                    continue
            elif queued < self._least_queued:
                samples = self._conceal(self._next)
            else:
                return
            self._note_depth(queued)
            queued += 1
            yield samples

    def _conceal(self, sequence: int) -> Samples:
        following = (sequence + 1) % SEQUENCES
        if self._held:
            self._next = following
        else:
            self._concealed += 1
            if self._concealed >= _MOST_CONCEALED:
                self._next = None
        self._surplus = 0
        return self._decoder.conceal(self._held.get(following))

    def _should_drop(self, samples: Samples, queued: int) -> bool:
        if queued >= MOST_FRAMES:
            return True
        if self._surplus > _DROP_AT_ONCE_ABOVE or (self._surplus and loudness_of(samples) < _QUIET):
            self._surplus -= 1
            return True
        return False

    def _note_depth(self, queued: int) -> None:
        self._least_depth = min(self._least_depth, queued)
        self._window_left -= 1
        if not self._window_left:
            self._surplus = max(self._least_depth - self._least_queued - _SPARE_FRAMES, 0)
            self._least_depth, self._window_left = MOST_FRAMES, _WINDOW_FRAMES
