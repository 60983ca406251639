"""HTTP downloads into the store: redirects, retries and revalidation."""

import asyncio
import hashlib
import os
import re
import time
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from msgspec import Struct, structs
from yarl import URL

from worldbridge.cache import freshness, urls
from worldbridge.cache.errors import AssetError, UnreachableError
from worldbridge.cache.guard import Guard
from worldbridge.cache.reference import Origin
from worldbridge.cache.settings import Access
from worldbridge.cache.store import Store, name_for

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_WORTH_RETRYING = (408, 425, 429, 500, 502, 503, 504)
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60.0


class Record(Struct, frozen=True):
    """What a URL gave last time."""

    digest: str
    final_url: str
    fresh_until: float = 0.0
    etag: str | None = None
    last_modified: str | None = None
    private_hosts: tuple[str, ...] = ()
    """A world that may not reach these may not have the cached copy either."""


class Downloader:
    def __init__(self, store: Store, access: Access, origin: Origin) -> None:
        self._store, self._access = store, access
        self._guard = Guard(origin)
        self.received = 0
        patience = access.cache.timeout
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._guard),
            timeout=aiohttp.ClientTimeout(sock_connect=patience, sock_read=patience),
            headers={"User-Agent": "Worldbridge"},
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def get(self, url: str, *, revalidate: bool = False) -> tuple[Path, str]:
        """The file, and the URL that it finally came from."""
        name = name_for("url", url)
        record = self._store.read_record(name, Record)
        if record and not all(map(self._guard.trusts, record.private_hosts)):
            record = None
        path = record and self._store.find_download(record.digest)
        cached = (path, record.final_url) if path and record else None
        fresh = record is not None and record.fresh_until > time.time() and not revalidate
        if cached and (fresh or self._access.offline):
            return cached
        if self._access.offline:
            raise AssetError("it is not in the cache, and Worldbridge is offline")
        attempt = 0
        while True:
            try:
                return await self._ask(url, name, record if cached else None)
            except UnreachableError as error:
                if cached:
                    return cached
                pause = _FIRST_PAUSE * 2**attempt if error.pause is None else error.pause
                if attempt == self._access.cache.retries or pause > _LONGEST_PAUSE:
                    raise
                attempt += 1
                await asyncio.sleep(pause)

    async def _ask(self, url: str, name: str, known: Record | None) -> tuple[Path, str]:
        hosts: list[str] = []
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                target = _as_written(urls.for_download(url))
                hosts.append(target.raw_host or "")
                # aiohttp asks no resolver about a numeric address, so check before connecting too.
                await self._guard.resolve(hosts[-1])
                conditions = _conditions(known) if known and known.final_url == url else {}
                async with self._session.get(
                    target, headers=conditions, allow_redirects=False
                ) as response:
                    if response.status in _REDIRECTS and "Location" in response.headers:
                        url = urljoin(url, response.headers["Location"])
                        continue
                    unchanged = known if conditions and response.status == 304 else None
                    record = unchanged or Record((await self._save(response)).name, url)
            except aiohttp.ClientConnectorCertificateError as error:
                raise AssetError(f"{hosts[-1]} has a bad certificate: {error.args[1]}") from None
            except (aiohttp.ClientError, OSError) as error:
                raise UnreachableError(f"cannot reach {hosts[-1]}: {explain(error)}") from None
            except ValueError as error:
                raise AssetError(f"{url[:200]} cannot be fetched: {error}") from None
            self._remember(name, record, response, hosts)
            return self._store.root / "downloads" / record.digest, url
        raise AssetError(f"it redirects more than {_MOST_REDIRECTS} times")

    async def _save(self, response: aiohttp.ClientResponse) -> Path:
        if response.status not in (200, 203):
            phrase = next((known.phrase for known in HTTPStatus if known == response.status), "")
            message = f"the server answered {response.status} {phrase}".strip()
            if response.status in _WORTH_RETRYING:
                raise UnreachableError(
                    message, freshness.retry_after(response.headers, time.time())
                )
            raise AssetError(message)
        limits = self._access.limits
        limits.check("download_bytes", response.content_length or 0, "the download is {} bytes")
        digest = hashlib.sha256()
        with self._store.draft() as file:
            while block := await _next_block(response):
                limits.check("download_bytes", file.tell() + len(block), "it reached {} bytes")
                digest.update(block)
                file.write(block)
                self.received += len(block)
            path = self._store.keep(file, "downloads", digest.hexdigest())
        self._store.note_growth(path)
        return path

    def _remember(
        self, name: str, record: Record, response: aiohttp.ClientResponse, hosts: list[str]
    ) -> None:
        headers = response.headers
        if "no-store" in freshness.directives(headers):
            (self._store.root / "records" / name).unlink(missing_ok=True)
            return
        updated = structs.replace(
            record,
            # A redirect may point elsewhere next time, so it is always asked again.
            fresh_until=freshness.fresh_until(headers, time.time()) if len(hosts) == 1 else 0.0,
            etag=headers.get("ETag", record.etag),
            last_modified=headers.get("Last-Modified", record.last_modified),
            private_hosts=tuple(self._guard.private_hosts.intersection(hosts)),
        )
        self._store.write_record(name, updated)


def _as_written(url: str) -> URL:
    """Left to itself aiohttp decodes some escapes, which breaks a signed link."""
    parsed, parts = URL(url), urlsplit(url)
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        raise ValueError("it is not an HTTP address")
    path, query = (
        quote(_STRAY_PERCENT.sub("%25", part), safe="%/:@!$&'()*+,;=?")
        for part in (parts.path, parts.query)
    )
    return URL(f"{parsed.with_path('/')}{path[1:]}{'?' * bool(query)}{query}", encoded=True)


async def _next_block(response: aiohttp.ClientResponse) -> bytes:
    try:
        return await response.content.read(1 << 20)
    except (aiohttp.ClientError, OSError) as error:
        raise UnreachableError(f"the download broke off: {explain(error)}") from None


def _conditions(record: Record) -> dict[str, str]:
    pairs = ("If-None-Match", record.etag), ("If-Modified-Since", record.last_modified)
    return {name: value for name, value in pairs if value}


def explain(error: BaseException) -> str:
    """A network failure, in a few words."""
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, OSError) and error.errno:
        if error.errno < 0:
            return "no such host was found"
        if not isinstance(error, aiohttp.ClientSSLError):
            return os.strerror(error.errno).lower()
    return str(error) or type(error).__name__
