"""The tape measure. Its ends are points of the world, so it reads true at any scale."""

import math
from collections import defaultdict

from msgspec.structs import replace

from worldbridge.base import maths
from worldbridge.base.input import Haptic, Input, Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import Vec3
from worldbridge.core.physics.queries import cast
from worldbridge.core.visitor.controls import Button
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.lines import draw_dot, draw_line, facing
from worldbridge.ui.panel import BACKGROUND, TEXT, Area
from worldbridge.ui.pointers import pointers_of

_REACH = 10_000.0
_READING = Area(-0.3, 0.085, 0.6, 0.06)
"""In units of its distance from the eyes, so that it always looks the same size."""
_SEGMENTS = 8
"""Each is as wide as its own distance needs."""


class TapeMeasure:
    def __init__(self) -> None:
        self.is_out = False
        self._ends: list[Vec3] = []
        self._aimed_at: Vec3 | None = None
        self._pointer: Side | None = None
        """The hand, or the mouse, that the loose end follows."""
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)

    def take_out(self) -> None:
        self.is_out, self._ends, self._aimed_at = True, [], None
        for side in ("left", "right", None):
            self._buttons[side].down = True  # the click that asked for it picks no point

    def put_away(self) -> None:
        self.is_out = False

    def prompt(self, input: Input) -> str:
        step = ("Pick the first point", "Pick the second point", "Pick again to measure anew")
        away = "The menu button" if input.in_headset else "Esc"
        if input.left and input.left.kind == "bare":
            away = "A left pinch, palm towards you,"
        return f"{step[len(self._ends)]}. {away} puts the tape away."

    def point(self, scene: Scene, rig: Rig, input: Input) -> list[Haptic]:
        """Picks points. `rig` is the one that the frame shows."""
        self._aimed_at, haptics = None, []
        for side, aim, level in pointers_of(input, with_mouse=not input.in_headset):
            clicked = self._buttons[side].pressed(level)
            if not (clicked or (len(self._ends) == 1 and side == self._pointer)):
                continue
            ray = maths.in_world(rig, aim)
            ahead = maths.rotate(ray.rotation, maths.FORWARD)
            if hit := cast(scene, ray.position, ahead, _REACH * max(rig.scale, 1), panels=True):
                self._aimed_at = hit.point
                if clicked:
                    self._ends = [*self._ends, hit.point] if len(self._ends) == 1 else [hit.point]
                    self._pointer = side
                    haptics += [Haptic(side, 0.6, 0.03)] if side else []
        return haptics

    def draw(self, canvas: Canvas, rig: Rig, head: Pose) -> None:
        loose = [self._aimed_at] if self._aimed_at and len(self._ends) == 1 else []
        ends = self._ends + loose
        places = [maths.in_room(rig, end) for end in ends]
        for number, place in enumerate(places):
            draw_dot(canvas, ("tape", number), place, 0.016 * math.dist(place, head.position))
        if len(ends) < 2:
            return
        start, end = places
        for number in range(_SEGMENTS):
            a, b = (maths.mix(start, end, n / _SEGMENTS) for n in (number, number + 1))
            width = 0.005 * math.dist(maths.mix(a, b, 0.5), head.position)
            draw_line(canvas, ("tape", number), a, b, width)
        # Where the line looks halved, which is nearer its near end.
        near, far = (math.dist(place, head.position) for place in places)
        middle = maths.mix(start, end, near / (near + far or 1))
        panel = canvas.panel(facing(head, middle), math.dist(middle, head.position))
        panel.words(length_in_words(math.dist(*ends)), _READING, 0.055, TEXT, "centre", BACKGROUND)


def without_clicks(input: Input) -> Input:
    """The input that the world gets while the tape has the triggers."""
    left, right = (hand and replace(hand, trigger=0.0) for hand in (input.left, input.right))
    return replace(input, left=left, right=right, click=False)


def length_in_words(metres: float) -> str:
    if metres < 0.00995:
        return f"{metres * 1000:.1f} mm"
    if metres < 0.9995:
        return f"{metres * 100:.1f} cm"
    if metres < 99.995:
        return f"{metres:.2f} m"
    return f"{metres:.1f} m" if metres < 999.95 else f"{metres / 1000:.2f} km"
