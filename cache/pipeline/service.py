"""The asset process, which fetches what each open world wants and has workers bake it.

Worlds share the pool of workers and the disk cache. All that decides what a URL may reach, or
remembers what one gave, is in a `Fetcher`, and each world has its own.
"""

import asyncio
import gc
import socket
from pathlib import Path

from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import EvictedError, UnreachableError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.pipeline import messages
from worldbridge.cache.pipeline.load_task import LoadTask
from worldbridge.cache.pipeline.local_files import LocalFiles
from worldbridge.cache.pipeline.pool import Pool
from worldbridge.cache.pipeline.text_queue import TextQueue
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import AssetRef

_HEARTBEAT_SECONDS = 0.5
_COLLECT_AFTER_SECONDS = 5.0
_MOST_EVICTIONS = 8
_LONGEST_PAUSE = 60.0


class WorldRequests:
    """The requests of one world, each of which is a task, or a text in its queue."""

    def __init__(
        self, opened: messages.Open, stream: Stream, pool: Pool, local_files: LocalFiles
    ) -> None:
        self._world, self._stream, self._pool = opened.world, stream, pool
        self.access, self._local_files = opened.access, local_files
        self._fetcher = Fetcher(opened.access, opened.origin)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._texts = TextQueue(opened, self._fetcher.store, pool, stream.send)
        self._priorities: dict[int, float] = {}
        self._busy = asyncio.Event()
        self._heartbeats = asyncio.create_task(self._send_heartbeats())

    async def handle(self, request: messages.Request) -> None:
        match request:
            case messages.StandBy():
                await self._pool.stand_by(self.access.limits.worker_memory)
            case messages.Unreadable():
                self._fetcher.store.discard(Path(request.path))
            case messages.Want():
                self._update(request)

    async def close(self) -> None:
        tasks = [self._heartbeats, *self._tasks.values(), *filter(None, [self._texts.task])]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await self._fetcher.close()

    def _update(self, want: messages.Want) -> None:
        self._texts.update({t: r.url for t, r in want.refs.items() if r.kind == "words"}, want)
        for ticket, ref in want.refs.items():
            if earlier := self._tasks.get(ticket):
                earlier.cancel()
            if ref.kind != "words":
                self._tasks[ticket] = asyncio.create_task(self._load(ticket, ref))
            self._busy.set()
        self._priorities |= {t: p for t, p in want.priorities.items() if t in self._tasks}
        for ticket in want.dropped:
            self._priorities.pop(ticket, None)
            if task := self._tasks.pop(ticket, None):
                task.cancel()

    async def _send_heartbeats(self) -> None:
        while await self._busy.wait():
            self._stream.send(messages.AssetHeartbeat(self._world, self._fetcher.received))
            if not (self._tasks or self._texts.task):
                self._busy.clear()
            await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _load(self, ticket: int, ref: AssetRef) -> None:
        """Loads one asset. While its server cannot be reached, it keeps trying."""

        def show(path: str, final: bool) -> None:
            self._stream.send(messages.Ready(self._world, ticket, path, final))

        def fail(reason: str) -> None:
            self._stream.send(messages.Failed(self._world, ticket, reason))

        def priority() -> float:
            return self._priorities.get(ticket, 0.0)

        load_task = LoadTask(
            ref, self._fetcher, self._pool, self._local_files, priority=priority, show=show
        )
        pause, evictions = 1.0, 0
        while True:
            try:
                await load_task.attempt()
            except (WorldbridgeError, OSError) as error:
                evictions += isinstance(error, EvictedError)
                if isinstance(error, EvictedError) and evictions < _MOST_EVICTIONS:
                    continue
                if not load_task.shown:
                    fail(str(error))
                if isinstance(error, UnreachableError):
                    await asyncio.sleep(max(pause, error.pause or 0.0))
                    pause = min(pause * 2, _LONGEST_PAUSE)
                    continue
            except MemoryError:
                fail(self.access.limits.process_memory.exceeded)
            except Exception as error:  # without an answer, the world would wait for ever
                fail(f"it cannot be fetched: {error!r}")
            self._tasks.pop(ticket, None)
            self._priorities.pop(ticket, None)
            return


def _configure(pool: Pool, newest: Access) -> None:
    """Applies to the whole process the newest open world's settings, which are the latest."""
    newest.limits.process_memory.apply()
    pool.resize(newest.cache.workers)


async def _serve(connection: socket.socket) -> None:
    stream, pool, local_files = await Stream.over(connection), Pool(), LocalFiles()
    worlds: dict[int, WorldRequests] = {}
    while request := await stream.receive(messages.Request):
        if isinstance(request, messages.Open):
            _configure(pool, request.access)
            worlds[request.world] = WorldRequests(request, stream, pool, local_files)
        elif request.world not in worlds:
            continue  # it was opened in a process that died, and will be opened again
        elif isinstance(request, messages.Close):
            closing = worlds.pop(request.world)
            if worlds:
                _configure(pool, next(reversed(worlds.values())).access)
            await closing.close()
            # An idle process never collects, and would keep the world's memory and open files.
            asyncio.get_running_loop().call_later(_COLLECT_AFTER_SECONDS, gc.collect)
        else:
            await worlds[request.world].handle(request)
    for world in worlds.values():
        await world.close()


def main(connection: socket.socket) -> None:
    run_child(_serve(connection))
