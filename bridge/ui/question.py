"""The question that a script must put before it takes the visitor away. A click answers it."""

import math
from collections import defaultdict
from functools import partial

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.input import Input, Side
from worldbridge.base.pose import Pose
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.scene_sync.address import without_secret
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.panel import BACKGROUND, FAINT, Area, intersect
from worldbridge.ui.pointers import pointers_of
from worldbridge.ui.widgets import LINE, Choice

_PANEL = Area(-0.4, 0.14, 0.8, 0.28)
_TITLE, _ADDRESS = Area(-0.37, 0.125, 0.74, 0.07), Area(-0.37, 0.055, 0.74, 0.06)
_GO, _STAY = Area(-0.37, -0.03, 0.36, 0.08), Area(0.01, -0.03, 0.36, 0.08)
_DISTANCE, _DIP = 1.2, 0.3
_FARTHEST = 2.5
_READING_SECONDS = 0.7
"""An earlier click was meant for something else, and is no answer."""


class TravelQuestion:
    """It lies below the line of sight, and the visitor may walk on while it shows."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._pose: Pose | None = None
        self._shown_for = 0.0
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)
        self._hits: dict[Side | None, tuple[float, float, float]] = {}

    def point(self, dt: float, input: Input, *, hidden: bool) -> bool:
        """Hovers and clicks. Returns whether a click landed on it, and so is not the world's."""
        if hidden or not self._app.world.simulation.scripts.consent.question:
            self._pose, self._shown_for = None, 0.0
            return False
        self._shown_for += dt
        pose, self._hits, clicked = self._place(input), {}, False
        for side, aim, level in pointers_of(input, with_mouse=True):
            pressed = self._buttons[side].pressed(level)
            if (hit := intersect(pose, 1.0, aim)) and _PANEL.holds(*hit[:2]):
                self._hits[side], clicked = hit, clicked or pressed
                for area, choice in self._choices():
                    if pressed and area.holds(*hit[:2]) and self._shown_for > _READING_SECONDS:
                        choice.act()
        return clicked

    def draw(self, canvas: Canvas, input: Input) -> None:
        question = self._app.world.simulation.scripts.consent.question
        if not (question and self._pose):
            return
        panel = canvas.panel(self._pose, 1.0)
        panel.card(_PANEL, BACKGROUND)
        title = f"This world wants to send you {'back ' * question.back}to"
        panel.words(title, _TITLE, LINE, FAINT, "centre")
        address = panel.fitted(without_secret(question.address), _ADDRESS.width, LINE)
        panel.words(address, _ADDRESS, LINE, align="centre")
        for area, choice in self._choices():
            choice.draw(panel, area, hovered=any(area.holds(*h[:2]) for h in self._hits.values()))
        for side, hand in hands_of(input):
            if hit := self._hits.get(side):
                draw_ray(canvas.entities, side, hand.aim, hit[2], 1.0, lit=True, on_top=True)

    def _choices(self) -> list[tuple[Area, Choice]]:
        answer = self._app.world.simulation.answer
        go, stay = partial(answer, go=True), partial(answer, go=False)
        return [(_GO, Choice("Go", go)), (_STAY, Choice("Stay", stay))]

    def _place(self, input: Input) -> Pose:
        """In a headset it stays where it appeared. In the mirror it follows the view."""
        head, pose = input.head, self._pose
        if pose and input.in_headset and math.dist(pose.position, head.position) < _FARTHEST:
            return pose
        level = maths.from_yaw_pitch(maths.yaw_pitch(head.rotation)[0])
        facing = level if input.in_headset else head.rotation
        offset = maths.rotate(facing, (0.0, -_DIP, -_DISTANCE))
        self._pose = Pose(maths.add(head.position, offset), facing)
        return self._pose
