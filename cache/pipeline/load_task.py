"""Takes one asset from its URL to a baked file.

A baked file is named by a hash of all that went into it, so finding that name in the store spares
the bake. A file that refers to no other is named by its content alone. For one that does, a record
lists its dependencies, whose contents are then part of the name. A worker that finds further
dependencies stops, and the bake is run again once they are fetched.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.semaphore import Priority
from worldbridge.cache.disk import baked_header
from worldbridge.cache.disk.store import name_for
from worldbridge.cache.disk.versions import Entry, LatestVersion
from worldbridge.cache.errors import AssetError, EvictedError, UnreachableError
from worldbridge.cache.net import urls
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.pipeline import messages
from worldbridge.cache.pipeline.local_files import LocalFiles
from worldbridge.cache.pipeline.pool import Pool
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import AssetRef, Fetched

_REFINING_PRIORITY = 1e12
"""Added to a priority, so that refining waits for every asset that is not shown yet."""
_MOST_DEPENDENCIES = 1024
_LIMITS_IN_NAMES = (
    "entities",
    "depth",
    "download_bytes",
    "triangles",
    "texture_side",
    "worker_megabytes",
    "worker_seconds",
)
"""Part of each baked file's name. A change to this list makes every cache bake anew."""
_AVATAR_LIMITS = tuple(name for name in Limits.__struct_fields__ if name.startswith("avatar_"))


class _DependencyList(Struct):
    """The other files that a source referred to when it was last baked."""

    dependencies: list[str] = field(name="neighbours")  # as released caches store it


