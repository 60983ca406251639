"""The worlds that were visited last. Their file holds no secret, and nothing depends on it."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import platformdirs
from msgspec import Struct

from worldbridge.app.open_options import OpenOptions
from worldbridge.base.atomic_write import write_atomically
from worldbridge.scene_sync.address import scheme_of, without_secret
from worldbridge.system.bookmarks import Bookmark

log = logging.getLogger(__name__)

VERSION = 1
_MOST = 30
_LONGEST_NAME, _LONGEST_ADDRESS = 120, 2000
_LARGEST_FILE = 1 << 19


class _File(Struct):
    version: int
    places: Any = ()


def recent_path() -> Path:
    return platformdirs.user_state_path("worldbridge") / "recent.json"


def load_recent() -> list[Bookmark]:
    """The latest first. What is damaged is left out."""
    stored, places = _read(), []
    if stored.version == VERSION and isinstance(stored.places, list):
        for entry in stored.places[:_MOST]:
            with suppress(msgspec.ValidationError):
                places.append(msgspec.convert(entry, Bookmark))
    return places


def add_recent(place: Bookmark) -> None:
    """Keeps its name, its address and a model's axes. A newer Worldbridge's file is left alone."""
    address = without_secret(place.address)
    if _may_hold_secret(address) or len(address) > _LONGEST_ADDRESS or _read().version > VERSION:
        return
    axes = OpenOptions(units=place.opening.units, up=place.opening.up)
    latest = Bookmark(place.name[:_LONGEST_NAME], address, None, axes)
    places = [latest, *(one for one in load_recent() if one.address != address)]
    data = msgspec.json.encode({"version": VERSION, "places": places[:_MOST]})
    try:
        write_atomically(recent_path(), data, durable=False)
    except OSError as error:
        log.warning("cannot remember the recent worlds: %s", error.strerror)


def _may_hold_secret(address: str) -> bool:
    """A query or a user's name may be a token, and the address would not open without it."""
    if scheme_of(address) in ("file", "name", "hifi"):
        return False
    parts = urlsplit(address)
    return bool(parts.query or parts.fragment or parts.username)


def _read() -> _File:
    with suppress(OSError, ValueError, RecursionError):
        if (path := recent_path()).is_file() and path.stat().st_size <= _LARGEST_FILE:
            return msgspec.json.decode(path.read_bytes(), type=_File)
    return _File(VERSION)
