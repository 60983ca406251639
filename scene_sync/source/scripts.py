"""The messages between a world and the scripts that its source runs."""

from collections.abc import Hashable
from typing import Literal

from msgspec import Struct, field

from worldbridge.base.input import Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.source.message import Message

HIPS_HEIGHT = 1.0
"""How far above the visitor's feet scripts take them to be."""
RoundAxes = tuple[bool, bool, bool]
"""The axes in which a volume is round: none for a box, two for a cylinder, or all."""
PointerPhase = Literal["enter", "move", "leave", "press", "release"]


class ScriptStatus(Message, frozen=True):
    """The world has scripts. Until this comes, nothing is sent to them or done for them."""

    running: int = 0
    failed: int = 0

    def key(self) -> Hashable:
        return ScriptStatus


class Volume(Struct, frozen=True):
    round_axes: RoundAxes
    run: int = 0
    """Changes when the entity's script starts again, and so must hear of the visitor anew."""


class Listeners(Message, frozen=True):
    """The entities about which scripts want to hear, by their keys."""

    volumes: dict[int, Volume] = field(default_factory=dict)
    """Those that the visitor may enter and leave."""
    clickable: frozenset[int] = frozenset()
    hoverable: frozenset[int] = frozenset()
    any_click: bool = False
    any_hover: bool = False
    """With these, every entity is reported, though only those listed are highlighted."""
    unpickable: frozenset[int] = frozenset()
    """Those that a pointer passes through."""

    def key(self) -> Hashable:
        return Listeners


class MoveVisitor(Message, frozen=True):
    """A script moves the visitor. What is None stays as it is."""

    number: int
    hips: Vec3 | None = None
    heading: float | None = None
    velocity: Vec3 | None = None
    seated: bool | None = None


class SetGravity(Message, frozen=True):
    """How fast the visitor falls, in m/s². None is the world's own."""

    gravity: float | None

    def key(self) -> Hashable:
        return SetGravity


class SendVisitor(Message, frozen=True):
    """A script wants the visitor to go to another world, or with None back to the last one."""

    address: str | None

    def key(self) -> Hashable:
        return SendVisitor


class ScriptsAdvanced(Message, frozen=True):
    """Answers `AdvanceScripts`, after all that the scripts changed."""

    number: int
    due: float
    """In lockstep, the world time before which they have nothing to do."""


class VisitorState(Message, frozen=True):
    """The visitor, as scripts see them."""

    eyes: Pose
    hips: Vec3
    velocity: Vec3 = ZERO
    in_headset: bool = False
    seated: bool = False
    can_go_back: bool = False
    moves: int = 0
    """The number of the last `MoveVisitor` that it takes account of."""

    def key(self) -> Hashable:
        return VisitorState


class Crossed(Message, frozen=True):
    """The visitor has entered or left an entity."""

    entity: int
    entered: bool


class Pointed(Message, frozen=True):
    """A pointer has done something on an entity. Vectors are in world space."""

    entity: int
    phase: PointerPhase
    side: Side | None
    point: Vec3
    normal: Vec3
    direction: Vec3
    held: bool = False


class AdvanceScripts(Message, frozen=True):
    """Has scripts start, take what was sent before this and, in lockstep, run up to a time."""

    number: int
    time: float

    def key(self) -> Hashable:
        return AdvanceScripts


ScriptRequest = Listeners | MoveVisitor | SetGravity | SendVisitor
FromScripts = ScriptStatus | ScriptsAdvanced | ScriptRequest
ToScripts = VisitorState | Crossed | Pointed | AdvanceScripts
