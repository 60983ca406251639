"""The pointers that work the interface: each hand, and the mirror's mouse."""

from typing import NamedTuple

from worldbridge.base.input import Input, Side
from worldbridge.base.pose import Pose
from worldbridge.core.visitor.controls import hands_of


class Pointer(NamedTuple):
    side: Side | None
    """None for the mouse."""
    aim: Pose
    level: float
    """How far its trigger or button is pressed."""


def pointers_of(input: Input, *, with_mouse: bool) -> list[Pointer]:
    """A mouse with no cursor points where the head does."""
    hands = [Pointer(side, hand.aim, hand.trigger) for side, hand in hands_of(input)]
    mouse = Pointer(None, input.pointer or input.head, input.click)
    return [*hands, mouse] if with_mouse else hands
