"""The events that systems emit and subscribe to.

Subclasses of `Event` are public: `play` and `events` print them as JSON lines, and the API passes
them on. The others stay inside the program.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.types import Impact
from worldbridge.scene_sync.components.entity import Peer


class Event(Struct, frozen=True, omit_defaults=True, tag_field="event"):
    t: float
    """World time, in seconds."""


class TriggerEvent(Event, frozen=True, tag="trigger"):
    entity: str
    on: str
    action: str
    text: str | None = None
    name: str | None = None
    """The name of a host action."""
    args: Any = None
    address: str | None = None
    position: Vec3 | None = None
    """Where a reported click landed."""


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


class GrabEvent(Event, frozen=True, tag="grab"):
    entity: str
    position: Vec3


class ReleaseEvent(Event, frozen=True, tag="release"):
    entity: str
    position: Vec3


class ChatEvent(Event, frozen=True, tag="chat"):
    name: str = field(name="from")
    text: str


class TeleportEvent(Event, frozen=True, tag="teleport"):
    position: Vec3
    """Where a script has put the visitor's eyes."""


class TravelEvent(Event, frozen=True, tag="travel"):
    address: str
    """Where a script sends the visitor."""


class HostCall(Struct, frozen=True):
    """A host action that no feature has registered. A world wrote it, so do not trust it."""

    entity: str
    name: str
    args: Any


class CaptionRequested(Struct, frozen=True):
    text: str
    until: float
    """The world time at which the caption goes."""


class TeleportRequested(Struct, frozen=True):
    eyes: Vec3


class TravelRequested(Struct, frozen=True):
    """The world asks to send the visitor to another address. The application decides."""

    address: str


class BackRequested(Struct, frozen=True):
    """The world asks to send the visitor back to the one that they came from."""


class SourceRestarted(Struct, frozen=True):
    """The source's process has been replaced, and all that it had said is void."""


class Struck(Struct, frozen=True):
    impact: Impact
    pushes: bool = True
    """False for a collision, which has already pushed what it hit."""


class SharedBlowDue(Struct, frozen=True):
    """The visitor has struck something, and the room is to decide what comes of it."""

    impact: Impact


class Touched(Struct, frozen=True):
    slots: list[int]
    """The entities that began to touch a dynamic body in this tick, and those bodies."""


class PeersChanged(Struct, frozen=True):
    peers: Sequence[Peer]
    """Everyone else who is now in the world."""


class EffectSettingsChanged(Struct, frozen=True):
    settings: EffectSettings
