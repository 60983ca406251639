"""Runs a world's scripts from its source: events go in and commands come out, once a tick."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from msgspec import json

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.memory_cap import exit_if_exhausted
from worldbridge.base.process import load
from worldbridge.base.token_bucket import TokenBucket
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.scripting.commands import BATCH, Commands
from worldbridge.scene_sync.overte.scripting.domain_link import DomainLink
from worldbridge.scene_sync.overte.scripting.files import ScriptFiles
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.process import ScriptProcess
from worldbridge.scene_sync.overte.scripting.protocol import Boot, Command, Done, Event, Tick
from worldbridge.scene_sync.overte.scripting.roster import Roster
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.source.message import M
from worldbridge.scene_sync.source.session import Session

C = TypeVar("C", bound=Command)
N = TypeVar("N", bound=Namespace)

RATE = 30
"""The most ticks in a second."""
FIXED_DATE = 1_778_500_800.0
"""Where the clock starts in lockstep: noon UTC on 11 May 2026.

Real worlds have days of 17, 19 and 29 hours, which are all near noon then too.
"""
MOST_RESTARTS = 10
_MOST_EVENTS = 10_000
_MOST_ROUNDS = 8
"""In lockstep, how many generations of scripts that add scripts start at one instant."""
_GOODBYE_SECONDS = 0.15
_FIRST_FILES = ("host.js", "names.js", "signals.js", "modules.js", "script.js")
_LAST_FILES = ("lockdown.js",)


class Drop(Event, frozen=True):
    """Ends a script without running any more of it."""

    script: int


class Stop(Command, frozen=True):
    """The script ends itself, or with a reason has met a limit that JavaScript counts."""

    reason: str = ""


class ScriptHost:
    """Does nothing, and starts no process, until an entity has a script."""

    def __init__(
        self,
        session: Session,
        store: EntityStore,
        context: TranslationContext,
        fetcher: Fetcher,
        publish: Callable[[], None],
    ) -> None:
        self.session, self.store, self.context, self.fetcher = session, store, context, fetcher
        self.limits, self.lockstep = session.request.scripts, session.request.lockstep
        self.seed = 0 if self.lockstep else secrets.randbits(32)
        self.time = 0.0
        """The latest tick's time, in seconds since the world was opened."""
        self.roster = Roster(self, ScriptFiles(fetcher, self.limits), context.base, store.worn)
        self.namespaces: list[Namespace] = []
        self.domain: DomainLink | None = None
        self._listening = ExitStack()
        self._publish = publish
        self._process = ScriptProcess()
        self._commands = Commands(self.limits, session.warn)
        self._events: list[Event] = []
        self._due = math.inf
        self._woken = asyncio.Event()
        self._ticking = asyncio.Lock()
        self._opened = time.monotonic()
        self._clock: asyncio.Task[None] | None = None
        self._booted, self._restarts = False, 0
        self._not_run: set[bytes] = set()
        store.on_script = self._assign
        self.handle(Stop, self._stop_itself)

    def handle(self, kind: type[C], handler: Callable[[Script, C], None]) -> None:
        """Takes the commands of a type. A handler stops the script by raising WorldbridgeError."""
        self._commands.register(kind, handler)

    def listen(self, kind: type[M], handler: Callable[[M], None]) -> None:
        """Takes the world's messages of a kind, until `close`."""
        self.session.handle(kind, handler)
        self._listening.callback(self.session.stop_handling, kind, handler)

    def send(self, event: Event, *, wake: bool = True) -> None:
        """Queues an event for the next tick. It is dropped if there is no engine, or a flood."""
        if self._booted and not (wake and len(self._events) >= _MOST_EVENTS):
            self._events.append(event)
            if wake:
                self.wake()

    def wake(self) -> None:
        """Asks for a tick."""
        self._woken.set()

    def wake_at(self, when: float) -> None:
        """Asks for a tick by that time. It holds for one tick, so call it from `after_tick`."""
        self._due = min(self._due, when)

    @property
    def now(self) -> float:
        """The present time, which in a visit is later than the latest tick's."""
        return self.time if self.lockstep else self._wall_time

    @property
    def due(self) -> float:
        """The time by which a tick is needed."""
        return self.time if self._woken.is_set() else self._due

    def namespace(self, kind: type[N]) -> N:
        """Another part of the API. While they are being made, only earlier ones are there."""
        return next(found for found in self.namespaces if isinstance(found, kind))

    def stop(self, script: Script, reason: str) -> None:
        """Ends a script that has broken a limit, and names it."""
        self.session.warn(f"the script {script.name} was stopped: {reason}")
        self.roster.failed.add(script.entity)
        self.roster.end(script, undo=True)

    def start(self) -> None:
        """Starts the engine and its clock, unless they run."""
        self._clock = self._clock or asyncio.create_task(self._run())

    def script_ended(self, script: Script, *, undo: bool) -> None:
        self._commands.forget(script)
        self.send(Drop(script.number), wake=False)
        for namespace in self.namespaces:
            namespace.script_ended(script, undo=undo)

    def script_missing(self, entity: bytes) -> None:
        """Shows the entity as it would be with scripts off."""
        self.context.lacking_scripts.add(entity)
        self.store.refresh(entity)
        self._publish()

    def warn_if_disabled(self) -> None:
        if count := len(self._not_run):
            self.session.warn(f"scripts are turned off, so {count:,} did not run (scripts.enabled)")

    async def advance(self, to: float) -> None:
        """In lockstep, runs every tick up to a time. Files take no time to come."""
        await self._settle()
        for step in range(round(self.time * RATE) + 1, math.floor(to * RATE + 1e-6) + 1):
            self.time = step / RATE
            if self._woken.is_set() or self._due <= self.time + 1e-6:
                await self._tick()
                await self._settle()

    async def catch_up(self) -> None:
        """Returns once the scripts have been fetched and started, and have taken every event."""
        await self._settle()
        if self._woken.is_set() or (self._ticking.locked() and not self.lockstep):
            await self._tick()
            await self._settle()

    async def close(self) -> None:
        """Gives the scripts a moment to unload, and ends their process."""
        self.store.on_script = lambda entity, source: None
        self._listening.close()
        self.roster.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                if self.roster.running:
                    await self._tick()
                await self._ticking.acquire()  # lets a tick end, and allows no other
        if self._clock:
            self._clock.cancel()
        self._process.close()
        for namespace in self.namespaces:
            namespace.close()

    def _assign(self, entity: bytes, source: str) -> None:
        source = source.strip()
        self.context.lacking_scripts.discard(entity)
        if not self.limits.enabled:
            (self._not_run.add if source else self._not_run.discard)(entity)
        elif self._restarts <= MOST_RESTARTS:
            self.roster.assign(entity, source)

    async def _run(self) -> None:
        """Starts the engine while scripts are being fetched. In a visit, goes on to tick."""
        async with self._ticking:
            await self._boot()
        share = self.limits.core_share
        allowance = TokenBucket(share, self.limits.seconds)
        while not self.lockstep:
            pause = None if self._due == math.inf else self._due - self._wall_time
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._woken.wait()
            self.time = self._wall_time
            used = await self._tick()
            left = allowance.spend(self.time, used)
            await asyncio.sleep(self.time + max(1 / RATE, -left / share) - self._wall_time)

    @property
    def _wall_time(self) -> float:
        return time.monotonic() - self._opened

    async def _settle(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if self.roster.fetches:
                await asyncio.wait(self.roster.fetches)
            if not self.roster.has_changes:
                return
            await self._tick()

    async def _boot(self) -> None:
        if self._booted:
            return
        if not self.namespaces:
            load(f"{__package__}.namespaces:install")(self)
        files = (name for namespace in self.namespaces for name in namespace.files)
        await self._process.boot(Boot((*_FIRST_FILES, *files, *_LAST_FILES), self.limits))
        self._booted = True
        for namespace in self.namespaces:
            namespace.engine_started()

    async def _tick(self) -> float:
        """Returns the processor time that it took, here and in the engine."""
        async with self._ticking:
            await self._boot()
            queued, self._events = self._events, []
            for namespace in self.namespaces:
                namespace.before_tick()
            unloading = self.roster.replaced()
            events, self._events = [*self._events, *self.roster.changes(), *queued], []
            self._woken.clear()
            date = FIXED_DATE + self.time if self.lockstep else time.time()
            tick = Tick(self.time, date, json.encode(events))
            done = await self._process.tick(tick, self.roster.provide)
            began = time.process_time()
            await self._apply(done)
            for script in unloading:
                self.roster.end(script, undo=done.broken)
            if done.broken:
                self._recover(explained=bool(done.stopped))
            for namespace in self.namespaces:
                namespace.after_tick()
            self._publish()
            return done.seconds + time.process_time() - began

    async def _apply(self, done: Done) -> None:
        self._due = math.inf if done.due is None else done.due
        running = self.roster.running
        for number, reason in done.stopped.items():
            if number in running:
                if done.broken:
                    self.roster.banned.add(running[number].source)
                self.stop(running[number], reason)
        for count, (number, name, fields) in enumerate(BATCH.decode(done.commands), 1):
            if script := running.get(number):
                try:
                    self._commands.run(script, name, fields, self.time)
                except WorldbridgeError as error:
                    self.stop(script, str(error))
                except Exception as error:  # a value that a handler cannot take costs one script
                    exit_if_exhausted(error)
                    self.stop(script, f"its {name} failed: {error!r}")
            if count % 32 == 0:
                await asyncio.sleep(0)  # voices must not wait for a long batch

    def _recover(self, *, explained: bool) -> None:
        if not explained:
            self.session.warn("the scripts' engine failed, so they are starting again")
        self._booted, self._events = False, []
        self._restarts += 1
        if self._restarts > MOST_RESTARTS:
            self.session.warn("all scripts were stopped: their engine keeps breaking")
            self.roster.close()
        self.roster.restart([*self.roster.running.values()])

    def _stop_itself(self, script: Script, command: Stop) -> None:
        if command.reason:
            self.stop(script, command.reason[:200])
        else:
            self.roster.assign(script.entity, "")
