"""The menu's panel: where it is, what each pointer is on, and how it looks."""

import math
from collections import defaultdict
from collections.abc import Iterator

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.input import Haptic, Input, Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Quat
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.pages import ROWS, Choice, Pages
from worldbridge.ui.panel import ACCENT, ALARM, BACKGROUND, FAINT, TEXT, Area, intersect, shorten

_PANEL = Area(-0.5, 0.5, 1.0, 1.0)
_TITLE = Area(-0.46, 0.47, 0.56, 0.07)
_TABS = Area(0.12, 0.465, 0.34, 0.06)
_STATUS = Area(-0.46, 0.395, 0.92, 0.1)
_FIRST_ROW = Area(-0.46, 0.285, 0.92, 0.082)
_FOOTER = Area(-0.46, -0.39, 0.92, 0.07)
_GAP = 0.01
_LINE = 0.04
_BUTTON = (0.03, 0.04, 0.065, 1.0)
_HOVERED = (0.05, 0.36, 0.7, 1.0)
_DISTANCE = 1.2
_HEADSET_SIZE = 1.1
_HEADSET_DIP = 0.15
_FARTHEST = 2.5
"""If the user walks farther than this from it, it comes back in front of them."""


class Menu:
    def __init__(self, app: App) -> None:
        self._app = app
        self.pages = Pages(app, close=self.close, recentre=self._recentre)
        self.is_open = False
        self.wants_recentring = False
        self._pose: Pose | None = None
        self._size = 1.0
        self._in_headset = False
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)
        self._layout: list[tuple[Area, Choice]] = []
        self._hovered: dict[Side | None, Area] = {}
        self._distances: dict[Side | None, float] = {}

    def open(self) -> None:
        self.is_open, self._pose = True, None
        self.pages.turn_to("worlds")

    def close(self) -> None:
        self.is_open = False

    def point(self, input: Input) -> list[Haptic]:
        """Hovers and clicks. Call it in every frame, so that a trigger held already is no click."""
        aims: list[tuple[Side | None, Pose, float]] = [
            (side, hand.aim, hand.trigger) for side, hand in hands_of(input)
        ]
        if input.pointer or not input.in_headset:
            aims.append((None, input.pointer or input.head, input.click))
        clicks = {side for side, _, level in aims if self._buttons[side].pressed(level)}
        if not self.is_open:
            return []
        pose, self._layout = self._place(input), list(self._lay_out())
        before, self._hovered, self._distances, haptics = self._hovered, {}, {}, []
        for side, aim, _ in aims:
            hit = intersect(pose, self._size, aim)
            if hit is None or not _PANEL.holds(*hit[:2]):
                continue
            self._distances[side] = hit[2]
            for area, choice in self._layout:
                if area.holds(*hit[:2]):
                    self._hovered[side] = area
                    if side in clicks:
                        choice.act()
                    if side and (side in clicks or before.get(side) != area):
                        haptics.append(Haptic(side, 0.6 if side in clicks else 0.15, 0.02))
        return haptics

    def draw(self, canvas: Canvas, input: Input, progress: str) -> None:
        if not (self.is_open and self._pose):
            return
        app, remark = self._app, self.pages.remark
        panel = canvas.panel(self._pose, self._size)
        panel.card(_PANEL, BACKGROUND)
        panel.words(shorten(app.world.name or "Worldbridge", 22), _TITLE, 0.056)
        status = remark or app.error or progress or app.world.address or "Choose a world."
        colour = TEXT if remark else ALARM if app.error else FAINT
        panel.words(shorten(status, 190), _STATUS, 0.03, colour)
        for area, choice in self._layout:
            hovered = area in self._hovered.values()
            panel.card(area, _HOVERED if hovered else ACCENT if choice.current else _BUTTON)
            if choice.detail:
                inner = area.inset(0.025)
                panel.words(shorten(choice.label, 30), inner, _LINE)
                panel.words(choice.detail, inner, 0.032, TEXT if hovered else FAINT, "right")
            else:
                panel.words(choice.label, area, 0.034, TEXT, "centre")
        for side, hand in hands_of(input):
            distance = self._distances.get(side)
            lit = distance is not None
            draw_ray(canvas.entities, side, hand.aim, distance, 1.0, lit=lit, on_top=True)

    def _recentre(self) -> None:
        self.wants_recentring, self._pose = True, None

    def _place(self, input: Input) -> Pose:
        """In a headset it stays where it opened. In the mirror it follows the view."""
        head, pose = input.head, self._pose
        if not input.in_headset:
            self._size = (
                1.7 * _DISTANCE * math.tan(math.radians(self._app.settings.display.fov_degrees) / 2)
            )
            pose = _in_front_of(head, head.rotation)
        elif not (pose and self._in_headset) or math.dist(pose.position, head.position) > _FARTHEST:
            self._size = _HEADSET_SIZE
            pose = _in_front_of(
                head, maths.from_yaw_pitch(maths.yaw_pitch(head.rotation)[0], -_HEADSET_DIP)
            )
        self._pose, self._in_headset = pose, input.in_headset
        return pose

    def _lay_out(self) -> Iterator[tuple[Area, Choice]]:
        yield from _side_by_side(_TABS, self.pages.tabs())
        for index, row in enumerate(self.pages.rows()[:ROWS]):
            top = _FIRST_ROW.top - index * (_FIRST_ROW.height + _GAP)
            yield from _side_by_side(_FIRST_ROW._replace(top=top), row)
        yield from _side_by_side(_FOOTER, self.pages.footer())


def _in_front_of(head: Pose, facing: Quat) -> Pose:
    return Pose(maths.add(head.position, maths.rotate(facing, maths.FORWARD), _DISTANCE), facing)


def _side_by_side(area: Area, choices: list[Choice]) -> Iterator[tuple[Area, Choice]]:
    for index, choice in enumerate(choices):
        pitch = (area.width + _GAP) / len(choices)
        yield Area(area.left + index * pitch, area.top, pitch - _GAP, area.height), choice
