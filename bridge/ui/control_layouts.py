"""What each kind of controller's controls do, and roughly where they are on it."""

from collections.abc import Callable
from typing import NamedTuple

from worldbridge.base.input import Hand, HandKind, Input, Side
from worldbridge.base.vectors import Vec3


class Control(NamedTuple):
    action: str
    """A key of `USES`."""
    name: str
    does: str
    place: Vec3
    """Metres from the right hand's aim pose, with +Z towards the wrist. The left is its mirror."""


USES: dict[str, Callable[[Hand, Input], bool]] = {
    "walk": lambda hand, _: max(map(abs, hand.stick)) > 0.7,
    "teleport": lambda hand, _: hand.stick[1] > 0.7,
    "click": lambda hand, _: hand.trigger > 0.7,
    "grab": lambda hand, _: hand.squeeze > 0.7,
    "jump": lambda hand, _: hand.primary,
    "talk": lambda hand, _: hand.primary,
    "fly": lambda hand, _: hand.secondary,
    "menu": lambda _, input: input.menu,
    "point": lambda hand, _: hand.trigger > 0.7,
}
IN_THE_MENU = ("click", "point", "menu")

_TRIGGER, _GRIP = (0.0, -0.03, 0.025), (0.0, -0.05, 0.09)
_STICK, _UPPER, _LOWER = (0.012, 0.012, 0.04), (-0.016, 0.004, 0.045), (-0.01, -0.002, 0.062)
_PAD, _ABOVE_PAD = (0.0, 0.005, 0.06), (0.0, 0.008, 0.03)
_CLICK = Control("click", "Trigger", "click", _TRIGGER)
_GRAB = Control("grab", "Grip", "pick up", _GRIP)
_MENU = "menu (to hide labels: Tools)"
_TELEPORT = "turn; forward teleports"
_POINT = "click, pick up, teleport"


def _with_sticks(menu: str, talk: str, menu_place: Vec3) -> dict[Side, tuple[Control, ...]]:
    return {
        "left": (
            Control("walk", "Stick", "walk", _STICK),
            Control("menu", menu, _MENU, menu_place),
            Control("talk", talk, "microphone", _LOWER),
        ),
        "right": (
            Control("teleport", "Stick", _TELEPORT, _STICK),
            Control("fly", "B", "fly or walk", _UPPER),
            Control("jump", "A", "jump", _LOWER),
            _CLICK,
            _GRAB,
        ),
    }


LAYOUTS: dict[HandKind, dict[Side, tuple[Control, ...]]] = {
    "index": _with_sticks("B", "A", _UPPER),
    "touch": _with_sticks("Menu", "X", (0.014, -0.002, 0.066)),
    "vive": {
        "left": (Control("menu", "Menu", _MENU, _ABOVE_PAD), Control("walk", "Pad", "walk", _PAD)),
        "right": (
            Control("fly", "Menu", "fly or walk", _ABOVE_PAD),
            Control("teleport", "Pad", _TELEPORT, _PAD),
            _CLICK,
            _GRAB,
        ),
    },
    "simple": {
        "left": (Control("menu", "Menu", _MENU, _UPPER),),
        "right": (
            Control("jump", "Menu", "jump", _UPPER),
            Control("point", "Select", _POINT, _TRIGGER),
        ),
    },
    "bare": {
        "left": (Control("menu", "Pinch, palm towards you", "menu", (0.0, 0.0, 0.0)),),
        "right": (Control("point", "Pinch", _POINT, (0.0, 0.0, 0.0)),),
    },
}
