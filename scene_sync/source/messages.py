"""The messages that pass between a world and its source, besides the changes to entities.

To add one, define it here and list it in `FromSource` or `ToSource`.
"""

from collections.abc import Hashable
from typing import Literal

from msgspec import Struct

from worldbridge.base.humanoid import STANDARD, RestPose
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import Tracking
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.message import Message as Message
from worldbridge.scene_sync.source.moves import Move
from worldbridge.scene_sync.source.scripts import FromScripts, ToScripts
from worldbridge.scene_sync.source.sharing import Blow, Fire, RoomEvent


class ConnectionStatus(Message, frozen=True):
    """The state of the connection to the world."""

    state: Literal["connecting", "live", "reconnecting", "failed"] = "connecting"
    reason: str = ""

    def key(self) -> Hashable:
        return ConnectionStatus


class Warned(Message, frozen=True):
    """A warning for the user."""

    text: str


class Logged(Message, frozen=True):
    """A line for the debug log."""

    text: str


class Peers(Message, frozen=True):
    """All the other people who are in the world now."""

    peers: tuple[Peer, ...]

    def key(self) -> Hashable:
        return Peers


class PeersMoved(Message, frozen=True):
    """The latest poses of the people who have moved. `PeerPoses` makes it."""

    peers: tuple[PeerId, ...]
    rows: bytes
    """A packed `PEER_ROW` for each."""
    rotations: bytes
    """Their joints' packed float32 quaternions, one person after another."""


class Ended(Message, frozen=True):
    """The world is over, and the visitor should leave it."""

    reason: str


class Respawn(Message, frozen=True):
    """Asks for a visitor who has not moved yet to be placed anew, since the world has changed."""


class VoiceOffered(Message, frozen=True):
    """The world has voices, and the audio process may connect to its source for them."""

    address: str

    def key(self) -> Hashable:
        return VoiceOffered


class Silenced(Message, frozen=True):
    """The server has muted the visitor, so the microphone must close."""

    reason: str

    def key(self) -> Hashable:
        return Silenced


class VisitorPose(Message, frozen=True):
    """Where the visitor is, in world space."""

    eyes: Pose

    def key(self) -> Hashable:
        return VisitorPose


class BodyWanted(Message, frozen=True):
    """The source can show the visitor to others. `Session.handle(VisitorBody, …)` sends this."""


class VisitorModel(Message, frozen=True):
    """The model that others are to see. It precedes each `VisitorBody` that poses its skeleton."""

    url: str = ""
    """Empty for the default figure, and until the chosen model has loaded."""
    skeleton: RestPose = STANDARD
    """Every joint of the model, in its own order, under the standard name where it has one."""

    def key(self) -> Hashable:
        return VisitorModel


class Figure(Struct, frozen=True):
    """The visitor's body at one moment."""

    tracking: Tracking
    """The head, the hands and their pointers."""
    root: Pose
    """The point between the feet, in world space. It faces -Z."""
    scale: float
    hips: Vec3
    """The hips' offset from rest, in the frame of `humanoid`, before `scale`."""
    rotations: bytes
    """An absolute rotation, as four float32, for each joint of the `VisitorModel`'s skeleton."""


class VisitorBody(Message, frozen=True):
    """How others are to see the visitor. It comes when it changes, up to 50 times a second."""

    figure: Figure | None = None
    """None once nobody looks through a display. Then, and before the first, show no figure."""

    def key(self) -> Hashable:
        return VisitorBody


class Chat(Message, frozen=True):
    """A line that somebody else typed. A source sends it with `session.chat.show`."""

    sender: PeerId
    """Their `Peer.id`, though they need not be among the peers."""
    name: str
    text: str
    everywhere: bool = False
    """It was said to the whole world, and not only to those nearby."""


class ChatStatus(Message, frozen=True):
    """Whether a `Say` would be passed on now. Until a source says so, it would not."""

    available: bool

    def key(self) -> Hashable:
        return ChatStatus


class Say(Message, frozen=True):
    """A line that the visitor typed. The world shows it itself, so a source drops any echo."""

    text: str
    everywhere: bool = False
    position: Vec3 = ZERO
    """Where the visitor's eyes were."""


class PeopleChoices(Message, frozen=True):
    """All that the visitor has chosen about other people, each named by `Peer.id`."""

    muted: frozenset[PeerId] = frozenset()
    """Those whose voice is not heard."""
    ignored: frozenset[PeerId] = frozenset()
    """Those who are not seen, heard or read."""
    personal_space: bool = True
    """Whoever comes too close is not seen or heard."""

    def key(self) -> Hashable:
        return PeopleChoices


class Taken(Message, frozen=True):
    """The visitor now moves a thing: it is `HELD`, or `FREE` if something of theirs hit it."""

    move: Move
    hand: str = ""
    """`left` or `right`, if a hand holds it."""
    near: bool = False
    """Whether the hand touched it."""


class OwnMoves(Message, frozen=True):
    """All that the visitor moves now. It comes up to 50 times a second; see `unpack_moves`."""

    rows: bytes = b""

    def key(self) -> Hashable:
        return OwnMoves


class Released(Message, frozen=True):
    """The visitor has let go of a thing, and goes on simulating it until `Rested`."""

    move: Move


class Rested(Message, frozen=True):
    """A thing that the visitor moved has stopped or is gone, and is no longer theirs."""

    move: Move


class Refused(Message, frozen=True):
    """The visitor may not move this thing. The world lets go, and sends no more about it."""

    thing: int
    """Its `Move.key`."""
    restore: bool = True
    """Whether it goes back to where it was taken. Pass False if somebody has taken it over."""


class OthersMoved(Message, frozen=True):
    """The latest `MOVE_ROW` of each thing that others have moved. `OthersMoves` makes it."""

    rows: bytes


class RoomRequest(Message, frozen=True):
    """What the visitor asks of a shared room. The simulation emits the request itself."""

    request: Fire | Blow


class RoomEvents(Message, frozen=True):
    """What has happened in a shared room, in order. The simulation is sent each event."""

    events: tuple[RoomEvent, ...]


FromSource = (
    ConnectionStatus
    | Warned
    | Logged
    | Peers
    | PeersMoved
    | Ended
    | Respawn
    | BodyWanted
    | VoiceOffered
    | Silenced
    | Chat
    | ChatStatus
    | Refused
    | OthersMoved
    | RoomEvents
    | FromScripts
)
ToSource = (
    VisitorPose
    | VisitorBody
    | VisitorModel
    | Say
    | PeopleChoices
    | Taken
    | OwnMoves
    | Released
    | Rested
    | RoomRequest
    | ToScripts
)