class LoadTask:
    def __init__(
        self,
        ref: AssetRef,
        fetcher: Fetcher,
        pool: Pool,
        local_files: LocalFiles,
        *,
        priority: Priority,
        show: Callable[[str, bool], None],
    ) -> None:
        """`show` is given a baked file's path, and whether it is final."""
        self._ref, self._fetcher, self._store, self._pool = ref, fetcher, fetcher.store, pool
        self._local_files, self._priority, self._show = local_files, priority, show
        self._wanted_at = time.monotonic()
        self._outage: UnreachableError | None = None
        self.shown = ""
        """The name of the baked file that was last shown, if any."""

    async def attempt(self) -> None:
        """Tries once. Raises UnreachableError if a server was down, even if something was shown."""
        self._outage = None
        try:
            await self._load()
        except AssetError:
            if self._outage is None:
                raise
        if self._outage:
            raise self._outage

    async def _load(self) -> None:
        ref = self._ref
        declared = (ref.sha256 or "").lower()
        # This URL itself must have given the file: knowing a digest gives a world no right to it.
        known = declared and declared == self._fetcher.last_digest(ref.url)
        if known and self._show_baked(self._name("self-contained", declared)):
            return
        source = await self._source()
        content = source.identity
        self_contained = self._name("self-contained", content)
        if not source.is_download:
            self._local_files.note(source)
        if self._show_baked(self_contained) or await self._show_local_copy(source):
            return
        # References are resolved while it is baked, against all of its URL but the query.
        base = urls.without_query(source.url)
        list_name = self._name("recipe", content, base)
        listed = self._store.read_record(list_name, _DependencyList)
        dependencies = await self._dependencies(listed.dependencies if listed else [])
        latest = self._latest_version(source)
        while True:
            versions = [n.identity if isinstance(n, Fetched) else n for n in dependencies.values()]
            name = name_for(list_name, versions)
            if self._show_baked(name):
                return
            if latest:
                latest.replace(_entries_for(source, list_name, name, self_contained))
            access = self._fetcher.access
            job = messages.Bake(access, ref, name, self_contained, source, dependencies)
            answer = await self._bake(job)
            if isinstance(answer, messages.Baked):
                await self._finish(job, answer)
                if latest:
                    latest.add(("baked", self.shown))
                return
            if len(dependencies) + len(answer.urls) > _MOST_DEPENDENCIES:
                raise AssetError(f"it refers to more than {_MOST_DEPENDENCIES} other files")
            dependencies |= await self._dependencies(answer.urls)
            self._store.write_record(list_name, _DependencyList(list(dependencies)))

    def _name(self, *parts: str) -> str:
        access = self._fetcher.access
        names = _LIMITS_IN_NAMES + (_AVATAR_LIMITS if self._ref.kind == "avatar" else ())
        limits = {name: getattr(access.limits, name) for name in names}
        options = self._ref.kind, self._ref.sharp, access.cache.compress_textures, limits
        return name_for(baked_header.VERSION, options, parts)

    def _latest_version(self, source: Fetched) -> LatestVersion | None:
        """Returns None unless the source is a file on this machine, or in a zip file there."""
        origin = self._fetcher.origin
        if not source.is_download:
            # A file: URL names its file, which may be read from a new copy each time.
            file = "" if source.url.startswith("file:") else source.path
        elif source.url.startswith("package:") and origin.local and origin.archive:
            file = origin.archive
        else:
            return None
        return LatestVersion(self._store, self._name("latest", file, source.url))

    def _show_baked(self, name: str) -> bool:
        if name != self.shown and (path := self._store.find("baked", name, baked_header.intact)):
            self.shown = name
            self._show(str(path), True)
        return name == self.shown

    async def _show_local_copy(self, source: Fetched) -> bool:
        copies = await self._local_files.equal_to(source) if source.is_download else []
        return any(self._show_baked(self._name("self-contained", one.identity)) for one in copies)

    async def _bake(self, job: messages.Bake) -> messages.Baked | messages.Needs:
        try:
            answer = await self._pool.run(job, self._priority)
        except AssetError:
            check = self._store.discard_if_damaged
            files = [f for f in (job.source, *job.dependencies.values()) if isinstance(f, Fetched)]
            if any([await asyncio.to_thread(check, Path(file.path)) for file in files]):
                raise EvictedError("its download is damaged on the disk") from None
            raise
        assert not isinstance(answer, messages.Lettered)
        return answer

    async def _finish(self, job: messages.Bake, answer: messages.Baked) -> None:
        if not answer.final:
            self._show(answer.path, False)
            with suppress(WorldbridgeError):  # the rough file is already shown, and will do
                refined = await self._pool.run(
                    messages.Refine(job, answer.name, answer.path),
                    lambda: _REFINING_PRIORITY + self._priority(),
                )
                answer = refined if isinstance(refined, messages.Baked) else answer
        self.shown = answer.name
        self._show(answer.path, True)
        self._store.note_growth(self._store.path_of("baked", answer.name))

    async def _source(self) -> Fetched:
        ref = self._ref
        if ref.download and (path := self._store.find_download(ref.download)):
            return Fetched(str(path), ref.url, ref.download)
        try:
            return await self._fetch(ref.url, ref.sha256)
        except UnreachableError:
            raise
        except AssetError:
            for url in ref.alternatives:
                with suppress(AssetError):
                    return await self._fetch(url)
            raise

    async def _dependencies(self, wanted: list[str]) -> dict[str, Fetched | str]:
        async def fetch(url: str) -> Fetched | str:
            try:
                return await self._fetch(url)
            except WorldbridgeError as error:
                if isinstance(error, UnreachableError):
                    self._outage = UnreachableError(f"{urls.short_name(url)}: {error}", error.pause)
                return str(error)

        return dict(zip(wanted, await asyncio.gather(*map(fetch, wanted)), strict=True))

    async def _fetch(self, url: str, sha256: str | None = None) -> Fetched:
        limits = self._fetcher.access.limits
        stricter = self._ref.kind == "avatar" and limits.avatar_bytes < limits.download_bytes
        limit = "avatar_bytes" if stricter else "download_bytes"
        return await self._fetcher.fetch(
            url, sha256=sha256, priority=self._priority, since=self._wanted_at, limit=limit
        )


def _entries_for(source: Fetched, list_name: str, *names: str) -> list[Entry]:
    """Lists all that baking a source under one of those names may leave in the cache."""
    entries: list[Entry] = [("baked", name + end) for name in names for end in ("", "-rough")]
    return [*entries, ("records", list_name), ("downloads", source.identity)]
