"""What the core reports. `play` and `events` print these as JSON lines."""

from typing import Any

from msgspec import Struct

from worldbridge.base.vectors import Vec3


class Event(Struct, frozen=True, omit_defaults=True, tag_field="event"):
    t: float
    """World time, in seconds."""


class TriggerEvent(Event, frozen=True, tag="trigger"):
    entity: str
    on: str
    action: str
    text: str | None = None
    name: str | None = None
    """Of a host action."""
    args: Any = None
    address: str | None = None


class FootprintEvent(Event, frozen=True, tag="footprint"):
    foot: str
    position: Vec3
    surface: str
    walker: int | str | None = None
    """A peer's id, or None for the visitor."""


class FractureEvent(Event, frozen=True, tag="fracture"):
    entity: str
    pieces: int
    volume: float


class HostCall(Struct, frozen=True):
    """A host action that Worldbridge does not know. A world wrote it: do not trust it."""

    entity: str
    name: str
    args: Any
