"""Recognises a download as a local file that has been loaded, so that it is not baked again.

That happens when the user hosts the world that they are in. A local file is known by its size and
times, and a download by its digest, so a local file is hashed only when a download has its size.
"""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from worldbridge.cache.disk.store import digest_of, identity_of
from worldbridge.cache.types.reference import Fetched

_MOST_SIZES = 4096
_MOST_OF_ONE_SIZE = 256


class LocalFiles:
    """The local files that any world has loaded lately."""

    def __init__(self) -> None:
        self._by_size: OrderedDict[int, dict[Fetched, str]] = OrderedDict()
        """Each has its digest, once that is known."""

    def note(self, file: Fetched) -> None:
        with suppress(OSError):
            size = Path(file.path).stat().st_size
            files = self._by_size[size] = self._by_size.pop(size, {})
            files.setdefault(file, "")
            if len(files) > _MOST_OF_ONE_SIZE:
                del files[next(iter(files))]
            if len(self._by_size) > _MOST_SIZES:
                self._by_size.popitem(last=False)

    async def equal_to(self, download: Fetched) -> list[Fetched]:
        """Returns those that had the download's bytes when they were loaded."""
        try:
            files = self._by_size.get(Path(download.path).stat().st_size, {})
        except OSError:
            return []
        for file in list(files):
            if files.get(file) == "":
                files[file] = await asyncio.to_thread(_digest_if_unchanged, file)
        return [file for file, digest in files.items() if digest == download.identity]


def _digest_if_unchanged(file: Fetched) -> str:
    path = Path(file.path)
    with suppress(OSError):
        # Before, since it may have become a pipe; and after, since it may have been saved again.
        if identity_of(path) == file.identity:
            digest = digest_of(path)
            if identity_of(path) == file.identity:
                return digest
    return "changed"
