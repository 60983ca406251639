"""The frame process's end of the asset process, which all of its worlds share."""

import itertools
from collections import deque

from worldbridge.base.memory_cap import MemoryCap
from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.cache.pipeline import messages
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin

NAME = "the process that fetches assets"
_FROZEN_AFTER = 20.0
_INACTIVE_AFTER = 2.5


class AssetProcess:
    """Starts the process when a world first needs it, and sorts its replies by world.

    Only `AssetClient` talks to it. Whoever makes it calls `stop`. Nothing here blocks.
    """

    def __init__(self) -> None:
        self.child = Supervised(
            "worldbridge.cache.pipeline.service:main", messages.Reply, name=NAME
        )
        self._numbers = itertools.count(1)
        self._inboxes: dict[int, deque[messages.Reply | Lost]] = {}
        self._caps: dict[int, MemoryCap] = {}
        """The cap of each world that the running process has open. The last is in force."""
        self._waiting: set[int] = set()
        """The worlds that wait for a reply. The process may be silent only while there are none."""

    def open(self, access: Access, origin: Origin) -> int | None:
        """Returns a new world's number, or None during the pause before a restart."""
        while self._sort_reply():  # a loss that has already happened is not this world's
            pass
        self.child.memory = access.limits.process_memory
        self.child.start()
        if self.child.pid is None:
            return None
        world = next(self._numbers)
        self._inboxes[world], self._caps[world] = deque(), self.child.memory
        self.child.send(messages.Open(world, access, origin))
        return world

    def close(self, world: int) -> None:
        """Cancels the world's work. Replies that are on their way are dropped."""
        del self._inboxes[world]
        self._waiting.discard(world)
        self._caps.pop(world, None)
        self.child.memory = next(reversed(self._caps.values()), self.child.memory)
        self.child.send(messages.Close(world))

    def has_replies(self, world: int) -> bool:
        """Whether replies to this world were read from the socket while another looked for its."""
        return bool(self._inboxes[world])

    def receive(self, world: int, *, waiting: bool) -> messages.Reply | Lost | None:
        """Returns the world's next reply. After `Lost` the world must be closed and opened anew."""
        (self._waiting.add if waiting else self._waiting.discard)(world)
        inbox = self._inboxes[world]
        while not inbox:
            if not self._sort_reply():
                return None
        return inbox.popleft()

    def stop(self) -> None:
        self.child.stop()

    def _sort_reply(self) -> bool:
        """Moves one reply from the socket to its inbox. Returns whether there was one."""
        reply = self.child.receive(_FROZEN_AFTER if self._waiting else None, _INACTIVE_AFTER)
        if isinstance(reply, Lost):
            for world in self._caps:
                self._inboxes[world].append(reply)
            self._caps.clear()
            self._waiting.clear()
        elif reply is not None and reply.world in self._inboxes:
            self._inboxes[reply.world].append(reply)
        return reply is not None
