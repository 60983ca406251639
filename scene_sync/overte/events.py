"""What a client tells its owner."""

from typing import NamedTuple

from msgspec import Struct

from worldbridge.scene_sync.overte.properties import Properties


class Record(NamedTuple):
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
    """The client is of no more use. A new one may do better."""

    reason: str


class Waiting(_Event, frozen=True):
    """We are in the domain, but no entities can come just now."""

    reason: str
    hopeless: bool = False
    """It has lasted longer than a restart would."""


class Spawn(_Event, frozen=True):
    viewpoint: str


class PassBegan(_Event, frozen=True):
    """Every entity is about to be sent."""


class PassEnded(_Event, frozen=True):
    """The first pass is over. Changes follow."""

    whole: bool = True
    """False if the server stalled before it had sent every entity."""


class Heard(_Event, frozen=True):
    """A packet of the entity server's. These come in the server's order."""

    protocol: int
    kind: int
    payload: bytes


class Entities(_Event, frozen=True):
    records: list[Record]


class Erased(_Event, frozen=True):
    ids: list[bytes]


class AssetArrived(_Event, frozen=True):
    request: int
    data: bytes = b""
    url: str = ""
    error: str = ""
    passing: bool = False
    """Asking again later may work."""


class Trouble(_Event, frozen=True):
    text: str


class Misfit(Trouble, frozen=True):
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
