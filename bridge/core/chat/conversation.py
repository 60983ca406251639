"""The lines that have been said during a visit."""

from collections import deque
from itertools import dropwhile
from typing import NamedTuple

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import Vec3
from worldbridge.core.chat.choices import Choices
from worldbridge.core.events import ChatEvent
from worldbridge.core.frame import Frame
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.chat import LONGEST_LINE, as_line
from worldbridge.scene_sync.source.messages import Chat, Say

_MOST_LINES = 200
_LEAST_SECONDS, _MOST_SECONDS, _SECONDS_A_CHARACTER = 6.0, 16.0, 0.06


class Line(NamedTuple):
    sender: PeerId | None
    """None for the visitor."""
    name: str
    text: str
    everywhere: bool
    until: float
    """The world time by which it has been read, and so need not be shown unasked."""


def checked_line(text: str) -> str:
    """The text as a line that may be said, or an error that says why it may not."""
    if len(line := as_line(text, len(text))) > LONGEST_LINE:
        raise WorldbridgeError(
            f"the line has {len(line):,} characters, and the limit is {LONGEST_LINE:,}"
        )
    if not line:
        raise WorldbridgeError("there is nothing to say: the line is empty")
    return line


class Conversation:
    def __init__(self, frame: Frame, choices: Choices) -> None:
        self._frame, self._choices = frame, choices
        self.own_name = "Visitor"
        self._lines: deque[Line] = deque(maxlen=_MOST_LINES)
        self._quiet_from = 0.0

    def lines(self) -> list[Line]:
        """The latest lines, oldest first, without those of people who are ignored now."""
        return [line for line in self._lines if line.sender not in self._choices.ignored]

    def recent(self) -> list[Line]:
        """The lines from the first that is still being read."""
        if (now := self._frame.time) >= self._quiet_from:
            return []
        return list(dropwhile(lambda line: line.until <= now, self.lines()))

    def hear(self, chat: Chat) -> None:
        if chat.sender not in self._choices.ignored:
            self._add(chat.sender, chat.name, chat.text, everywhere=chat.everywhere)

    def say(self, text: str, position: Vec3, *, everywhere: bool) -> None:
        """Adds the visitor's line, and emits it as a `Say`."""
        text = checked_line(text)
        self._add(None, self.own_name, text, everywhere=everywhere)
        self._frame.emit(Say(text, everywhere, position))

    def _add(self, sender: PeerId | None, name: str, text: str, *, everywhere: bool) -> None:
        now = self._frame.time
        time = (self._frame.tick + 1) * TICK  # like other acts, it takes effect in the next tick
        until = now + min(_LEAST_SECONDS + len(text) * _SECONDS_A_CHARACTER, _MOST_SECONDS)
        self._lines.append(Line(sender, name, text, everywhere, until))
        self._quiet_from = max(self._quiet_from, until)
        self._frame.emit(ChatEvent(round(time, 4), name, text))
