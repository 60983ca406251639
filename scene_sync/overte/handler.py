"""What a domain's client needs from the code that talks to one kind of server."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from worldbridge.base.vectors import Vec3
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte.events import Event
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.transport import OverrunError, Receiver
from worldbridge.scene_sync.settings import OverteSettings


class HandlerContext(NamedTuple):
    """All that a handler may use. What it sends goes to its own server."""

    protocol: Protocol
    settings: OverteSettings
    limits: Limits
    send: Callable[[Kind, bytes], None]
    send_reliably: Callable[[Kind, bytes], None]
    emit: Callable[[Event], None]
    receivers: Callable[[], list[Receiver]]
    """The transport's state for each address from which the server sends reliably."""
    eyes: Callable[[], Vec3]
    connected_at: float
    """When the client began to connect to the domain."""
    session_id: bytes
    """The UUID by which the domain's servers and other visitors know us."""
    permissions: Callable[[], int]
    clock_offset: Callable[[], float]
    """Seconds that the server's clock is ahead of ours."""


class Handler(ABC):
    """Talks to one server, from the server's first answer until the domain drops it."""

    expected_bytes = 0
    """The size of the long messages that the server has been asked for."""
    due = math.inf
    """The time by which it needs its next tick, if that must be exact."""

    @abstractmethod
    def receive(self, kind: int, payload: bytes) -> None:
        """Takes a whole message whose signature has been checked. It may raise a PacketError."""

    @abstractmethod
    def tick(self, now: float) -> None: ...

    def close(self) -> None:
        """Called when the server has left the domain or been replaced, or we leave."""
        return

    @property
    def busy(self) -> bool:
        """Whether it needs its next tick soon."""
        return False

    def on_overrun(self, error: OverrunError) -> None:
        """Called when the server sends more than `expected_bytes`."""
        raise error

    def on_restart(self) -> None:
        """Called when the server begins its reliable connection anew."""
        return

    def on_forgotten(self) -> None:
        """Called when the server shows that it has forgotten us, and so all that we told it."""
        return

    def reason_to_reconnect(self, now: float) -> str | None:
        """A fault that only a new session with the domain can mend, if there is one."""
        return None


HandlerFactory = Callable[[HandlerContext], Handler]
