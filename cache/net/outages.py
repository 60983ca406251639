"""Remembers which servers are down, so that one wait is not repeated for each of their files."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from worldbridge.cache.errors import UnreachableError

_REMEMBERED_FOR = 60.0
_LONG_WAIT = 2.0


class Outages:
    def __init__(self, timeout: float, down: Iterable[str] = ()) -> None:
        self._long_wait = min(timeout / 2, _LONG_WAIT)
        self._until = dict.fromkeys(down, time.monotonic() + _REMEMBERED_FOR)

    @property
    def servers(self) -> tuple[str, ...]:
        return tuple(filter(self.affect, self._until))

    def affect(self, *urls: str) -> bool:
        """Whether the server of any of these URLs is down."""
        if not self._until:
            return False
        return any(self._until.get(_server(url), 0.0) > time.monotonic() for url in urls)

    @contextmanager
    def watching(self, url: str) -> Iterator[None]:
        """Wraps one request. A quick failure is not remembered, since asking again is cheap."""
        began = time.monotonic()
        try:
            yield
        except UnreachableError:
            if (now := time.monotonic()) - began >= self._long_wait:
                self._until[_server(url)] = now + _REMEMBERED_FOR
            raise
        self._until.pop(_server(url), None)


def _server(url: str) -> str:
    """The scheme, host and port."""
    return re.sub(r"(?s)(//)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", url, count=1).lower()
