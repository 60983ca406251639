"""Which scripts a world has, and where each is between its entity's arrival and its end."""

import asyncio
import itertools
import uuid
from collections import Counter
from typing import Protocol

from worldbridge.cache.net import urls
from worldbridge.scene_sync.overte.scripting.files import ScriptFiles, is_inline
from worldbridge.scene_sync.overte.scripting.namespace import Script
from worldbridge.scene_sync.overte.scripting.protocol import Event, File, Need
from worldbridge.scene_sync.overte.translate import id_text
from worldbridge.scene_sync.settings import ScriptSettings
from worldbridge.scene_sync.source.session import Session

PATIENCE = 0.25
"""How long, in one tick of a visit, the other scripts wait for included files.

It doubles each time that a script has to start again, as one does whose URLs hold the time.
"""
_MOST_DOUBLINGS = 3
_MOST_LATE_FILES = 5


class Load(Event, frozen=True):
    script: int
    entity: str
    url: str
    text: str
    seed: int


class Unload(Event, frozen=True):
    """Calls the script's `unload`, and ends it."""

    script: int


class _Host(Protocol):
    session: Session
    limits: ScriptSettings
    lockstep: bool
    seed: int

    def start(self) -> None: ...
    def wake(self) -> None: ...
    def stop(self, script: Script, reason: str) -> None: ...
    def script_ended(self, script: Script, *, undo: bool) -> None: ...
    def script_missing(self, entity: bytes) -> None: ...


class Roster:
    def __init__(self, host: _Host, files: ScriptFiles, base: str, worn: set[bytes]) -> None:
        self._host, self._files, self._base, self._worn = host, files, base, worn
        self._numbers = itertools.count(1)
        self.current: dict[bytes, Script] = {}
        """Each entity's script, unless that has been stopped."""
        self.running: dict[int, Script] = {}
        self.failed: set[bytes] = set()
        """The entities whose scripts could not be loaded, threw an error or were stopped."""
        self.fetches: set[asyncio.Task[None]] = set()
        self.banned: set[str] = set()
        """Scripts that have broken the engine, and would again on any other entity."""
        self._ready: dict[Script, File] = {}
        self._included: dict[Script, set[str]] = {}
        self._late_files: Counter[bytes] = Counter()
        self._waited = 0.0

    def assign(self, entity: bytes, source: str) -> None:
        """Replaces an entity's script."""
        old, limit = self.current.pop(entity, None), self._host.limits.count
        del self._late_files[entity]
        self.failed.discard(entity)
        if old:
            self._host.wake()
        if not source:
            return
        if len(self.current) >= limit:
            self._host.session.warn(f"only {limit:,} scripts may run (scripts.count)")
            self.failed.add(entity)
            return
        if len(source) > (limit := self._host.session.request.access.limits.script_bytes):
            self._host.session.warn(f"a script is over {limit:,} bytes (limits.script_bytes)")
            self.failed.add(entity)
            return
        if old and old.source == source:
            self._files.forget(self._url_of(source))
        self._begin(entity, source)

    def changes(self) -> list[Event]:
        """The events that begin a tick: replaced scripts end, and then fetched ones start."""
        self._waited = 0.0
        events: list[Event] = [Unload(script.number) for script in self.replaced()]
        ready, self._ready = self._ready, {}
        for script in sorted(ready, key=lambda script: script.number):
            if self.current.get(script.entity) is script:
                self.running[script.number] = script
                entity, file = id_text(script.entity), ready[script]
                events.append(Load(script.number, entity, file.url, file.text, self._host.seed))
        return events

    @property
    def has_changes(self) -> bool:
        return bool(self._ready or self.replaced())

    def replaced(self) -> list[Script]:
        return [s for s in self.running.values() if self.current.get(s.entity) is not s]

    def end(self, script: Script, *, undo: bool) -> None:
        if self.running.pop(script.number, None):
            self._included.pop(script, None)
            if self.current.get(script.entity) is script:
                del self.current[script.entity]
            self._host.script_ended(script, undo=undo)

    def restart(self, scripts: list[Script], after: asyncio.Task[File] | None = None) -> None:
        """Runs scripts from their beginning. Those on entities that they added go with those."""
        for script in scripts:
            if self.running.pop(script.number, None):
                self._included.pop(script, None)
                self._host.script_ended(script, undo=True)
        for script in scripts:
            if self.current.get(script.entity) is script:
                self._begin(script.entity, script.source, after)

    async def provide(self, need: Need) -> File:
        """Answers an include. A script whose file is slow starts again once that has come."""
        url = need.url
        if (script := self.running.get(need.script)) is None:
            return File(url, halt=True)
        included = self._included.setdefault(script, set())
        included.add(url)
        if len(included) > (limit := self._host.limits.files):
            self._host.stop(script, f"it needs over the limit of {limit:,} files (scripts.files)")
            return File(url, halt=True)
        fetch, clock = self._files.get(url), asyncio.get_running_loop().time
        if not fetch.done():
            began, late = clock(), self._late_files[script.entity]
            patience = PATIENCE * 2 ** min(late, _MOST_DOUBLINGS) - self._waited
            await asyncio.wait([fetch], timeout=None if self._host.lockstep else patience)
            self._waited += clock() - began
        if fetch.done():
            return fetch.result()
        self._late_files[script.entity] += 1
        if self._late_files[script.entity] > _MOST_LATE_FILES:
            self._host.stop(script, "the files that it includes keep coming too late")
        else:
            self.restart([script], after=fetch)
        return File(url, halt=True)

    def track(self, fetch: asyncio.Task[None]) -> None:
        """In lockstep, no time passes until the fetch has ended."""
        self.fetches.add(fetch)
        fetch.add_done_callback(self.fetches.discard)

    def close(self) -> None:
        self.current.clear()
        self._files.close()
        for task in self.fetches:
            task.cancel()

    def _url_of(self, source: str) -> str:
        return urls.resolve(self._base, source)

    def _begin(self, entity: bytes, source: str, after: asyncio.Task[File] | None = None) -> None:
        inline = is_inline(source)
        name = f"in entity {uuid.UUID(bytes=entity)}" if inline else urls.short_name(source)
        script = self.current[entity] = Script(next(self._numbers), entity, source, name)
        self.track(asyncio.create_task(self._fetch(script, after)))

    async def _fetch(self, script: Script, after: asyncio.Task[File] | None) -> None:
        if self.current.get(script.entity) is not script:
            return
        # What other people wear is no part of the world.
        if script.entity in self._worn or script.source in self.banned:
            del self.current[script.entity]
            return
        self._host.start()
        if after:
            await asyncio.shield(after)
        if is_inline(script.source):
            file = File(self._base, script.source.removeprefix("javascript:"))
        else:
            file = await asyncio.shield(self._files.get(self._url_of(script.source)))
        if file.error:
            self._host.session.warn(f"a script cannot be loaded: {file.error}")
            self.failed.add(script.entity)
            if self.current.get(script.entity) is script:
                self._host.script_missing(script.entity)
            return
        await self._files.prefetch(file)
        self._ready[script] = file
        self._host.wake()
