"""The frames of a live room: version 1 of LocalGPT's protocol, as JSON text."""

from typing import Any, Literal

from msgspec import Raw, Struct, field, json

from worldbridge.scene_sync.owf.values import Id, Vector

PROTOCOL = 1
DEFAULT_PORT = 9879
LONGEST_CHAT = 2000
"""In bytes."""
LIVE_KEY, LIVE_VERSION = "ext-worldbridge-live", 1
"""In `hello`, the newest version of `live_frames` that a guest takes; in `welcome`, that used."""
SHARED_KEY, SHARED_VERSION = "ext-worldbridge-shared", 1
"""The same for `shared.frames`. A room that is not shared leaves it out."""
STATE_KEY = "ext-worldbridge-state"


class RoomMessage(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    def encode(self) -> str:
        return json.encode(self).decode()


class SessionInfo(Struct, frozen=True):
    """The answer to `GET /session-info`."""

    protocol: int
    name: str
    secret_required: bool


class Presence(Struct, frozen=True):
    position: Vector
    look_at: Vector


class Member(Struct, frozen=True, omit_defaults=True):
    id: Id
    name: str
    role: str
    client: str
    presence: Presence | None = None


# From a guest.


class Hello(RoomMessage, frozen=True, tag="hello"):
    protocol: int
    name: str
    client: Literal["gen", "web"]
    token: str | None = None
    live: int = field(default=0, name=LIVE_KEY)
    shared: int = field(default=0, name=SHARED_KEY)


class Here(RoomMessage, frozen=True, tag="presence"):
    position: Vector
    look_at: Vector


class Say(RoomMessage, frozen=True, tag="chat"):
    text: str


class Submit(RoomMessage, frozen=True, tag="submit"):
    client_seq: int
    ops: Raw
    """Left unparsed, since no guest may edit."""


class Undo(RoomMessage, frozen=True, tag="undo"):
    pass


class Resync(RoomMessage, frozen=True, tag="resync"):
    pass


class Ping(RoomMessage, frozen=True, tag="ping"):
    t: int | float


class Prompt(RoomMessage, frozen=True, tag="prompt"):
    request_id: Raw
    text: str


FromGuest = Hello | Here | Say | Submit | Undo | Resync | Ping | Prompt


# From the host.


class Welcome(RoomMessage, frozen=True, tag="welcome"):
    protocol: int
    peer_id: Id
    role: str
    session: Any
    revision: int
    world: Any
    peers: list[Any]
    jobs: list[Any]
    asset_base: str | None = None
    live: int = field(default=0, name=LIVE_KEY)
    shared: int = field(default=0, name=SHARED_KEY)
    state: Any = field(default=None, name=STATE_KEY)


class Ops(RoomMessage, frozen=True, tag="ops"):
    revision: int
    author: Any
    ops: Any


class Snapshot(RoomMessage, frozen=True, tag="snapshot"):
    revision: int
    world: Any


class Joined(RoomMessage, frozen=True, tag="peer_joined"):
    peer: Member


class Left(RoomMessage, frozen=True, tag="peer_left"):
    peer_id: Id


class Moved(RoomMessage, frozen=True, tag="presence"):
    peer_id: Id
    presence: Presence


class Said(RoomMessage, frozen=True, tag="chat", rename={"author": "from"}):
    author: Any
    text: str
    kind: str


class Reject(RoomMessage, frozen=True, tag="reject"):
    client_seq: int
    reason: str


class Job(RoomMessage, frozen=True, tag="job"):
    job: Any
    request_id: Any


class Pong(RoomMessage, frozen=True, tag="pong"):
    t: int | float


class Error(RoomMessage, frozen=True, tag="error"):
    reason: str
