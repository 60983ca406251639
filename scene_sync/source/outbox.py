"""Messages that wait to be sent. A newer one replaces an older one with the same key."""

from collections.abc import Hashable
from typing import Generic

from worldbridge.scene_sync.source.message import M


class Outbox(Generic[M]):
    """Unsent messages, in the order in which they were put."""

    def __init__(self) -> None:
        self._messages: dict[Hashable, M] = {}

    def __bool__(self) -> bool:
        return bool(self._messages)

    def put(self, message: M) -> None:
        if (key := message.key()) is None:
            key = object()
        self._messages.pop(key, None)  # so that it does not overtake what was put in between
        self._messages[key] = message

    def take(self) -> list[M]:
        messages, self._messages = self._messages, {}
        return list(messages.values())
