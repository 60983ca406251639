"""A shared room's events, while they wait for the world to take them."""

from collections.abc import Callable

from worldbridge.scene_sync.source.messages import RoomEvents
from worldbridge.scene_sync.source.sharing import RoomEvent, Sharing

_MOST_WAITING = 200_000
_MOST_IN_A_DELTA = 100


class RoomEventQueue:
    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.in_use = False
        """Whether the world has been told that its room is shared."""
        self._waiting: list[RoomEvent] = []
        self._probing = False

    def __bool__(self) -> bool:
        return self._probing or bool(self._waiting)

    def put(self, event: RoomEvent) -> bool:
        """Returns False if there is no room for it."""
        if isinstance(event, Sharing):
            self.in_use = True
            if event.restored:
                self._waiting.clear()
        elif len(self._waiting) >= _MOST_WAITING:
            return False
        self._waiting.append(event)
        self.on_change()
        return True

    def probe(self) -> None:
        """Queues an empty message. The queue is empty again only if the world is still reading."""
        self._probing = True
        self.on_change()

    def take(self) -> RoomEvents:
        """Returns the oldest events, so that a flood delays them and never a frame."""
        events, self._probing = tuple(self._waiting[:_MOST_IN_A_DELTA]), False
        del self._waiting[:_MOST_IN_A_DELTA]
        return RoomEvents(events)
