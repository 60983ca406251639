"""Keeps a session's world up to date from an entity store, and fetches its material files."""

import asyncio
from dataclasses import replace
from typing import Self

from msgspec import structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.text import as_text
from worldbridge.cache.errors import UnreachableError
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.entity import Viewpoint, WorldInfo
from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.grab.things import MovedThings
from worldbridge.scene_sync.overte.lighting import DAYLIGHT
from worldbridge.scene_sync.overte.material_entities import MaterialFile
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.stepping import Stepper
from worldbridge.scene_sync.overte.table_check import TableCheck
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.overte.viewpoints import overview_of, viewpoint_of
from worldbridge.scene_sync.source.session import Session

_MATERIALS_TIMEOUT = 5.0
_RETRY_PAUSE = 15.0


class WorldSync:
    def __init__(
        self, session: Session, name: str, origin: Origin, context: TranslationContext
    ) -> None:
        self._session = session
        context = replace(context, runs_scripts=session.request.scripts.enabled)
        self.store = EntityStore(session.publisher, context)
        self.things = MovedThings(session, self.store)
        self._table_check = TableCheck()
        self._fetcher = Fetcher(session.request.access, origin)
        self.scripts = ScriptHost(session, self.store, context, self._fetcher, self._publish_store)
        self._stepper = Stepper(self.scripts)
        self._fetches: set[asyncio.Task[None]] = set()
        self._retries: set[asyncio.TimerHandle] = set()
        self._completion: asyncio.Task[None] | None = None
        session.publisher.describe(WorldInfo(name, origin, DAYLIGHT))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.interrupt()
        self.things.close()
        await self.scripts.close()
        self._stepper.close()
        for task in self._fetches:
            task.cancel()
        for retry in self._retries:
            retry.cancel()
        await self._fetcher.__aexit__()

    def spawn_at(self, spawn: Viewpoint | None) -> None:
        publisher = self._session.publisher
        if spawn:
            publisher.describe(structs.replace(publisher.info, spawn=spawn))

    def take(self, event: events.Event, now: float) -> None:
        """Applies an event from a domain. `now` is on the domain's clock."""
        for passed in self._table_check.filter(event):
            self._apply(passed, now)

    def _apply(self, event: events.Event, now: float) -> None:
        match event:
            case events.Entities():
                for r in event.records:
                    self.store.merge(r.id, r.kind, r.values, r.created, now - r.simulated)
            case events.Erased():
                for identity in event.ids:
                    self.store.erase(identity)
            case events.PassBegan():
                self.interrupt()
                self.store.expect_everything_again()
            case events.PassEnded(whole=True):
                self.store.drop_unconfirmed()
            case events.Spawn():
                self.spawn_at(viewpoint_of(event.viewpoint))
            case events.Trouble():
                self._session.warn(event.text)

    def publish(self, now: float) -> None:
        self.store.expire(now)
        self._publish_store()

    def _publish_store(self) -> None:
        self.store.publish()
        self._stepper.report()
        while self.store.wanted:
            self._start_fetch(self.store.wanted.pop())

    def complete(self) -> asyncio.Task[None]:
        """Marks the world complete once its material files have come, or after a few seconds."""
        self.interrupt()
        self._completion = asyncio.create_task(self._complete())
        return self._completion

    def interrupt(self) -> None:
        """Cancels a `complete` that is still waiting."""
        if self._completion:
            self._completion.cancel()

    async def _complete(self) -> None:
        if self._fetches:
            await asyncio.wait(self._fetches, timeout=_MATERIALS_TIMEOUT)
        if summary := self.store.summary():
            self._session.warn(summary)
        self.scripts.warn_if_disabled()
        publisher = self._session.publisher
        self.spawn_at(publisher.info.spawn or overview_of(publisher.entities.values()))
        publisher.complete()

    def _start_fetch(self, url: str) -> None:
        task = asyncio.create_task(self._fetch(url))
        self._fetches.add(task)
        task.add_done_callback(self._fetches.discard)

    async def _fetch(self, url: str) -> None:
        try:
            fetched = await self._fetcher.fetch(url)
            check_json(data := fetched.read(), self._fetcher.access.limits)
            self.store.provide(url, MaterialFile(as_text(data), fetched.url))
        except (WorldbridgeError, OSError) as error:
            self._session.warn(f"{urls.short_name(url)}: {error}")
            if isinstance(error, UnreachableError):
                loop = asyncio.get_running_loop()
                self._retries = {retry for retry in self._retries if retry.when() > loop.time()}
                self._retries.add(loop.call_later(_RETRY_PAUSE, self._start_fetch, url))
        else:
            self.store.publish()
