"""Fetches scripts and what they include, under the world's own rules for addresses."""

import asyncio
import re
from pathlib import Path

from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.base.text import as_text
from worldbridge.cache.net import urls
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.scene_sync.overte.scripting.protocol import File
from worldbridge.scene_sync.settings import ScriptSettings

_KEPT_FILES = 16
"""The text that is kept in memory, as a multiple of the largest file."""
_ADDRESS = re.compile(r"(https?|atp|file|qrc):[^\n]*|[^\n(){};=]*(\?\S*)?", re.IGNORECASE)
_INCLUSION = re.compile(r"\b(?:Script\.include|require)\s*\(([^()]{1,2000})\)")
_FILE_NAME = re.compile(r"""["']([^"'\s]+\.js(?:on)?)["']""")


def is_inline(source: str) -> bool:
    """Whether a `script` property holds code, and not an address."""
    return not _ADDRESS.fullmatch(source.strip())


class ScriptFiles:
    def __init__(self, fetcher: Fetcher, limits: ScriptSettings) -> None:
        self._fetcher, self._limits = fetcher, limits
        self._fetches: dict[str, asyncio.Task[File]] = {}
        self._sizes: dict[str, int] = {}

    def get(self, url: str) -> asyncio.Task[File]:
        """The fetch of a file, which all who want it share. A failure is a `File` too."""
        if url not in self._fetches:
            self._fetches[url] = asyncio.create_task(self._fetch(url))
        return self._fetches[url]

    def forget(self, url: str) -> None:
        """Has a file fetched again when it is next wanted."""
        if self._sizes.pop(url, None) is not None:
            del self._fetches[url]

    async def prefetch(self, file: File) -> None:
        """Fetches what a script seems to include, so that the engine need not wait for it."""
        seen, level = {file.url}, [file]
        while level:
            named = dict.fromkeys(
                urls.resolve(parent.url, name)
                for parent in level
                for arguments in _INCLUSION.findall(parent.text)
                for name in _FILE_NAME.findall(arguments)
            )
            new = [url for url in named if url not in seen][: self._limits.files + 1 - len(seen)]
            seen.update(new)
            level = [await asyncio.shield(fetch) for fetch in [*map(self.get, new)]]

    def close(self) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()

    async def _fetch(self, url: str) -> File:
        try:
            fetched = await self._fetcher.fetch(url)
            if Path(fetched.path).stat().st_size > (limit := self._limits.file_bytes):
                raise LimitError(f"it is over the limit of {limit:,} bytes (scripts.file_bytes)")
            file = File(url, as_text(fetched.read()))
        except (WorldbridgeError, OSError) as error:
            file = File(url, error=f"{urls.short_name(url)}: {error}")
        while sum(self._sizes.values()) > _KEPT_FILES * self._limits.file_bytes:
            self.forget(next(iter(self._sizes)))
        self._sizes[url] = len(file.text) + len(url)
        return file
