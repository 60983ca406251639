"""Draws a controller's pointer."""

from collections.abc import Hashable

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.hud.immediate import ImmediateEntities, glowing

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
    """Draws a beam, and a dot at the `distance` of a hit. An unlit beam stops short."""
    (beam, ball), ahead = _LOOKS[lit, on_top], maths.rotate(aim.rotation, maths.FORWARD)
    resting = _RESTING_LENGTH * scale
    length = resting if distance is None else distance if lit else min(distance, resting)
    middle = Pose(maths.add(aim.position, ahead, length / 2), aim.rotation)
    immediate.draw(("beam", name), beam, middle, (_THICKNESS * scale, _THICKNESS * scale, length))
    if distance is not None:
        end = Pose(maths.add(aim.position, ahead, distance))
        immediate.draw(("dot", name), ball, end, 0.01 * scale + 0.006 * distance)
