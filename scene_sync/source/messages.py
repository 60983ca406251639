"""The messages that pass between a world and its source, besides the changes to entities.

To add one, define it here and list it in `FromSource` or `ToSource`.
"""

from collections.abc import Hashable
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Peer


class Message(Struct, frozen=True, tag=True):
    def key(self) -> Hashable | None:
        """A message replaces an unsent one with the same key. Without a key, each is delivered."""
        return None


class ConnectionStatus(Message, frozen=True):
    """The state of the connection to the world."""

    state: Literal["connecting", "live", "reconnecting", "failed"] = "connecting"
    reason: str = ""

    def key(self) -> Hashable:
        return ConnectionStatus


class Warned(Message, frozen=True):
    """A warning for the user."""

    text: str


class Peers(Message, frozen=True):
    """All the other people who are in the world now."""

    peers: tuple[Peer, ...]

    def key(self) -> Hashable:
        return Peers


class Ended(Message, frozen=True):
    """The world is over, and the visitor should leave it."""

    reason: str


class Respawn(Message, frozen=True):
    """Asks for a visitor who has not moved yet to be placed anew, since the world has changed."""


class VisitorPose(Message, frozen=True):
    """Where the visitor is, in world space."""

    eyes: Pose

    def key(self) -> Hashable:
        return VisitorPose


FromSource = ConnectionStatus | Warned | Peers | Ended | Respawn
ToSource = VisitorPose

M = TypeVar("M", bound=Message)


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
