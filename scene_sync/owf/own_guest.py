"""The visitor as a guest of a room: what is to be sent of their figure, voice and chat."""

import time
from collections import deque
from collections.abc import Callable

from msgspec import msgpack

from worldbridge.base.maths import FORWARD, add, rotate
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import Tracking
from worldbridge.scene_sync.owf import live_frames, messages
from worldbridge.scene_sync.owf.live_frames import Hidden, LiveFrame, Model, Voice
from worldbridge.scene_sync.owf.live_queue import LiveQueue
from worldbridge.scene_sync.source.messages import Say, VisitorBody, VisitorModel
from worldbridge.scene_sync.source.session import Session
from worldbridge.scene_sync.source.voice_frames import MicrophoneFrame

PRESENCE_INTERVAL = 0.2
_MOST_LINES = 1000


class OwnGuest:
    """It lasts for the whole visit, and tells each new connection everything again."""

    def __init__(
        self,
        session: Session,
        on_change: Callable[[], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._session, self._on_change, self._clock = session, on_change, clock
        self._began = clock()
        self._tracking: Tracking | None = None
        self._model = ""
        self._lines: deque[str] = deque(maxlen=_MOST_LINES)
        self._connected = False
        self._live: LiveQueue | None = None
        """None unless the room takes live frames."""
        self._told: Pose | None = None
        self._told_at = 0.0
        session.handle(VisitorModel, self._wear)
        session.handle(VisitorBody, self._move)
        session.handle(Say, self._say)

    @property
    def must_rejoin(self) -> bool:
        """Without live frames, the only way to take a figure out of a room is to leave it."""
        return self._told is not None and self._tracking is None and self._live is None

    def connect(self, *, live: bool) -> None:
        self._connected = True
        self._session.chat.set_available(True)
        if live:
            self._live = LiveQueue(self._on_change)
            self._session.voice.open(self._speak)
            self._queue(Model(self._model))
            self._queue_body()
        self._on_change()

    def disconnect(self) -> None:
        self._connected, self._live, self._told = False, None, None
        self._session.chat.set_available(False)

    def take(self) -> list[str | bytes]:
        """Returns the text frames and the binary frames that are due."""
        if not self._connected:
            return []
        now = self._clock()
        frames: list[str | bytes] = [messages.Say(line).encode() for line in self._lines]
        self._lines.clear()
        frames += self._live.take(now) if self._live else ()
        eyes = self._tracking.eyes if self._tracking else None
        if eyes and eyes != self._told and now - self._told_at >= PRESENCE_INTERVAL:
            self._told, self._told_at = eyes, now
            ahead = add(eyes.position, rotate(eyes.rotation, FORWARD))
            frames.append(messages.Here(eyes.position, ahead).encode())
        return frames

    def _wear(self, model: VisitorModel) -> None:
        self._model = model.url
        self._queue(Model(model.url))

    def _move(self, body: VisitorBody) -> None:
        tracking = body.figure.tracking if body.figure else None
        before, self._tracking = self._tracking, tracking
        if tracking != before:
            self._queue_body()
            self._on_change()

    def _queue_body(self) -> None:
        if self._tracking:
            self._queue(live_frames.body_of(self._tracking, self._clock() - self._began))
        elif self._live:
            self._queue(Hidden())
            self._told = None

    def _say(self, line: Say) -> None:
        """A line that begins with a slash is text like any other. A long one goes in parts."""
        text, most = line.text, messages.LONGEST_CHAT
        step = most if len(text.encode()) <= most else most // 4
        self._lines += (text[start : start + step] for start in range(0, len(text), step))
        self._on_change()

    def _speak(self, frame: MicrophoneFrame) -> None:
        if self._tracking:
            spoken_at = self._clock() - self._began
            self._queue(Voice(spoken_at, frame.sequence, frame.opus, min(frame.loudness, 1.0)))
        elif not self._session.request.link.share_presence:
            self._session.voice.silence("a room hears only those it sees (link.share_presence)")

    def _queue(self, frame: LiveFrame) -> None:
        if self._live:
            self._live.put(0, frame, msgpack.encode(frame), self._clock())
