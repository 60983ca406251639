"""What a source is given: the `Request` that it is to serve, and the `Session` that it fills."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Literal

from msgspec import Struct

from worldbridge.base.model_axes import ModelAxes
from worldbridge.base.pose import Pose
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.settings import (
    DiscoverySettings,
    LinkSettings,
    OverteSettings,
    ScriptSettings,
)
from worldbridge.scene_sync.source.chat import IncomingChat
from worldbridge.scene_sync.source.checked import CheckedPublisher, checked
from worldbridge.scene_sync.source.message import M
from worldbridge.scene_sync.source.messages import (
    BodyWanted,
    ConnectionStatus,
    Message,
    Peers,
    PeopleChoices,
    VisitorBody,
    VisitorPose,
    Warned,
)
from worldbridge.scene_sync.source.publisher import Publisher
from worldbridge.scene_sync.source.voice import VoiceLink


class Request(Struct, frozen=True, kw_only=True, tag=True):
    """The world to open, and the settings that its source needs."""

    address: str
    """In the form that `address.normalise` gives."""
    access: Access = Access()
    link: LinkSettings = LinkSettings()
    discovery: DiscoverySettings = DiscoverySettings()
    overte: OverteSettings = OverteSettings()
    scripts: ScriptSettings = ScriptSettings()
    lockstep: bool = False
    """Scripts run only when the world advances them, on a fixed clock and seed."""
    sounds: bool = True
    """Whether scripts fetch their sounds. If not, each seems to be there, and to last no time."""
    persistent: bool = False
    """Keep trying even if the first attempt to reach a server fails."""
    record: str | None = None
    """A file in which to save the visit's packets."""
    axes: ModelAxes = ModelAxes()
    """How to read the coordinates, if the address is a model."""
    referrer: Origin | None = None
    """The origin of the world whose link led here. The link may reach only what that world may."""
    source: str | None = None
    """`module:function`, in place of the source that the address calls for."""


class Session:
    """A source's view of its world.

    The source fills `publisher`, and the world is `live` each time that it calls `complete`. It
    raises a WorldbridgeError to fail for good. If it returns, the world stays as it is.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        publisher = CheckedPublisher if request.source else Publisher
        self.publisher: Publisher = publisher(request.access.limits, self.warn)
        self.peer_poses = self.publisher.peer_poses
        """Takes the motion of the people that `show_peers` lists."""
        self.peer_poses.on_change = lambda: self.publisher.on_change()
        self.others_moves = self.publisher.others_moves
        """Takes the motion of the things that other people hold or have thrown."""
        self.others_moves.on_change = lambda: self.publisher.on_change()
        self.publisher.room_events.on_change = lambda: self.publisher.on_change()
        self.visitor: Pose | None = None
        """The visitor's eyes, in world space."""
        self.peers: tuple[Peer, ...] = ()
        self.chat = IncomingChat(self.publisher.emit, self.warn)
        self.voice = VoiceLink(self.publisher.emit)
        self.leaving = asyncio.Event()
        """Set when the visitor leaves. The source has a moment to say goodbye."""
        self._warned: set[str] = set()
        self._state: dict[Hashable, Message] = {}
        self._handlers: dict[type[Message], list[Callable[[Any], None]]] = {}
        self.handle(PeopleChoices, self.voice.choose)
        self.handle(VisitorPose, self._move_visitor)

    def handle(self, kind: type[M], handler: Callable[[M], None]) -> None:
        """Calls the handler with each message of that kind that the world sends.

        It is called at once with the latest of each key, if any came before.
        """
        self._handlers.setdefault(kind, []).append(handler)
        for message in list(self._state.values()):
            if isinstance(message, kind):
                handler(message)
        if kind is VisitorBody:  # no world solves a body for a source that has no use for it
            self.publisher.emit(BodyWanted())

    def stop_handling(self, kind: type[M], handler: Callable[[M], None]) -> None:
        self._handlers[kind].remove(handler)

    def receive(self, message: Message) -> None:
        if (key := message.key()) is not None:
            self._state[key] = message
        for handler in self._handlers.get(type(message), ()):
            handler(message)

    def report(self, state: Literal["connecting", "reconnecting"], reason: str = "") -> None:
        """Tells the user that the world is not live. That holds until the next `complete`."""
        self.publisher.report(
            checked(ConnectionStatus(state, sendable(reason)), ConnectionStatus, "the report")
        )

    def warn(self, text: str) -> None:
        """Shows the user a warning, unless the same one has been shown."""
        if text not in self._warned and len(self._warned) < 1000:
            self._warned.add(text)
            self.publisher.emit(Warned(sendable(text)[:500]))

    def show_peers(self, peers: tuple[Peer, ...]) -> None:
        """Lists everybody else who is in the world now."""
        message = checked(Peers(peers), Peers, "a peer") if self.request.source else Peers(peers)
        self.publisher.emit(message)
        self.peers = message.peers
        self.peer_poses.follow_roster(message.peers)

    def _move_visitor(self, message: VisitorPose) -> None:
        self.visitor = message.eyes


def sendable(text: object) -> str:
    """Replaces what UTF-8 cannot encode, such as the stray bytes of a file's name."""
    return str(text).encode(errors="replace").decode()


Source = Callable[[Session], Awaitable[None]]
