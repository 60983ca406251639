"""Ends a download that trickles in too slowly, which a read timeout would never notice."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from worldbridge.cache.errors import UnreachableError
from worldbridge.cache.settings import CacheSettings


class StallTimeout:
    """A deadline that each byte received puts off, but never to over two timeouts from now."""

    def __init__(self, deadline: asyncio.Timeout, settings: CacheSettings) -> None:
        self._deadline, self._rate = deadline, settings.slowest_rate
        self._longest_wait = 2 * settings.timeout
        self._now = asyncio.get_running_loop().time
        self.restart()

    def restart(self) -> None:
        self._move_to(self._now() + self._longest_wait)

    def count(self, size: int) -> None:
        self._move_to(min(self._due + size / self._rate, self._now() + self._longest_wait))

    def _move_to(self, due: float) -> None:
        self._due = due
        if not self._deadline.expired():
            self._deadline.reschedule(due)


@asynccontextmanager
async def stall_timeout(settings: CacheSettings) -> AsyncIterator[StallTimeout]:
    try:
        async with asyncio.timeout(None) as deadline:
            yield StallTimeout(deadline, settings)
    except TimeoutError:
        if not deadline.expired():
            raise
        rate = f"{settings.slowest_rate:,} bytes a second (cache.slowest_rate)"
        raise UnreachableError(f"the server sends less than {rate}") from None
