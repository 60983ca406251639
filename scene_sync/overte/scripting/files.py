"""Fetches scripts and what they include, under the world's own rules for addresses."""

import asyncio
import re
import time
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.base.text import as_text
from worldbridge.base.token_bucket import TokenBucket
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net import urls
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.scene_sync.overte.scripting.protocol import File
from worldbridge.scene_sync.settings import ScriptSettings

_KEPT_BYTES = 64 << 20
_ENDINGS = (".js", ".json")
"""A local world's folder may hold anything, and a script can pass on what it reads."""
_ADDRESS = re.compile(
    r"(https?|atp|file|qrc):[^\n]*|([^\n(){};=?]*|[^\n{};=?]*\.js)(\?\S*)?", re.IGNORECASE
)
_INCLUSION = re.compile(r"\b(?:Script\.include|require)\s*\(([^()]{1,2000})\)")
_FILE_NAME = re.compile(r"""["']([^"'\s]+\.js(?:on)?(?:\?[\w=.&-]*\w)?)["']""")


def is_inline(source: str) -> bool:
    """Whether a `script` property holds code, and not an address."""
    return not _ADDRESS.fullmatch(source.strip())


@lru_cache(maxsize=8)
def _names_in(text: str) -> list[str]:
    return [name for call in _INCLUSION.findall(text) for name in _FILE_NAME.findall(call)]


class ScriptFiles:
    def __init__(self, fetcher: Fetcher, limits: ScriptSettings) -> None:
        self._fetcher, self._limits = fetcher, limits
        self._fetches: dict[str, asyncio.Task[File]] = {}
        self._sizes: dict[str, int] = {}
        self._allowance = TokenBucket(limits.fetches / 3600, limits.fetches)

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
                for name in _names_in(parent.text)
            )
            new = [url for url in named if url not in seen][: self._limits.files + 1 - len(seen)]
            seen.update(new)
            level = [await asyncio.shield(fetch) for fetch in [*map(self.get, new)]]

    def close(self) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()

    async def _fetch(self, url: str) -> File:
        try:
            file = File(url, await self._read(url))
        except (WorldbridgeError, OSError) as error:
            file = File(url, error=f"{urls.short_name(url)}: {error}")
        while sum(self._sizes.values()) > _KEPT_BYTES:
            self.forget(next(iter(self._sizes)))
        self._sizes[url] = len(file.text) + len(url)
        return file

    async def _read(self, url: str) -> str:
        if self._allowance.spend(time.monotonic(), 1) < 0:
            limit = f"{self._limits.fetches:,} files (scripts.fetches)"
            raise LimitError(f"scripts have fetched over the limit of {limit}")
        fetched = await self._fetcher.fetch(url, limit="script_bytes")
        path = Path(fetched.path)
        if urlsplit(url).scheme == "file" and path.suffix.lower() not in _ENDINGS:
            raise AssetError("a script may read no local files but .js and .json")
        limits = self._fetcher.access.limits
        limits.check("script_bytes", path.stat().st_size, "the file is {} bytes")
        return as_text(fetched.read())
