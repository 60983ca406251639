"""The asset process: it fetches what is wanted, nearest first, and has workers bake it."""

import asyncio
import socket
from pathlib import Path

from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import EvictedError, UnreachableError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.pipeline import messages
from worldbridge.cache.pipeline.load_task import LoadTask
from worldbridge.cache.pipeline.pool import Pool
from worldbridge.cache.types.reference import AssetRef

_Request = messages.Want | messages.Unreadable | messages.Configure | messages.StandBy
_MOST_EVICTIONS = 8
_LONGEST_PAUSE = 60.0


class Service:
    def __init__(self, stream: Stream, fetcher: Fetcher) -> None:
        self._stream, self._fetcher, self._store = stream, fetcher, fetcher.store
        self._pool = Pool(fetcher.access)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._priorities: dict[int, float] = {}
        self._busy = asyncio.Event()

    async def run(self) -> None:
        pulse = asyncio.create_task(self._pulse())
        while message := await self._stream.receive(_Request):
            match message:
                case messages.Configure():
                    self._fetcher.origin = message.origin
                case messages.StandBy():
                    await self._pool.stand_by()
                case messages.Unreadable():
                    self._store.discard(Path(message.path))
                case messages.Want():
                    self._take_on(message)
        pulse.cancel()

    def _take_on(self, want: messages.Want) -> None:
        self._priorities.update(want.priorities)
        for ticket, ref in want.refs.items():
            if earlier := self._tasks.get(ticket):
                earlier.cancel()
            self._tasks[ticket] = asyncio.create_task(self._serve(ticket, ref))
            self._busy.set()
        for ticket in want.dropped:
            self._priorities.pop(ticket, None)
            if task := self._tasks.pop(ticket, None):
                task.cancel()

    async def _pulse(self) -> None:
        while await self._busy.wait():
            self._stream.send(messages.Pulse(self._fetcher.received))
            if not self._tasks:
                self._busy.clear()
            await asyncio.sleep(0.5)

    async def _serve(self, ticket: int, ref: AssetRef) -> None:
        load_task = LoadTask(
            ref,
            self._fetcher,
            self._pool,
            priority=lambda: self._priorities.get(ticket, 0.0),
            show=lambda path, final: self._stream.send(messages.Ready(ticket, path, final)),
        )
        pause, evictions = 1.0, 0
        while True:
            try:
                await load_task.attempt()
            except (WorldbridgeError, OSError) as error:
                if (
                    isinstance(error, EvictedError)
                    and (evictions := evictions + 1) < _MOST_EVICTIONS
                ):
                    continue
                if not load_task.shown:
                    self._stream.send(messages.Failed(ticket, str(error)))
                if isinstance(error, UnreachableError):
                    await asyncio.sleep(max(pause, error.pause or 0.0))
                    pause = min(pause * 2, _LONGEST_PAUSE)
                    continue
            except MemoryError:
                reason = self._fetcher.access.limits.process_memory.exceeded
                self._stream.send(messages.Failed(ticket, reason))
            except Exception as error:  # unanswered, it would be waited for without end
                self._stream.send(messages.Failed(ticket, f"it cannot be fetched: {error!r}"))
            self._tasks.pop(ticket, None)
            self._priorities.pop(ticket, None)
            return


def main(connection: socket.socket) -> None:
    async def serve() -> None:
        stream = await Stream.over(connection)
        if first := await stream.receive(messages.Configure):
            async with Fetcher(first.access, first.origin) as fetcher:
                await Service(stream, fetcher).run()

    run_child(serve())
