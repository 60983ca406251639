"""Which controls the user has used or dismissed, so that their labels show no more."""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from worldbridge.base.atomic_write import write_atomically

log = logging.getLogger(__name__)

_LARGEST_FILE = 1 << 16


def learned_path() -> Path:
    return platformdirs.user_state_path("worldbridge") / "learned-controls.json"


def load_learned() -> set[str]:
    """A missing or damaged file means that the labels show again."""
    with suppress(OSError, ValueError):
        if (path := learned_path()).is_file() and path.stat().st_size <= _LARGEST_FILE:
            return msgspec.json.decode(path.read_bytes(), type=set[str])
    return set()


def save_learned(names: set[str]) -> None:
    try:
        write_atomically(learned_path(), msgspec.json.encode(sorted(names)), durable=False)
    except OSError as error:
        log.warning("cannot remember which controls you have used: %s", error.strerror)
