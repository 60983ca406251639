"""Asks a domain where a named spot is.

The visitor is placed when the first pass of entities ends, so that event is held back for a
moment if the answer has not come.
"""

from collections.abc import Callable

from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.endpoint import Endpoint
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.wire import Address, Reader, short_text

_TIMEOUT = 2.0
_LONGEST_PATH = 250


class SpawnQuery:
    def __init__(
        self,
        path: str | None,
        endpoint: Endpoint,
        domain: Address,
        emit: Callable[[events.Event], None],
    ) -> None:
        self._endpoint, self._domain, self._emit = endpoint, domain, emit
        self._path = path
        """None when there is nothing, or nothing more, to ask."""
        self._held: events.PassEnded | None = None
        self._held_since = 0.0

    def ask(self) -> None:
        if self._path is not None:
            query = short_text(self._path[:_LONGEST_PATH])
            self._endpoint.send(Kind.PATH_QUERY, query, self._domain, reliable=True)

    def accept_answer(self, reader: Reader) -> None:
        if self._path is not None:
            _, viewpoint, self._path = reader.text(), reader.text(), None
            self._emit(events.Spawn(viewpoint))

    def hold(self, pass_end: events.PassEnded, now: float) -> None:
        self._held, self._held_since = pass_end, now

    def discard_held(self) -> None:
        self._held = None

    def tick(self, now: float) -> None:
        if self._held and self._path is not None and now - self._held_since > _TIMEOUT:
            if self._path != "/":
                self._emit(events.Trouble(f"the domain knows no spot called {self._path}"))
            self._endpoint.close_connections(self._domain.__eq__)  # or it would go on asking
            self._path = None
        if self._held and self._path is None:
            self._emit(self._held)
            self._held = None
