"""What a source is: a coroutine, run in a process of its own, that fills a `Session`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from worldbridge.cache.reference import Origin
from worldbridge.cache.settings import Access
from worldbridge.scene_sync.entity import Peer
from worldbridge.scene_sync.exchange import Pose
from worldbridge.scene_sync.publisher import Publisher
from worldbridge.scene_sync.settings import DiscoverySettings, LinkSettings, OverteSettings

State = Literal["connecting", "live", "reconnecting", "failed"]


class Request(Struct, frozen=True, kw_only=True, tag=True):
    address: str
    """In the form that `address.normalise` gives."""
    access: Access = Access()
    link: LinkSettings = LinkSettings()
    discovery: DiscoverySettings = DiscoverySettings()
    overte: OverteSettings = OverteSettings()
    persistent: bool = False
    """Keep trying even if the first attempt to reach a server fails."""
    record: str | None = None
    """A file in which to save the visit's packets."""
    referrer: Origin | None = None
    """Of the world whose link led here. What that may not reach, its link may not either."""
    source: str | None = None
    """`module:function`, in place of the source that the address calls for."""


class Status(Struct, frozen=True, tag=True):
    state: State = "connecting"
    reason: str = ""


class Warned(Struct, frozen=True, tag=True):
    text: str


class Peers(Struct, frozen=True, tag=True):
    peers: tuple[Peer, ...]


class Session:
    """A source fills `publisher`, and the world is `live` each time that it calls `complete`.

    It raises a WorldbridgeError to fail for good. If it returns, the world stays as it is.
    """

    def __init__(self, request: Request, send: Callable[[object], None]) -> None:
        self.request, self._send = request, send
        self.publisher = Publisher(request.access.limits, self.warn)
        self.visitor: Pose | None = None
        """The visitor's eyes, in world space."""
        self.leaving = asyncio.Event()
        """Set when the visitor leaves. The source has a moment to say goodbye."""
        self._warned: set[str] = set()

    def report(self, state: Literal["connecting", "reconnecting"], reason: str = "") -> None:
        self._send(Status(state, reason))

    def warn(self, text: str) -> None:
        """Says a thing once."""
        if text not in self._warned and len(self._warned) < 1000:
            self._warned.add(text)
            self._send(Warned(text[:500]))

    def show_peers(self, peers: tuple[Peer, ...]) -> None:
        self._send(Peers(peers))


Source = Callable[[Session], Awaitable[None]]
