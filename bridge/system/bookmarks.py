"""Places to come back to: the user's bookmarks, and where the daemon last was."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from worldbridge.app.open_options import OpenOptions
from worldbridge.base.atomic_write import write_atomically
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose

VERSION = 1


class BookmarkError(WorldbridgeError):
    """Bookmarks cannot be read or changed."""


class Bookmark(Struct, frozen=True, omit_defaults=True):
    name: str
    address: str
    eyes: Pose | None = None
    """Without them, the world's own spawn point."""
    opening: OpenOptions = OpenOptions()


class _File(Struct):
    version: int
    places: list[Bookmark]


class _Header(Struct):
    version: int


def bookmarks_path() -> Path:
    return platformdirs.user_data_path("worldbridge") / "bookmarks.json"


def load_bookmarks() -> list[Bookmark]:
    return _read(bookmarks_path())


def find_bookmark(bookmarks: list[Bookmark], name: str) -> Bookmark | None:
    return next((mark for mark in bookmarks if mark.name.casefold() == name.casefold()), None)


def add_bookmark(bookmark: Bookmark, *, wait: bool = True) -> None:
    """It replaces any other of its name. `wait` waits for another program that is editing them."""
    if not bookmark.name.strip():
        raise BookmarkError("a bookmark needs a name")
    with _editing(wait=wait) as bookmarks:
        if old := find_bookmark(bookmarks, bookmark.name):
            bookmarks.remove(old)
        bookmarks.append(bookmark)


def remove_bookmark(name: str) -> None:
    with _editing() as bookmarks:
        if (old := find_bookmark(bookmarks, name)) is None:
            raise BookmarkError(f"there is no bookmark called {name}")
        bookmarks.remove(old)


def load_last_place() -> Bookmark | None:
    return next(iter(_read(_last_place_path())), None)


def save_last_place(place: Bookmark | None) -> None:
    _read(_last_place_path())  # a file that cannot be read is not ours to replace
    write_atomically(_last_place_path(), _encoded([place] if place else []), durable=False)


def _last_place_path() -> Path:
    return platformdirs.user_state_path("worldbridge") / "last-place.json"


@contextmanager
def _editing(*, wait: bool = True) -> Iterator[list[Bookmark]]:
    path = bookmarks_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise BookmarkError("another program is changing the bookmarks; try again") from None
        bookmarks = _read(path)
        yield bookmarks
        write_atomically(path, _encoded(bookmarks))


def _encoded(places: list[Bookmark]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_File(VERSION, places))) + b"\n"


def _read(path: Path) -> list[Bookmark]:
    try:
        text = path.read_text("utf-8-sig")
        if not text.strip("\0 \r\n"):  # as a power cut leaves it
            return []
        if msgspec.json.decode(text, type=_Header).version > VERSION:
            raise BookmarkError(f"{path} was written by a newer Worldbridge")
        return msgspec.json.decode(text, type=_File).places
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BookmarkError(f"cannot read {path}: {reason}. Mend or remove it") from None
