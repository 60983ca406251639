"""Traces each pointer once in a frame, and offers its hit to handlers until one takes it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from worldbridge.base import maths
from worldbridge.base.input import Haptic, Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.physics.queries import Hit, cast
from worldbridge.core.visitor.controls import Button, hands_of

REACH = 100.0
_BEAM_INTO_NOTHING = 5.0


class Pointer(Struct, frozen=True, gc=False):
    """A pointer that has hit something."""

    side: Side | None
    """The hand, or None for the mouse."""
    hit: Hit
    clicked: bool
    """Whether its button went down in this frame."""
    direction: Vec3


PointerHandler = Callable[[Pointer, Frame], int | None]
"""Takes a pointer by returning the slot that a click acts on, or passes it on by returning None."""


class Pointers:
    def __init__(self, immediate: ImmediateEntities, handlers: Sequence[PointerHandler]) -> None:
        self._immediate, self._handlers = immediate, handlers
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)

    def update(self, frame: Frame) -> None:
        input, rig = frame.input, frame.rig
        before, frame.targets, frame.beams = frame.targets, {}, {}
        clicked = self._buttons[None].pressed(input.click)
        # The mouse has no ray to draw, so between clicks it is traced only if that matters.
        if clicked or ((frame.prompts or frame.follows_mouse) and input.pointer):
            self._trace(frame, None, maths.in_world(rig, input.pointer or input.head), clicked)
        for side, hand in hands_of(input):
            clicked = self._buttons[side].pressed(hand.trigger)
            if side == frame.aiming_hand or side in frame.full_hands:
                continue
            aim = maths.in_world(rig, hand.aim)
            distance = self._trace(frame, side, aim, clicked)
            target = frame.targets.get(side)
            draw_ray(self._immediate, side, aim, distance, rig.scale, lit=target is not None)
            if target is not None or hand.trigger > 0.1:
                frame.beams[side] = distance or _BEAM_INTO_NOTHING
            if target is not None and (clicked or target != before.get(side)):
                pulse = Haptic(side, 0.6, 0.04) if clicked else Haptic(side, 0.15, 0.01)
                frame.haptics.append(pulse)
        frame.held = {side for side, button in self._buttons.items() if button.down}

    def _trace(self, frame: Frame, side: Side | None, aim: Pose, clicked: bool) -> float | None:
        """Offers what the pointer hits to the handlers, and returns the distance to it."""
        ahead, reach = maths.rotate(aim.rotation, maths.FORWARD), REACH * frame.rig.scale
        hit = cast(self._immediate.scene, aim.position, ahead, reach, panels=True)
        if hit is None:
            return None
        pointer = Pointer(side, hit, clicked, ahead)
        for handler in self._handlers:
            if (target := handler(pointer, frame)) is not None:
                frame.targets[side] = target
                break
        return hit.distance
