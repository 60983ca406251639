"""What a source is: a coroutine, run in a process of its own, that fills a `Session`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from worldbridge.base.pose import Pose
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.settings import DiscoverySettings, LinkSettings, OverteSettings
from worldbridge.scene_sync.source.checked import CheckedPublisher, checked
from worldbridge.scene_sync.source.publisher import Publisher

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
        publisher = CheckedPublisher if request.source else Publisher
        self.publisher: Publisher = publisher(request.access.limits, self.warn)
        self.visitor: Pose | None = None
        """The visitor's eyes, in world space."""
        self.leaving = asyncio.Event()
        """Set when the visitor leaves. The source has a moment to say goodbye."""
        self._warned: set[str] = set()

    def report(self, state: Literal["connecting", "reconnecting"], reason: str = "") -> None:
        """It holds until the next `complete`, though earlier changes may still be on their way."""
        self._send(checked(Status(state, sendable(reason)), Status, "the report"))
        self.publisher.mark_stale()

    def warn(self, text: str) -> None:
        """Says a thing once."""
        if text not in self._warned and len(self._warned) < 1000:
            self._warned.add(text)
            self._send(Warned(sendable(text)[:500]))

    def show_peers(self, peers: tuple[Peer, ...]) -> None:
        message = Peers(peers)
        self._send(checked(message, Peers, "a peer") if self.request.source else message)


def sendable(text: object) -> str:
    """Text that UTF-8 can hold, which a file's name need not be."""
    return str(text).encode(errors="replace").decode()


Source = Callable[[Session], Awaitable[None]]
