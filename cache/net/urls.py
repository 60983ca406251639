"""URLs as worlds write them, and the paths that they may lead to."""

import os
import time
import unicodedata
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from worldbridge.cache.errors import AssetError

_HOSTLESS = ("atp:", "package:")
_DUMMY_HOST = "http://hostless.invalid"
_CLOCK_TICK_NS = 50_000_000


def resolve(base: str, reference: str) -> str:
    """Makes a reference absolute. One that cannot be parsed is left for the fetcher to refuse."""
    reference = reference.strip().replace("\\", "/")
    try:
        scheme = next((scheme for scheme in _HOSTLESS if base.startswith(scheme)), None)
        if scheme is None:
            return urljoin(base, reference)
        # urljoin resolves only within schemes that it knows.
        joined = urljoin(_DUMMY_HOST + base[len(scheme) :], reference)
    except ValueError:
        return reference
    return scheme + joined[len(_DUMMY_HOST) :] if joined.startswith(_DUMMY_HOST) else joined


def resolve_path(base: str, path: str) -> str:
    """Like `resolve`, for a file name in which `#`, `?` and `%` are only letters."""
    return resolve(base, quote(path.replace("\\", "/")))


def for_download(url: str) -> str:
    """The URL without its fragment. A Dropbox share link becomes the file behind its page."""
    parts = urlsplit(url)._replace(fragment="")
    if parts.hostname in ("dropbox.com", "www.dropbox.com"):
        query = [pair for pair in parse_qsl(parts.query) if pair[0] not in ("dl", "raw")]
        parts = parts._replace(query=urlencode([*query, ("dl", "1")]))
    return parts.geturl()


def without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]


def short_name(url: str) -> str:
    """The last part of the path, which is enough for a message and holds no token."""
    if url.startswith("data:"):
        return "an inline file"
    return unquote(without_query(url).rstrip("/").rpartition("/")[2])[:120] or url


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _names_in(folder: Path) -> dict[str, str]:
    """A folder's names, by their folded forms. It is listed again only when it has changed."""
    changed = folder.stat().st_ctime_ns
    # A second change within a tick of the file system's clock would leave that time as it is.
    settled = abs(time.time_ns() - changed) > _CLOCK_TICK_NS
    return (_listing if settled else _listing.__wrapped__)(folder, changed)


@lru_cache(maxsize=64)
def _listing(folder: Path, _changed: int) -> dict[str, str]:
    return {folded(path.name): path.name for path in reversed(list(folder.iterdir()))}


def find_inside(folder: Path, relative: str) -> Path:
    """The file at a path under a folder, in any letter case, as on the author's own system."""
    try:
        root = folder.resolve()
        path = root
        for name in os.path.normpath(relative.replace("\\", "/").lstrip("/") or ".").split("/"):
            if name != ".." and not (path / name).exists() and path.is_dir():
                name = _names_in(path).get(folded(name), name)
            path = path / name
        path = path.resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise AssetError(f"the path is not usable: {error}") from None
    if not path.is_relative_to(root):
        raise AssetError("the path leads outside the world's folder")
    if not path.is_file():
        raise AssetError("there is no such file")
    return path
