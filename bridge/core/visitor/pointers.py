"""Pointing and clicking, with a controller's ray or the mouse."""

from collections import defaultdict
from collections.abc import Hashable

from worldbridge.base import maths
from worldbridge.base.input import Haptic, Input, Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import Vec3
from worldbridge.core.hud.immediate import ImmediateEntities, glowing
from worldbridge.core.physics.queries import cast
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.visitor.controls import Button, hands_of

_REACH = 100.0
_RESTING_LENGTH = 1.2
_THICKNESS = 0.004
_COLOURS = {False: (0.9, 0.9, 0.9, 0.35), True: (0.2, 0.85, 1.0, 0.9)}
_LOOKS = {
    (lit, on_top): (glowing("box", colour, on_top=on_top), glowing("sphere", colour, on_top=on_top))
    for lit, colour in _COLOURS.items()
    for on_top in (False, True)
}


def draw_ray(
    immediate: ImmediateEntities,
    name: Hashable,
    aim: Pose,
    distance: float | None,
    scale: float,
    *,
    lit: bool,
    on_top: bool = False,
) -> None:
    """A hand, its beam, and a dot where that ends on something. An unlit beam stops short."""
    (beam, ball), ahead = _LOOKS[lit, on_top], maths.rotate(aim.rotation, maths.FORWARD)
    resting = _RESTING_LENGTH * scale
    length = resting if distance is None else distance if lit else min(distance, resting)
    middle = Pose(maths.add(aim.position, ahead, length / 2), aim.rotation)
    immediate.draw(("hand", name), ball, aim, (0.03 * scale, 0.03 * scale, 0.07 * scale))
    immediate.draw(("beam", name), beam, middle, (_THICKNESS * scale, _THICKNESS * scale, length))
    if distance is not None:
        end = Pose(maths.add(aim.position, ahead, distance))
        immediate.draw(("dot", name), ball, end, 0.01 * scale + 0.006 * distance)


class Pointers:
    def __init__(self, triggers: Triggers, immediate: ImmediateEntities) -> None:
        self._triggers, self._immediate = triggers, immediate
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)
        self.targets: dict[Side | None, int] = {}
        """What each hand, or the mouse, could click just now."""

    def point(
        self, input: Input, rig: Rig, eyes: Vec3, aiming: Side | None, prompting: bool
    ) -> list[Haptic]:
        before, self.targets, haptics = self.targets, {}, []
        clicked = self._buttons[None].pressed(input.click)
        if clicked or (prompting and input.pointer):
            self._trace(None, maths.in_world(rig, input.pointer or input.head), rig, eyes, clicked)
        for side, hand in hands_of(input):
            clicked = self._buttons[side].pressed(hand.trigger)
            if side == aiming:
                continue
            aim = maths.in_world(rig, hand.aim)
            distance = self._trace(side, aim, rig, eyes, clicked)
            draw_ray(self._immediate, side, aim, distance, rig.scale, lit=side in self.targets)
            if side in self.targets and (clicked or before.get(side) != self.targets[side]):
                haptics.append(Haptic(side, 0.6, 0.04) if clicked else Haptic(side, 0.15, 0.01))
        return haptics

    def _trace(
        self, side: Side | None, aim: Pose, rig: Rig, eyes: Vec3, clicked: bool
    ) -> float | None:
        ahead = maths.rotate(aim.rotation, maths.FORWARD)
        hit = cast(self._immediate.scene, aim.position, ahead, _REACH * rig.scale, panels=True)
        if hit is None:
            return None
        target = self._triggers.clickable(hit.slot)
        if target is not None and self._triggers.would_answer(target, eyes):
            self.targets[side] = target
        if clicked:
            self._triggers.click(hit.slot)
        return hit.distance
