"""The limits on chat, which hold whatever the protocol."""

import re
import time
from collections.abc import Callable

from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.messages import Chat, ChatStatus

LONGEST_LINE = 1000
LONGEST_NAME = 64
_LINES_A_SECOND_EACH = 5
_LINES_A_SECOND = 25
_BURST_SECONDS = 10
_MOST_SENDERS = 1000
# Control characters, line breaks, overrides of the text's direction, and halves of UTF-16 pairs.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def without_controls(text: str) -> str:
    """The text with a space in place of line breaks, and of whatever could steer a terminal."""
    return _NOT_TEXT.sub(" ", text)


def as_line(text: str, longest: int = LONGEST_LINE) -> str:
    """What someone typed, as one line that no terminal obeys. An ellipsis shows any cut."""
    text = without_controls(text).strip()
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _bucket(a_second: float) -> TokenBucket:
    return TokenBucket(a_second, a_second * _BURST_SECONDS)


class IncomingChat:
    """Passes other people's lines to the world. One who floods loses only their own lines."""

    def __init__(
        self,
        emit: Callable[[Chat | ChatStatus], None],
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._emit, self._warn, self._clock = emit, warn, clock
        self._everyone = _bucket(_LINES_A_SECOND)
        self._senders: dict[PeerId, TokenBucket] = {}

    def set_available(self, available: bool) -> None:
        """Tells the world whether what the visitor says would be passed on now."""
        self._emit(ChatStatus(available))

    def show(self, line: Chat) -> None:
        if not (text := as_line(line.text)):
            return
        if len(self._senders) >= _MOST_SENDERS:
            self._senders.clear()
        sender = self._senders.setdefault(line.sender, _bucket(_LINES_A_SECOND_EACH))
        now = self._clock()
        if sender.take(now) and self._everyone.take(now):
            name = as_line(line.name, LONGEST_NAME) or "anonymous"
            self._emit(Chat(line.sender, name, text, line.everywhere))
        else:
            self._warn(
                f"some chat is left out: the limit is {_LINES_A_SECOND_EACH} lines a second "
                f"from one person, and {_LINES_A_SECOND} from all"
            )
