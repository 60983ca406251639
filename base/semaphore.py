"""A semaphore that lets the most urgent waiter in first."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

Priority = Callable[[], float]
"""Lower goes first. It is asked again as the queue moves, since the visitor does too."""

_SHORT_QUEUE = 64
_RERANK_SECONDS = 0.25


class PrioritySemaphore:
    def __init__(self, places: int) -> None:
        self._places = self._free = places
        self._queue: list[tuple[float, int, Priority, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._rerank_at = 0.0

    def resize(self, places: int) -> None:
        """Changes the number of places. Whoever has one keeps it."""
        self._free += places - self._places
        self._places = places
        self._admit()

    @asynccontextmanager
    async def take(self, priority: Priority) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        heapq.heappush(self._queue, (priority(), next(self._arrivals), priority, waiter))
        # Admit a moment later, so that requests made together compete.
        loop.call_soon(self._admit)
        try:
            await waiter
            yield
        finally:
            if waiter.done() and not waiter.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        now = asyncio.get_running_loop().time()
        # Ranking thousands again for each free place would take longer than loading them.
        if self._free > 0 and (len(self._queue) <= _SHORT_QUEUE or now >= self._rerank_at):
            self._queue = sorted(
                (ask(), order, ask, waiter) for _, order, ask, waiter in self._queue
            )
            self._rerank_at = now + _RERANK_SECONDS
        while self._free > 0 and self._queue:
            waiter = heapq.heappop(self._queue)[-1]
            if not waiter.cancelled():
                self._free -= 1
                waiter.set_result(None)
