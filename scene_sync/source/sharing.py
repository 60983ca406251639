"""What guests of a shared room do to its world, as it passes between a world and its source.

The world asks with `Fire` and `Blow`, and changes nothing until the room's events come back, in
one order for all. They never come before the entities that they name. A late guest gets `Sharing`,
and then the same events with `past` set. Motion travels as in `moves`.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from worldbridge.base.pose import Pose
from worldbridge.base.settings import Fraction
from worldbridge.base.vectors import UP, ZERO, Quat, Vec3
from worldbridge.scene_sync.components.triggers import Animate
from worldbridge.scene_sync.source.moves import MOST_MOVES

ImpactKind = Literal["blunt", "shot", "slash", "blade", "blast", "pull", "twist", "bend", "crush"]
MOST_PARTS = MOST_PIECES_A_PART = 1024


class FractureArgs(Struct):
    """The `args` of a `fracture` action, which a world and a room's host both read."""

    entity: str | None = None
    strength: Fraction = 1.0
    kind: ImpactKind = "blunt"


class _Tagged(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Blow(_Tagged, frozen=True):
    """A hit on an entity, in world space. One that does not break it only leaves a mark."""

    entity: int
    point: Vec3
    direction: Vec3
    normal: Vec3 = UP
    strength: float = 1.0
    kind: ImpactKind = "blunt"
    sweep: Vec3 = ZERO
    breaks: bool = False
    pose: Pose = Pose()
    """Where the entity was in its parent's frame, so that all guests cut it at the same place."""
    velocity: Vec3 = ZERO
    """The entity's, which its pieces keep."""
    matrix: Annotated[tuple[float, ...], Meta(max_length=12)] = ()
    """Its world matrix, row by row. A guest may be showing its parents or its scale elsewhere."""


class Fire(_Tagged, frozen=True):
    """Asks for a trigger's action, once the visitor's own gates have let it through.

    The room does the action that the author wrote. It keeps `once` and `cooldown` for all, does a
    `start` only once, and a `timer` only at its own rate, however many guests ask.
    """

    entity: int
    trigger: int
    """Its index in the entity's triggers."""
    blow: Blow | None = None
    """A `fracture` needs this. The room takes its strength and kind from the author."""
    surface: tuple[Vec3, Vec3] | None = None
    """The point and normal that a `decal` without a position of its own has found."""


class Sharing(_Tagged, frozen=True):
    """Whether the world is shared from now on. It is not while the room is out of reach."""

    shared: bool
    restored: bool = False
    """As `Restored` for every entity. The room's whole state follows."""


class Restored(_Tagged, frozen=True):
    """These entities are as authored again, or are gone.

    The world goes back to the transform and visibility that it was served, and drops the rest:
    others' moves, animations, spent triggers, remnants, pieces and marks. `start` triggers may ask
    again. Showing or hiding a broken entity sends this too, and then what is to stay.
    """

    entities: tuple[int, ...]


class Fired(_Tagged, frozen=True):
    """A trigger has fired. What it did follows as `Changed` or `Hit`.

    Only `decal` and `play_sound` are left for the world to run, and only a decal is ever `past`.
    """

    entity: int
    trigger: int
    surface: tuple[Vec3, Vec3] | None = None
    own: bool = False
    """The visitor asked for it."""
    past: bool = False
    age: float = 0.0
    """In seconds."""


class Changed(_Tagged, frozen=True):
    """All that triggers have done to an entity. None leaves a value as it is.

    A position or a rotation ends the following of earlier moves.
    """

    entity: int
    visible: bool | None = None
    position: Vec3 | None = None
    rotation: Quat | None = None
    scale: Vec3 | None = None
    animation: Animate | None = None
    """It starts from the values above, and replaces any other. None stops the one that runs."""
    elapsed: float = 0.0
    """The seconds for which the animation has run."""
    spent: tuple[int, ...] = ()
    """The indices of its triggers that fire no more."""


class Hit(_Tagged, frozen=True):
    """A blow has landed. The eighth break of one entity is at full strength."""

    blow: Blow
    number: int = 0
    """From 1 if it breaks the entity; see `piece_key`. Pieces' moves may come before the cut."""
    own: bool = False
    """The visitor dealt it, and so should take the pieces and simulate them."""
    past: bool = False
    """It happened before the visitor came, so it makes no sound or dust."""
    age: float = 0.0
    """In seconds."""


class Denied(_Tagged, frozen=True):
    """The room has refused a `Fire` or a `Blow`."""

    entity: int
    reason: str
    trigger: int | None = None


class Abandoned(_Tagged, frozen=True):
    """Whoever moved these things has gone, and may have left them in the air.

    Each world takes them once they have stopped. The first to ask lets them fall for all.
    """

    things: Annotated[tuple[int, ...], Meta(max_length=MOST_MOVES)]


RoomEvent = Sharing | Restored | Fired | Changed | Hit | Denied | Abandoned


def piece_key(number: int, part: int, index: int) -> int:
    """The key under which all guests move a piece of a break; see `ThingKeys.share`.

    `part` is 0 for the entity that was hit, and from 1 for its descendants by ascending key.
    """
    return -((number * MOST_PARTS + part) * MOST_PIECES_A_PART + index)


def break_and_part(key: int) -> tuple[int, int]:
    """The `number` and `part` from which `piece_key` made a key."""
    return divmod(-key // MOST_PIECES_A_PART, MOST_PARTS)
