"""Follows the visitor's head and hands, and judges how tall they are."""

import math

from worldbridge.base.input import Hand, Side
from worldbridge.base.tracking import TrackedHand, Tracking
from worldbridge.core.body.hands import finger_angles, wrist_of
from worldbridge.core.frame import Frame
from worldbridge.core.visitor.visitor import Visitor

_SHORTEST, _TALLEST = 1.0, 2.1
_SEAT_HEIGHT = 0.5
"""How far a seated figure's hips are above its soles."""
_GROWING, _SHRINKING = 0.5, 0.005
"""Metres a second by which the guess at their height follows their eyes. A crouch is brief."""


class Tracker:
    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor
        self.tracking: Tracking | None = None
        """In stage space. None while nobody looks through a display."""
        self._in_headset = False

    def update(self, frame: Frame) -> None:
        input = frame.input
        if not input.watched:
            self.tracking = None
            return
        height = now = self._visitor.eye_height
        if self.tracking and input.in_headset == self._in_headset:
            before = self.tracking.height
            height = min(max(now, before - _SHRINKING * frame.dt), before + _GROWING * frame.dt)
        self._in_headset, (left, right) = input.in_headset, input.hands
        floor = input.head.position[1] - now
        if seat := self._visitor.seat:
            floor = seat.position[1] - _SEAT_HEIGHT - self._visitor.rig().position[1]
        elif self._visitor.character.support is None:
            floor = math.nan
        self.tracking = Tracking(
            input.head,
            floor,
            min(max(height, _SHORTEST), _TALLEST),
            _tracked(frame, "left", left) if left else None,
            _tracked(frame, "right", right) if right else None,
        )


def _tracked(frame: Frame, side: Side, hand: Hand) -> TrackedHand:
    wrist = wrist_of(side, hand)
    beam = 0.0 if frame.rig_override else frame.beams.get(side, 0.0)
    return TrackedHand(wrist, finger_angles(side, hand, wrist), hand.aim, beam)
