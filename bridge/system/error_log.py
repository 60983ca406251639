"""The latest warnings and errors of the daemon and the viewer, kept on disk for a bug report."""

import faulthandler
import logging
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.system.terminal import SayOnce, one_line, plain

log = logging.getLogger(__name__)

_FILE_BYTES = 1 << 17
_LONGEST_MESSAGE = 1000
_LONGEST_TRACE = 6000
_TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def log_path() -> Path:
    return platformdirs.user_state_path("worldbridge") / "errors.log"


def recent_errors(count: int = 50) -> list[str]:
    """The latest entries, oldest first: a time, a level, a message, and any trace, indented."""
    path = log_path()
    text = _read(path.with_name(f"{path.name}.1")) + _read(path) + _crash_entry()
    return re.findall(r"^\S.*(?:\n .*)*", plain(text), re.MULTILINE)[-count:]


@contextmanager
def keep_errors() -> Iterator[None]:
    """Keeps what is logged, an exception that ends the block, and the trace of a crash.

    Only one process may write the files, so the caller must hold the control socket.
    """
    with ExitStack() as stack:
        # Not the root logger, which would show on the terminal what `cli` is about to say.
        ending = logging.Logger(__name__)
        try:
            ending.addHandler(_open(stack))
        except OSError as error:
            log.warning("errors will not be kept in %s: %s", log_path(), error.strerror)
            ending.disabled = True
        try:
            yield
        except Exception as error:
            ending.error("ended: %s", error, exc_info=not isinstance(error, WorldbridgeError))
            raise


def _open(stack: ExitStack) -> logging.Handler:
    path = log_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handler = RotatingFileHandler(path, maxBytes=_FILE_BYTES, backupCount=1, encoding="utf-8")
    stack.callback(handler.close)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(_EntryFormatter())
    handler.addFilter(SayOnce())
    if crash := _crash_entry():
        handler.emit(logging.makeLogRecord({"entry": crash.rstrip()}))
    logging.getLogger().addHandler(handler)
    stack.callback(logging.getLogger().removeHandler, handler)
    # A crashing process can write only to a file that is open already, so this one never rotates.
    faulthandler.enable(stack.enter_context(_crash_path().open("w")))
    stack.callback(faulthandler.disable)
    return handler


class _EntryFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if entry := getattr(record, "entry", ""):
            return entry
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        level = record.levelname.lower()
        return _entry(record.created, level, record.getMessage(), trace[-_LONGEST_TRACE:])


def _entry(when: float, level: str, message: str, trace: str) -> str:
    stamp = time.strftime(_TIME_FORMAT, time.localtime(when))
    lines = [f"    {line}" for line in plain(trace).split("\n") if line.strip()]
    return "\n".join([f"{stamp} {level}: {one_line(message[:_LONGEST_MESSAGE])}", *lines])


def _crash_path() -> Path:
    return log_path().with_name("crash.log")


def _crash_entry() -> str:
    """The crash that ended the last run, if one did. The next run moves it into the log."""
    if not (text := _read(_crash_path()).strip()):
        return ""
    cause, _, trace = text.partition("\n")
    return _entry(_crash_path().stat().st_mtime, "crash", cause, trace[:_LONGEST_TRACE])


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
