"""HTTP downloads into the store, with redirects, retries and revalidation.

Each URL has an `HttpEntry` that says what it gave last time. That copy is used while it is fresh,
and also when the server is down or sends a web page in its place. Redirects are followed by hand,
so that the address policy checks every hop.
"""

import asyncio
import hashlib
import math
import os
import re
import time
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from msgspec import structs
from yarl import URL

from worldbridge.base.semaphore import Priority, PrioritySemaphore
from worldbridge.cache.disk.store import Store, name_for
from worldbridge.cache.errors import AssetError, UnreachableError
from worldbridge.cache.net import freshness, urls
from worldbridge.cache.net.address_policy import AddressPolicy
from worldbridge.cache.net.http_entry import HttpEntry, is_stand_in
from worldbridge.cache.net.outages import Outages
from worldbridge.cache.net.stall_timeout import StallTimeout, stall_timeout
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Fetched, Origin

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_WORTH_RETRYING = (408, 425, 429, *range(500, 600))
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60.0


class Downloader:
    def __init__(
        self, store: Store, access: Access, origin: Origin, places: PrioritySemaphore
    ) -> None:
        self._store, self._access, self._places = store, access, places
        self._lookups = PrioritySemaphore(access.cache.downloads)
        self._policy = AddressPolicy(origin)
        self.received = 0
        timeout = access.cache.timeout
        self.outages = Outages(timeout, origin.down)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._policy),
            timeout=aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout),
            headers={"User-Agent": "Worldbridge"},
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    def cached(self, url: str) -> HttpEntry | None:
        """Returns the URL's entry, if its file is still here and this world may have it."""
        entry = self._store.read_record(name_for("url", url), HttpEntry)
        allowed = entry and all(map(self._policy.trusts, entry.private_hosts))
        return entry if entry and allowed and self._store.find_download(entry.digest) else None

    async def get(
        self, url: str, priority: Priority, limit: str, *, revalidate: bool = False
    ) -> Fetched:
        """`limit` names the limit on the download's size."""
        # What needs no server has a queue of its own, so that it never waits behind a slow one.
        async with self._lookups.take(priority):
            copy = self.cached(url)

        def is_down() -> bool:
            return copy is not None and not revalidate and self.outages.affect(url, copy.final_url)

        if copy and (self._access.offline or is_down() or (self._fresh(copy) and not revalidate)):
            return self._fetched(copy)
        if self._access.offline:
            raise AssetError("it is not in the cache, and Worldbridge is offline")
        attempt = 0
        while True:
            async with self._places.take(lambda: -math.inf if is_down() else priority()):
                copy = self.cached(url)  # it may have been evicted meanwhile
                if copy and is_down():
                    return self._fetched(copy)
                try:
                    return self._fetched(
                        await self._download(url, copy, limit, mismatched=revalidate)
                    )
                except UnreachableError as error:
                    if copy:
                        return self._fetched(copy)
                    pause = _FIRST_PAUSE * 2**attempt if error.pause is None else error.pause
                    if attempt == self._access.cache.retries or pause > _LONGEST_PAUSE:
                        raise
                attempt += 1
                await asyncio.sleep(pause)

    def _fetched(self, entry: HttpEntry) -> Fetched:
        path = self._store.path_of("downloads", entry.digest)
        return Fetched(str(path), entry.final_url, entry.digest)

    def _is_stand_in(self, entry: HttpEntry) -> bool:
        return is_stand_in(self._store.path_of("downloads", entry.digest))

    def _fresh(self, entry: HttpEntry) -> bool:
        return entry.fresh_until > time.time() and not self._is_stand_in(entry)

    async def _download(
        self, url: str, copy: HttpEntry | None, limit: str, *, mismatched: bool
    ) -> HttpEntry:
        """Asks the server. `mismatched` says that the copy is not what the world declared."""
        good = copy if copy and not self._is_stand_in(copy) else None
        hosts: list[str] = []
        at = url
        for _ in range(_MOST_REDIRECTS + 1):
            known = None if mismatched and good and good.final_url != at else good
            response, entry = await self._request(at, known, hosts, limit)
            if entry is None:
                with suppress(ValueError):
                    at = urljoin(at, response.headers["Location"])
                    continue
                raise AssetError("it redirects to an address that is not valid")
            # A redirect to the same path and a slash says that it is now a folder, with a listing.
            if good and self._is_stand_in(entry) and at != f"{url}/":
                return good
            self._remember(url, entry, response, hosts)
            return entry
        raise AssetError(f"it redirects more than {_MOST_REDIRECTS} times")

    async def _request(
        self, url: str, known: HttpEntry | None, hosts: list[str], limit: str
    ) -> tuple[aiohttp.ClientResponse, HttpEntry | None]:
        """Makes one request, and adds its host to `hosts`. A redirect gives no entry."""
        conditions = known.conditions(url) if known else {}
        with self.outages.watching(url):
            try:
                target = _as_written(urls.for_download(url))
                hosts.append(target.raw_host or "")
                # aiohttp asks no resolver about a numeric address, so check before connecting too.
                await self._policy.resolve(hosts[-1])
                async with (
                    stall_timeout(self._access.cache) as stall,
                    self._session.get(
                        target, headers=conditions, allow_redirects=False
                    ) as response,
                ):
                    if response.status in _REDIRECTS and "Location" in response.headers:
                        return response, None
                    if known and conditions and response.status == 304:
                        return response, structs.replace(known, final_url=url)
                    return response, HttpEntry(await self._save(response, stall, limit), url)
            except aiohttp.ClientConnectorCertificateError as error:
                raise AssetError(f"{hosts[-1]} has a bad certificate: {error.args[1]}") from None
            except (aiohttp.ClientError, OSError) as error:
                raise UnreachableError(f"cannot reach {hosts[-1]}: {explain(error)}") from None
            except ValueError as error:
                raise AssetError(f"{url[:200]} cannot be fetched: {error}") from None

    async def _save(self, response: aiohttp.ClientResponse, stall: StallTimeout, limit: str) -> str:
        """Writes the body to the store, and returns its digest."""
        if response.status not in (200, 203):
            phrase = next((known.phrase for known in HTTPStatus if known == response.status), "")
            message = f"the server answered {response.status} {phrase}".strip()
            if response.status in _WORTH_RETRYING:
                raise UnreachableError(
                    message, freshness.retry_after(response.headers, time.time())
                )
            raise AssetError(message)
        limits = self._access.limits
        limits.check(limit, response.content_length or 0, "the download is {} bytes")
        digest = hashlib.sha256()
        stall.restart()
        with self._store.draft(room=response.content_length or 0) as file:
            while block := await _next_block(response):
                limits.check(limit, file.tell() + len(block), "it reached {} bytes")
                digest.update(block)
                file.write(block)
                self.received += len(block)
                stall.count(len(block))
            path = self._store.keep(file, "downloads", digest.hexdigest())
        self._store.note_growth(path)
        return path.name

    def _remember(
        self, url: str, entry: HttpEntry, response: aiohttp.ClientResponse, hosts: list[str]
    ) -> None:
        name, headers = name_for("url", url), response.headers
        if "no-store" in freshness.directives(headers):
            self._store.discard(self._store.path_of("records", name))
            return
        updated = structs.replace(
            entry,
            # A redirect may point elsewhere next time, so it is always asked again.
            fresh_until=freshness.fresh_until(headers, time.time()) if len(hosts) == 1 else 0.0,
            etag=headers.get("ETag", entry.etag),
            last_modified=headers.get("Last-Modified", entry.last_modified),
            # A copy that was only confirmed is still what a private host once sent.
            private_hosts=tuple({*entry.private_hosts, *self._policy.private_hosts & set(hosts)}),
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


def explain(error: BaseException) -> str:
    """Describes a network failure in a few words."""
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, OSError) and error.errno:
        if error.errno < 0:
            return "no such host was found"
        if not isinstance(error, aiohttp.ClientSSLError):
            return os.strerror(error.errno).lower()
    return str(error) or type(error).__name__
