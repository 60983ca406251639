"""The asset process: it fetches what is wanted, nearest first, and has workers bake it."""

import asyncio
import socket
from contextlib import suppress

from msgspec import Struct

from worldbridge.cache import envelope, jobs
from worldbridge.cache.errors import AssetError, EvictedError, UnreachableError, WorldbridgeError
from worldbridge.cache.fetch import Fetcher
from worldbridge.cache.pool import Pool
from worldbridge.cache.reference import AssetRef, Fetched
from worldbridge.cache.store import name_for
from worldbridge.cache.streams import Stream
from worldbridge.cache.turns import Priority

_AFTER_EVERY_FIRST_PICTURE = 1e12
_MOST_NEIGHBOURS = 1024
_MOST_EVICTIONS = 8
_LONGEST_PAUSE = 60.0


class _Recipe(Struct):
    """The other files that a source referred to when it was last baked."""

    neighbours: list[str]


class Service:
    def __init__(self, stream: Stream, fetcher: Fetcher) -> None:
        self._stream, self._fetcher, self._store = stream, fetcher, fetcher.store
        self._pool = Pool(fetcher.access)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._priorities: dict[int, float] = {}
        self._busy = asyncio.Event()

    async def run(self) -> None:
        pulse = asyncio.create_task(self._pulse())
        while message := await self._stream.receive(jobs.Want | jobs.Configure | jobs.StandBy):
            match message:
                case jobs.Configure():
                    self._fetcher.origin = message.origin
                case jobs.StandBy():
                    await self._pool.stand_by()
                case jobs.Want():
                    self._take_on(message)
        pulse.cancel()

    def _take_on(self, want: jobs.Want) -> None:
        self._priorities.update(want.priorities)
        for ticket, ref in want.refs.items():
            self._tasks[ticket] = asyncio.create_task(self._serve(ticket, ref))
            self._busy.set()
        for ticket in want.dropped:
            self._priorities.pop(ticket, None)
            if task := self._tasks.pop(ticket, None):
                task.cancel()

    async def _pulse(self) -> None:
        while await self._busy.wait():
            self._stream.send(jobs.Pulse(self._fetcher.received))
            if not self._tasks:
                self._busy.clear()
            await asyncio.sleep(0.5)

    async def _serve(self, ticket: int, ref: AssetRef) -> None:
        pause, evictions = 1.0, 0
        while True:
            try:
                await self._deliver(ticket, ref, lambda: self._priorities.get(ticket, 0.0))
            except (WorldbridgeError, OSError) as error:
                if (
                    isinstance(error, EvictedError)
                    and (evictions := evictions + 1) < _MOST_EVICTIONS
                ):
                    continue
                self._stream.send(jobs.Failed(ticket, str(error)))
                if isinstance(error, UnreachableError):
                    await asyncio.sleep(max(pause, error.pause or 0.0))
                    pause = min(pause * 2, _LONGEST_PAUSE)
                    continue
            except Exception as error:  # unanswered, it would be waited for without end
                self._stream.send(jobs.Failed(ticket, f"it cannot be fetched: {error!r}"))
            self._tasks.pop(ticket, None)
            self._priorities.pop(ticket, None)
            return

    async def _deliver(self, ticket: int, ref: AssetRef, priority: Priority) -> None:
        access = self._fetcher.access
        source = None if ref.kind == "words" else await self._source(ref, priority)
        options = ref.kind, ref.sharp, access.cache.compress_textures, access.limits
        # A model's references are resolved while it is baked, so its URL is part of it.
        place = (source.url if ref.kind == "model" else "", source.identity) if source else ref.url
        recipe_name = name_for("recipe", envelope.VERSION, options, place)
        recipe = self._store.read_record(recipe_name, _Recipe)
        neighbours = await self._neighbours(recipe.neighbours if recipe else [], priority)
        while True:
            versions = [n.identity if isinstance(n, Fetched) else "" for n in neighbours.values()]
            name = name_for(recipe_name, versions)
            if path := self._store.find("baked", name, envelope.intact):
                self._stream.send(jobs.Ready(ticket, str(path), True))
                return
            answer = await self._pool.run(jobs.Bake(ref, name, source, neighbours), priority)
            if isinstance(answer, jobs.Baked):
                break
            if len(neighbours) + len(answer.urls) > _MOST_NEIGHBOURS:
                raise AssetError(f"it refers to more than {_MOST_NEIGHBOURS} other files")
            neighbours |= await self._neighbours(answer.urls, priority)
            self._store.write_record(recipe_name, _Recipe(list(neighbours)))
        if not answer.final:
            self._stream.send(jobs.Ready(ticket, answer.path, False))
            with suppress(WorldbridgeError):  # the draft is already on show, and will do
                job = jobs.Refine(name, answer.path)
                refined = await self._pool.run(job, lambda: _AFTER_EVERY_FIRST_PICTURE + priority())
                answer = refined if isinstance(refined, jobs.Baked) else answer
        self._stream.send(jobs.Ready(ticket, answer.path, True))
        self._store.note_growth(self._store.root / "baked" / name)

    async def _source(self, ref: AssetRef, priority: Priority) -> Fetched:
        try:
            return await self._fetcher.fetch(ref.url, sha256=ref.sha256, priority=priority)
        except UnreachableError:
            raise
        except AssetError:
            for url in ref.alternatives:
                with suppress(AssetError):
                    return await self._fetcher.fetch(url, priority=priority)
            raise

    async def _neighbours(self, urls: list[str], priority: Priority) -> dict[str, Fetched | str]:
        async def fetch(url: str) -> Fetched | str:
            try:
                return await self._fetcher.fetch(url, priority=priority)
            except UnreachableError:
                raise
            except WorldbridgeError as error:
                return str(error)

        return dict(zip(urls, await asyncio.gather(*map(fetch, urls)), strict=True))


def main(connection: socket.socket) -> None:
    async def serve() -> None:
        stream = await Stream.over(connection)
        if first := await stream.receive(jobs.Configure):
            async with Fetcher(first.access, first.origin) as fetcher:
                await Service(stream, fetcher).run()

    asyncio.run(serve())
