"""What the frame process, the asset service and its workers say to one another."""

from msgspec import Struct

from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin


class Message(Struct, tag=True, array_like=True):
    pass


class Configure(Message):
    access: Access
    origin: Origin = Origin()


class StandBy(Message):
    """Work is likely to follow, so get ready for it."""


class Want(Message):
    """Tickets stand for references from here on."""

    refs: dict[int, AssetRef]
    priorities: dict[int, float]
    dropped: list[int]


class Unreadable(Message):
    """A baked file that must not be offered again."""

    path: str


class Ready(Message):
    ticket: int
    path: str
    final: bool
    """If not, a refined file will follow."""


class Failed(Message):
    ticket: int
    reason: str


class Pulse(Message):
    """Sent regularly while there is work, so silence means that the service is frozen."""

    received: int


class Bake(Message):
    ref: AssetRef
    name: str
    self_contained_name: str
    """Its name instead if it refers to no other file, and so is the same at any URL."""
    source: Fetched | None
    dependencies: dict[str, Fetched | str]
    """The files that it refers to, or why each could not be had."""


class Refine(Message):
    name: str
    draft: str


class Needs(Message):
    """The bake stopped for these files, and should be asked for again with them."""

    urls: list[str]


class Baked(Message):
    name: str
    path: str
    final: bool


class Refused(Message):
    reason: str
    evicted: bool = False
