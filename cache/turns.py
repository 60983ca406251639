"""A semaphore that lets the most urgent waiter in first."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

Priority = Callable[[], float]
"""Lower goes first. It is asked again at each turn, since the visitor moves."""


class Turns:
    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: dict[asyncio.Future[None], Priority] = {}

    @asynccontextmanager
    async def take(self, priority: Priority) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[None] = loop.create_future()
        self._waiting[turn] = priority
        # Admit a moment later, so that requests made together compete.
        loop.call_soon(self._admit)
        try:
            await turn
            yield
        finally:
            self._waiting.pop(turn, None)
            if turn.done() and not turn.cancelled():
                self._free += 1
                self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            turn = min(self._waiting, key=lambda waiter: self._waiting[waiter]())
            del self._waiting[turn]
            if not turn.cancelled():
                self._free -= 1
                turn.set_result(None)
