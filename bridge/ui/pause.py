"""Pausing, which leaves the controllers to another program: its gesture, its filter and its sign.

The gesture is the same for every controller and for bare hands: the forearms crossed at shoulder
height, with both triggers or pinches held.
"""

from msgspec.structs import replace

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.input import Hand, Haptic, Input, Side
from worldbridge.cache.types.material import Rgba
from worldbridge.core.visitor.controls import hands_of
from worldbridge.ui.panel import BACKGROUND, HOVERED, TEXT, Area, Panel

GESTURE = "cross your raised arms, and hold both triggers or pinches"
_HOLD_SECONDS, _HINT_SECONDS = 1.5, 8.0
_CROSSED_BY, _BELOW_EYES = 0.1, 0.35
_TOUCHED, _PRESSED = 0.3, 0.7
_SIDES: tuple[Side, ...] = ("left", "right")
_AMBER: Rgba = (0.6, 0.2, 0.0, 1.0)
_SIGN, _HINT = Area(-0.3, 0.94, 0.6, 0.14), Area(-0.75, 0.77, 1.5, 0.18)


class Pause:
    def __init__(self, app: App) -> None:
        self._app = app
        self.haptics: list[Haptic] = []
        self._was_paused = False
        self._must_release = False
        """The gesture has acted, and counts again only once a trigger has been let go."""
        self._held_for = self._paused_for = 0.0
        self._withheld: set[str] = set()
        """The hands, and the menu button, that stay ignored until they let go."""

    @property
    def shows(self) -> bool:
        return self._app.paused or self._held_for > 0

    def filter(self, dt: float, input: Input) -> Input:
        """Follows the gesture, and returns the input less what is not meant for Worldbridge."""
        pulls = _pulls(input) if _arms_are_crossed(input) else (0.0, 0.0)
        self._follow_gesture(dt, min(pulls))
        paused = self._app.paused
        if paused != self._was_paused:
            self._was_paused = paused
            self.haptics = [Haptic(side, 0.8, 0.15) for side in _SIDES]
            if paused:
                self._release_holds()
        self._paused_for = self._paused_for + dt if paused else 0.0
        if paused or max(pulls) > _TOUCHED:
            self._withheld = {*_SIDES, "menu"}
        elif self._withheld:
            pressing: set[str] = {side for side, hand in hands_of(input) if _presses(hand)}
            self._withheld &= pressing | ({"menu"} if input.menu else set())
        if not self._withheld:
            return input
        return replace(
            input,
            left=None if "left" in self._withheld else input.left,
            right=None if "right" in self._withheld else input.right,
            menu=input.menu and not (input.in_headset and "menu" in self._withheld),
        )

    def draw(self, panel: Panel) -> None:
        paused = self._app.paused
        changing = "Resuming…" if paused else "Pausing…"
        panel.card(_SIGN, _AMBER)
        if self._held_for:
            panel.card(_SIGN._replace(width=_SIGN.width * self._held_for / _HOLD_SECONDS), HOVERED)
        panel.words(changing if self._held_for else "Paused", _SIGN, 0.11, TEXT, "centre")
        if paused and self._paused_for < _HINT_SECONDS:
            panel.words(f"To resume, {GESTURE}", _HINT, 0.075, TEXT, "centre", BACKGROUND)

    def _follow_gesture(self, dt: float, pull: float) -> None:
        self.haptics = []
        if pull < (_TOUCHED if self._held_for or self._must_release else _PRESSED):
            self._held_for, self._must_release = 0.0, False
        elif not self._must_release:
            self._held_for += dt
            if self._held_for >= _HOLD_SECONDS:
                self._app.paused = not self._app.paused
                self._held_for, self._must_release = 0.0, True

    def _release_holds(self) -> None:
        simulation = self._app.world.simulation
        for side in _SIDES:
            if side in simulation.holds.by_holder:
                simulation.holds.release(side, simulation.time)


def _arms_are_crossed(input: Input) -> bool:
    if not (input.left and input.right):
        return False
    back = maths.from_yaw_pitch(-maths.yaw_pitch(input.head.rotation)[0])
    left, right = (
        maths.rotate(back, maths.subtract(hand.aim.position, input.head.position))
        for hand in (input.left, input.right)
    )
    raised = min(left[1], right[1]) > -_BELOW_EYES
    return raised and max(left[2], right[2]) < 0 and left[0] - right[0] > _CROSSED_BY


def _pulls(input: Input) -> tuple[float, ...]:
    """Both triggers. A bare left hand's pinch reads as the menu button while its palm is up."""
    return tuple(
        max(hand.trigger, input.menu and side == "left" and hand.kind == "bare")
        for side, hand in hands_of(input)
    )


def _presses(hand: Hand) -> bool:
    return hand.trigger > _TOUCHED or hand.squeeze > _PRESSED or hand.primary or hand.secondary
