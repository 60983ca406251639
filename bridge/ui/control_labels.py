"""Labels on the controllers, for a first start. Each goes for good once its control is used."""

import math

from worldbridge.base import maths
from worldbridge.base.input import Hand, Input, Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.visitor.controls import hands_of
from worldbridge.system.learned_controls import load_learned, save_learned
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.control_layouts import IN_THE_MENU, LAYOUTS, USES, Control
from worldbridge.ui.lines import draw_dot, draw_line, facing
from worldbridge.ui.panel import BACKGROUND, HIGHLIGHT, Area

_KEYS = "mirror keys"
"""The name under which the mirror's list of keys is remembered as learned."""
_ALL = {_KEYS} | {
    f"{kind} {control.action}"
    for kind, layout in LAYOUTS.items()
    for controls in layout.values()
    for control in controls
}
_LOOKED_AT = math.cos(math.radians(35))
_LINE, _ROW, _ASIDE = 0.04, 0.058, 0.12
"""In units of the hand's distance from the eyes."""
_INDEX_TIP = 7


class ControlLabels:
    def __init__(self) -> None:
        self._learned = load_learned()
        self._announced = False

    @property
    def offers_keys(self) -> bool:
        """Whether the mirror should say where its keys are listed."""
        return _KEYS not in self._learned

    def show_again(self) -> None:
        self._announced = False
        self._remember(set())

    def dismiss(self) -> None:
        self._remember(self._learned | _ALL)

    def note_keys_seen(self) -> None:
        self._remember(self._learned | {_KEYS})

    def follow(self, input: Input, *, in_menu: bool) -> bool:
        """Notes what is used. Returns True, once, when there are labels to tell the user of."""
        news = False
        for side, hand in hands_of(input):
            for control in self._left_to_learn(side, hand, in_menu=in_menu):
                if not (self._announced or in_menu):
                    news = self._announced = True
                if USES[control.action](hand, input):
                    self._remember(self._learned | {f"{hand.kind} {control.action}"})
        return news

    def draw(self, canvas: Canvas, input: Input, *, in_menu: bool) -> None:
        """Labels the hand that the user looks at most nearly, so that two never overlap."""
        head = input.head
        gaze = maths.rotate(head.rotation, maths.FORWARD)
        choices = [
            (maths.dot(maths.unit(maths.subtract(hand.aim.position, head.position)), gaze), side)
            for side, hand in hands_of(input)
            if self._left_to_learn(side, hand, in_menu=in_menu)
        ]
        if choices and (nearest := max(choices))[0] > _LOOKED_AT:
            side, hand = nearest[1], getattr(input, nearest[1])
            _draw(canvas, head, side, hand, self._left_to_learn(side, hand, in_menu=in_menu))

    def _left_to_learn(self, side: Side, hand: Hand, *, in_menu: bool) -> list[Control]:
        return [
            control
            for control in (LAYOUTS[hand.kind][side] if hand.kind else ())
            if f"{hand.kind} {control.action}" not in self._learned
            and (control.action in IN_THE_MENU or not in_menu)
        ]

    def _remember(self, learned: set[str]) -> None:
        if learned != self._learned:
            self._learned = learned
            save_learned(learned)


def _draw(canvas: Canvas, head: Pose, side: Side, hand: Hand, controls: list[Control]) -> None:
    """The labels stand in a column towards the other hand, each with a line to its control."""
    pose = facing(head, hand.aim.position)
    unit, inwards = math.dist(pose.position, head.position), 1 if side == "left" else -1
    places = {control: _place_of(control, side, hand) for control in controls}
    up = maths.rotate(pose.rotation, (0.0, 1.0, 0.0))
    panel = canvas.panel(pose, unit)
    for row, control in enumerate(sorted(places, key=lambda one: -maths.dot(places[one], up))):
        named = panel.width_of(control.name, _LINE) + _LINE / 2
        width = named + panel.width_of(control.does, _LINE) + _LINE
        y = ((len(controls) - 1) / 2 - row) * _ROW
        card = Area(_ASIDE if inwards > 0 else -_ASIDE - width, y + _ROW * 0.45, width, _ROW * 0.9)
        panel.card(card, BACKGROUND)
        words = card._replace(left=card.left + _LINE / 2)
        panel.words(control.name, words, _LINE, HIGHLIGHT)
        panel.words(control.does, words._replace(left=words.left + named), _LINE)
        edge = maths.compose(pose, Pose((inwards * _ASIDE * unit, y * unit, 0.0))).position
        draw_line(canvas, control.action, places[control], edge, 0.003 * unit)
        draw_dot(canvas, control.action, places[control], 0.009)


def _place_of(control: Control, side: Side, hand: Hand) -> Vec3:
    if hand.kind == "bare" and hand.fingers:
        return hand.fingers[_INDEX_TIP]
    if control.action == "grab" and hand.grip:
        return hand.grip.position
    x, y, z = control.place
    return maths.compose(hand.aim, Pose((x if side == "right" else -x, y, z))).position
