"""Turns any URL that a world may use into a file on disk.

A URL that has a mapping is read from its local folder. Otherwise its scheme decides: `file:` reads
from the world's folder, `package:` from its zip file, `atp:` through its relay, and HTTP through
the `Downloader`. The world's `Origin` says which of these it may reach.
A `qrc:` image gets a stand-in.
"""

import asyncio
import math
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote, urlsplit

from worldbridge.base.semaphore import Priority, PrioritySemaphore
from worldbridge.cache.disk.archive import Archive
from worldbridge.cache.disk.store import Store, digest_of, identity_of, name_for
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net import urls
from worldbridge.cache.net.relay import ask_relay
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import ANY_DOMAIN, Fetched, Origin

if TYPE_CHECKING:
    from worldbridge.cache.net.download import Downloader


@dataclass
class _SharedFetch:
    task: asyncio.Task[Fetched]
    waiters: list[Priority] = field(default_factory=list)


class Fetcher:
    """Fetches for one world. Requests for a URL share a download, which ends if they all do."""

    def __init__(self, access: Access, origin: Origin) -> None:
        self.access, self.origin = access, origin
        self.store = Store(access.cache.megabytes)
        self._download_places = PrioritySemaphore(access.cache.downloads)
        self._shared: dict[tuple[str, str], _SharedFetch] = {}
        self._latest: dict[str, tuple[float, Fetched]] = {}
        self._downloader: Downloader | None = None
        self._archives: dict[tuple[str, int], Archive] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._downloader:
            await self._downloader.close()

    @property
    def received(self) -> int:
        """Bytes downloaded so far."""
        return self._downloader.received if self._downloader else 0

    @property
    def servers_down(self) -> tuple[str, ...]:
        return self._downloader.outages.servers if self._downloader else ()

    def last_digest(self, url: str) -> str | None:
        """Returns the digest of a URL's cached copy, if this world may have it. Nothing is sent."""
        url = url.partition("#")[0]
        if not url.lower().startswith(("http:", "https:")) or self._mapping(url):
            return None
        entry = self._http().cached(url)
        return entry.digest if entry else None

    async def fetch(
        self,
        url: str,
        *,
        sha256: str | None = None,
        priority: Priority = lambda: 0.0,
        since: float = math.inf,
        limit: str = "download_bytes",
    ) -> Fetched:
        """Fetches a file. One that arrived after `since`, on the monotonic clock, is reused.

        `limit` names the limit at which a download from the web stops.
        """
        url = url.partition("#")[0]
        fetched = self._arrived(url, since) or await self._share(
            url, priority, limit, revalidate=False
        )
        if sha256 is None or self._digest(fetched) == sha256.lower():
            return fetched
        # The copy may be fresh by the server's clock, and yet older than the world.
        fetched = await self._share(url, priority, limit, revalidate=True)
        if (digest := self._digest(fetched)) != sha256.lower():
            raise AssetError(f"its SHA-256 is {digest[:16]}…, not the declared {sha256[:16]}…")
        return fetched

    def _arrived(self, url: str, since: float) -> Fetched | None:
        if url not in self._latest:
            return None
        when, fetched = self._latest[url]
        return fetched if when > since and self.store.find_download(fetched.identity) else None

    def _digest(self, fetched: Fetched) -> str:
        if fetched.is_download:
            return fetched.identity
        name = name_for("digest", fetched.identity)
        digest = self.store.read_record(name, str)
        if digest is None:
            digest = digest_of(Path(fetched.path))
            self.store.write_record(name, digest)
        return digest

    async def _share(
        self, url: str, priority: Priority, limit: str, *, revalidate: bool
    ) -> Fetched:
        key = url, limit
        if key not in self._shared or self._shared[key].task.done():
            waiters: list[Priority] = []
            work = self._fetch(
                url, lambda: min((ask() for ask in waiters), default=0), limit, revalidate
            )
            self._shared[key] = _SharedFetch(asyncio.create_task(work), waiters)
        shared = self._shared[key]
        shared.waiters.append(priority)
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.waiters.remove(priority)
            if not shared.waiters:
                shared.task.cancel()
                if self._shared.get(key) is shared:
                    del self._shared[key]

    async def _fetch(self, url: str, priority: Priority, limit: str, revalidate: bool) -> Fetched:
        try:
            parts = urlsplit(url)
        except ValueError as error:
            raise AssetError(f"its URL is not valid: {error}") from None
        if mapping := self._mapping(url):
            return self._local(urls.find_inside(*mapping), url)
        match parts.scheme:
            case "file":
                if self.origin.folder is None:
                    raise AssetError("this world may not read local files")
                relative = os.path.relpath(unquote(parts.path) or "/", self.origin.folder)
                return self._local(urls.find_inside(Path(self.origin.folder), relative), url)
            case "package" if self.origin.archive:
                return self._store_bytes(
                    self._archive(self.origin.archive).read(unquote(parts.path)), url
                )
            case "atp":
                async with self._download_places.take(priority):
                    return await self._relayed(url)
            case "qrc":
                from worldbridge.cache.net.stand_ins import stand_in_for

                return self._store_bytes(stand_in_for(parts.path), url)
            case "http" | "https":
                fetched = await self._http().get(url, priority, limit, revalidate=revalidate)
                self._latest[url] = time.monotonic(), fetched
                return fetched
            case "":
                raise AssetError("the world gives no place to fetch it from")
        raise AssetError(f"{parts.scheme}: URLs are not supported")

    def _mapping(self, url: str) -> tuple[Path, str] | None:
        """Returns the folder that stands in for the URL's server, and the path inside it."""
        for prefix, folder in sorted(self.access.mappings, key=lambda pair: -len(pair[0])):
            if unquote(url).startswith(unquote(prefix)):
                return Path(folder), unquote(url.partition("?")[0])[len(unquote(prefix)) :]
        return None

    def _http(self) -> "Downloader":
        if self._downloader is None:
            from worldbridge.cache.net.download import Downloader

            self._downloader = Downloader(
                self.store, self.access, self.origin, self._download_places
            )
        return self._downloader

    async def _relayed(self, url: str) -> Fetched:
        digest = Path(url[4:]).stem.lower()
        if self._may_have(digest) and (path := self.store.find_download(digest)):
            return Fetched(str(path), url, path.name)
        if self.origin.relay is None:
            raise AssetError("atp: assets exist only in a live Overte domain")
        fetched = self._store_bytes(*await ask_relay(self.origin.relay, url))
        if self.origin.domain:
            self.store.write_record(name_for("atp", self.origin.domain, fetched.identity), True)
        return fetched

    def _may_have(self, digest: str) -> bool:
        """Knowing a hash gives no right to a file: the world's own domain must have sent it."""
        if self.origin.local or self.origin.domain == ANY_DOMAIN:
            return True
        return bool(self.store.read_record(name_for("atp", self.origin.domain, digest), bool))

    def _archive(self, name: str) -> Archive:
        try:
            key = name, Path(name).stat().st_ctime_ns
        except OSError as error:
            raise AssetError(f"the package cannot be read: {error.strerror}") from None
        if key not in self._archives:
            self._archives = {key: Archive(Path(name), self.access.limits)}
        return self._archives[key]

    def _store_bytes(self, data: bytes, url: str) -> Fetched:
        path = self.store.keep_bytes(data)
        self.store.note_growth(path)
        return Fetched(str(path), url, path.name)

    def _local(self, path: Path, url: str) -> Fetched:
        self.access.limits.check("download_bytes", path.stat().st_size, "the file is {} bytes")
        return Fetched(str(path), url, identity_of(path))
