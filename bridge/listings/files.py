"""The process that lists a folder's worlds, models and folders."""

import os
import re
import socket
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.base.responder import respond
from worldbridge.listings.listing import Query, Row, Window, window_of
from worldbridge.scene_sync.address import FILE_ENDINGS
from worldbridge.scene_sync.source.chat import as_line

_MOST_ENTRIES = 200_000
_LONGEST_NAME = 80
_NEEDS_QUOTING = re.compile("[#?&]")


def main(connection: socket.socket) -> None:
    respond(connection, Query, _answer)


def _answer(query: Query) -> Window:
    entries, names = _entries(query.source)
    return window_of(query, names, lambda index: _row(entries[index]))


@lru_cache(1)
def _entries(folder: bytes) -> tuple[list[os.DirEntry[bytes]], list[str]]:
    """Folders come first, and hidden things not at all."""
    try:
        with os.scandir(folder) as scan:
            found = list(islice(scan, _MOST_ENTRIES + 1))
    except OSError as error:
        raise WorldbridgeError(f"this folder cannot be read: {error.strerror}") from None
    if len(found) > _MOST_ENTRIES:
        raise LimitError(f"this folder is over the limit of {_MOST_ENTRIES:,} entries")
    entries = sorted(filter(_is_listed, found), key=lambda e: (not _is_folder(e), _folded(e)))
    return entries, list(map(_folded, entries))


def _is_listed(entry: os.DirEntry[bytes]) -> bool:
    with suppress(OSError):  # such as a link to itself
        opens = entry.is_dir() or (entry.is_file() and _folded(entry).endswith(FILE_ENDINGS))
        return opens and not entry.name.startswith(b".")
    return False


def _is_folder(entry: os.DirEntry[bytes]) -> bool:
    return entry.is_dir() and not _folded(entry).endswith(".world")


def _folded(entry: os.DirEntry[bytes]) -> str:
    return entry.name.decode(errors="replace").casefold()


def _row(entry: os.DirEntry[bytes]) -> Row:
    name = as_line(entry.name.decode(errors="replace"), _LONGEST_NAME)
    if _is_folder(entry):
        return Row(name, "folder", folder=entry.path)
    try:
        path = entry.path.decode()
        detail = "world" if entry.is_dir() else _size(entry.stat().st_size)
    except UnicodeDecodeError:
        return Row(name, "its path is not UTF-8")
    except OSError as error:
        return Row(name, str(error.strerror).lower())
    # In a plain path, such marks would be taken for the start of a location or a PIN.
    return Row(name, detail, Path(path).as_uri() if _NEEDS_QUOTING.search(path) else path)


def _size(size: int) -> str:
    if size >= 999_500:  # which would round to 1000 kB
        return f"{size / 1e6:,.1f} MB"
    return f"{size / 1e3:.0f} kB" if size >= 1000 else f"{size} B"
