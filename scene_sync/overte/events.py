"""What a domain's client tells its owner.

Recordings store events under their class names, so those that recording.py lists keep them.
"""

from typing import NamedTuple

from msgspec import Struct

from worldbridge.scene_sync.overte.properties import Properties


class EntityRecord(NamedTuple):
    """All or part of an entity. Times are seconds on the server's clock."""

    id: bytes
    kind: str
    created: float
    simulated: float
    values: Properties


class _Event(Struct, frozen=True, tag=True):
    pass


class Admitted(_Event, frozen=True):
    permissions: int


class Denied(_Event, frozen=True):
    code: int
    reason: str
    extra: str


class Lost(_Event, frozen=True):
    """The session with the domain has ended. A new client may be able to reconnect."""

    reason: str


class Waiting(_Event, frozen=True):
    """We are in the domain, but no entities can come just now."""

    reason: str
    overdue: bool = False
    """It has lasted longer than a restart would."""


class Spawn(_Event, frozen=True):
    """The domain's answer to where a named spot is."""

    viewpoint: str


class PassBegan(_Event, frozen=True):
    """The first pass, in which the entity server sends every entity, has begun."""


class PassEnded(_Event, frozen=True):
    """The first pass is over. Changes follow."""

    whole: bool = True
    """False if the server stalled before it had sent every entity."""


class Heard(_Event, frozen=True):
    """A packet from the entity server, for a recording. These come in the server's order."""

    protocol: int
    kind: int
    payload: bytes


class Entities(_Event, frozen=True):
    records: list[EntityRecord]


class Erased(_Event, frozen=True):
    ids: list[bytes]


class AssetArrived(_Event, frozen=True):
    request: int
    data: bytes = b""
    url: str = ""
    error: str = ""
    transient: bool = False
    """Asking again later may work."""


class Trouble(_Event, frozen=True):
    """A warning for the user."""

    text: str


class TableMismatch(Trouble, frozen=True):
    """A section of a packet that the protocol's table cannot read."""


Event = (
    Admitted
    | Denied
    | Lost
    | Waiting
    | Spawn
    | PassBegan
    | PassEnded
    | Entities
    | Erased
    | AssetArrived
    | Trouble
    | Heard
)
