"""The data that systems share. It refers to no system, so any of them may keep it."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from worldbridge.base.input import Haptic, Input, Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.graph.frame import FrameState


class Prompt(NamedTuple):
    """Words that tell the visitor what clicking an entity would do."""

    slot: int
    text: str


@dataclass(slots=True)
class Frame:
    """The frame in progress. One object lasts for the whole visit."""

    settings: VisitorSettings
    input: Input = field(default_factory=Input)
    dt: float = 0.0
    """Real seconds since the last frame."""
    world_dt: float = 0.0
    """How far world time advances. An INPUT system may shorten it."""
    time: float = 0.0
    """The world time that the frame shows."""
    tick: int = 0
    """The number of the current or the latest tick."""
    tick_fraction: float = 1.0
    """How far through the latest tick the frame's time lies, for interpolation."""

    shared: bool = False
    """Whether a room decides what triggers and blows do to the world."""

    rig_override: Rig | None = None
    """While this is set, the world is seen from it, and the visitor does not walk."""
    rig: Rig = field(default_factory=Rig)
    """The rig that the frame shows, without camera shake. It is set at the start of LATE."""
    eyes: Pose = field(default_factory=Pose)
    """The eyes in world space. They are set at the start of LOGIC, and again for LATE."""
    aiming_hand: Side | None = None
    """The hand that is aiming a teleport, and so is not a pointer."""
    full_hands: list[Side] = field(default_factory=list)
    """The hands that hold something, and so neither point nor strike."""
    targets: dict[Side | None, int] = field(default_factory=dict)
    """The slot that each hand, or the mouse (None), could click when it was last traced."""
    held: set[Side | None] = field(default_factory=set)
    """The pointers whose buttons are down."""
    follows_mouse: bool = False
    """Whether something needs the mouse traced between clicks."""
    beams: dict[Side, float] = field(default_factory=dict)
    """How far each hand's beam reaches, while it is pointing at something on purpose."""

    # These three start afresh for each LATE phase.
    prompts: list[Prompt] = field(default_factory=list)
    haptics: list[Haptic] = field(default_factory=list)
    output: FrameState = field(default_factory=FrameState)

    events: deque[object] = field(default_factory=deque)
    """Emitted, and not yet delivered."""

    @property
    def tick_time(self) -> float:
        return self.tick * TICK

    def emit(self, event: object) -> None:
        """Queues an event. Its subscribers get it when the current system returns."""
        self.events.append(event)
