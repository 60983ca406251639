"""What the user is doing, and the haptics that go back to their hands.

The mirror acts as a simulated headset, so the simulation treats both alike.
"""

from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ZERO, Vec3

STANDING_EYE_HEIGHT = 1.7
Side = Literal["left", "right"]
HandKind = Literal["index", "touch", "vive", "simple", "bare"]


class EditKey(Enum):
    """A key that edits text, and is not itself text."""

    ENTER = auto()
    ESCAPE = auto()
    BACKSPACE = auto()
    DELETE = auto()
    LEFT = auto()
    RIGHT = auto()
    HOME = auto()
    END = auto()


Typed = str | EditKey


class Hand(Struct, frozen=True, gc=False):
    """A controller or a tracked hand, in stage space. Buttons are levels; readers find edges."""

    aim: Pose
    velocity: Vec3 = ZERO
    trigger: float = 0.0
    """Or a pinch."""
    squeeze: float = 0.0
    stick: tuple[float, float] = (0.0, 0.0)
    """Raw: right and forward."""
    primary: bool = False
    secondary: bool = False
    stick_click: bool = False
    has_stick: bool = True
    grip: Pose | None = None
    """OpenXR's grip pose: the middle of the fist, with -Z up through it and +X to the right."""
    fingers: tuple[Vec3, ...] | None = None
    """If they are tracked: three joints and the tip of each finger, from the thumb on."""
    kind: HandKind | None = None


class Input(Struct, frozen=True, gc=False):
    """What the user is doing now, in stage space."""

    head: Pose = Pose((0.0, STANDING_EYE_HEIGHT, 0.0))
    in_headset: bool = False
    left: Hand | None = None
    right: Hand | None = None
    menu: bool = False
    recentre: bool = False
    watched: bool = False
    """Somebody is looking through a display."""
    hands: tuple[Hand | None, Hand | None] = (None, None)
    """Both hands, for the body to follow, even while the menu has taken `left` and `right`."""

    # The keyboard and mouse. A press shorter than a frame is held for one.
    move: Vec3 = ZERO
    """Right, up and forward, each -1 to 1."""
    run: bool = False
    jump: bool = False
    toggle_flight: bool = False
    turn: int = 0
    """A snap turn: -1 left, 1 right."""
    pointer: Pose | None = None
    click: bool = False
    press: bool = False
    """The left button is down. It is a `drag` once it has moved too far to be a click."""
    drag: bool = False
    wheel: float = 0.0
    """Notches away from the user."""
    twist: tuple[float, float] = (0.0, 0.0)
    """Notches by which to turn what the mouse holds: about the vertical, and end over end."""
    strike: bool = False
    teleport: bool = False
    """Aims along the pointer while held, and goes on release."""
    typed: tuple[Typed, ...] = ()
    """What was typed or pasted since the last frame, in order, by the user's own layout."""
    mute: bool = False
    talk: bool = False


class Haptic(Struct, frozen=True, gc=False):
    side: Side
    amplitude: float
    seconds: float
