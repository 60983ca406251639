"""What reaches a terminal or a log. A world's text is only text, and a log says a thing once."""

import logging
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Sequence

import msgspec

_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_ERASE_LINE = "\r\x1b[K"
_REMEMBERED_MESSAGES = 4096
_PROGRESS_INTERVAL = 0.2


def plain(text: str) -> str:
    """The text, with each character that could steer a terminal shown as a replacement mark."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", plain(text).strip()).replace("\t", " ")


def print_json(value: object) -> None:
    text = msgspec.json.encode(value).decode()
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    lines = [[one_line(f"|{cell}")[1:] for cell in row] for row in rows]  # keeping any indent
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


class SayOnce(logging.Filter):
    """Drops a warning that was given before, and any message that repeats its logger's last."""

    def __init__(self) -> None:
        super().__init__()
        self._warnings: dict[str, None] = {}
        self._last: dict[str, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            repeated = self._last.get(record.name) == message
            self._last[record.name] = message
            return not repeated
        if message in self._warnings:
            return False
        self._warnings[message] = None
        if len(self._warnings) > _REMEMBERED_MESSAGES:
            del self._warnings[next(iter(self._warnings))]
        return True


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        line = level + one_line(record.getMessage())
        if record.exc_info:
            line += "\n" + plain(self.formatException(record.exc_info))
        return _ERASE_LINE + line if sys.stderr.isatty() else line


def start_logging() -> None:
    """Logs to standard error. `WORLDBRIDGE_LOG=debug` shows more, and `error` less."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    handler.addFilter(SayOnce())
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    wanted = os.environ.get("WORLDBRIDGE_LOG", "info").upper()
    level = logging.getLevelNamesMapping().get(wanted, logging.INFO)
    logging.getLogger("worldbridge").setLevel(level)
    threading.excepthook = _log_thread_failure


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    name = failure.thread.name if failure.thread else "unknown"
    error = failure.exc_value
    logging.getLogger(__name__).error("the thread %s failed: %r", name, error, exc_info=error)


class ProgressLine:
    """A line of standard error that is rewritten in place. It shows only on a terminal."""

    def __init__(self) -> None:
        self._enabled = sys.stderr.isatty()
        self._text = ""
        self._next_time = 0.0

    @property
    def due(self) -> bool:
        return self._enabled and time.monotonic() >= self._next_time

    def show(self, text: str) -> None:
        self._next_time = time.monotonic() + _PROGRESS_INTERVAL
        if self._enabled and text != self._text:
            self._text = text
            width = shutil.get_terminal_size().columns - 1
            print(_ERASE_LINE + one_line(text)[:width], end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        self.show("")
