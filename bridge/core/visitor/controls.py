"""Turns sticks, buttons and keys into what the visitor means to do."""

import math
from collections.abc import Container

from msgspec import Struct

from worldbridge.base.input import Hand, Input, Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3
from worldbridge.core.settings import VisitorSettings

_PRESS, _RELEASE = 0.7, 0.35


class Button:
    """Detects presses of an input, with hysteresis so that a trembling finger is steady."""

    def __init__(self) -> None:
        self.down = False

    def pressed(self, level: float) -> bool:
        was, self.down = self.down, level > (_RELEASE if self.down else _PRESS)
        return self.down and not was


class Intent(Struct, frozen=True, gc=False):
    """What the visitor means to do in one frame."""

    move: Vec3 = ZERO
    """Right, up and forward, no longer than 1."""
    steer: Quat = IDENTITY
    """Which way is forward, in stage space."""
    run: bool = False
    jump: bool = False
    toggle_flight: bool = False
    turn: float = 0.0
    """The angle to turn left in this frame, in radians."""
    recentre: bool = False
    aim: Pose | None = None
    """The pose that aims a teleport, in stage space."""
    aiming_hand: Side | None = None


def hands_of(input: Input) -> list[tuple[Side, Hand]]:
    both: tuple[tuple[Side, Hand | None], ...] = (("left", input.left), ("right", input.right))
    return [(side, hand) for side, hand in both if hand]


def beyond_dead_zone(stick: tuple[float, float], dead_zone: float) -> tuple[float, float]:
    """Returns the stick's position, rescaled to rise from zero at the edge of the dead zone."""
    length = math.hypot(*stick)
    if not length > dead_zone:
        return 0.0, 0.0
    factor = (min(length, 1) - dead_zone) / (1 - dead_zone) / length
    return stick[0] * factor, stick[1] * factor


class Controls:
    def __init__(self) -> None:
        self._jump, self._flight, self._recentre = Button(), Button(), Button()
        self._left, self._right = Button(), Button()
        self._triggers = {"left": Button(), "right": Button()}
        self._aiming: Side | None = None

    def read(
        self,
        input: Input,
        dt: float,
        settings: VisitorSettings,
        flying: bool,
        busy: Container[Side | None],
    ) -> Intent:
        """Reads one frame. A `busy` hand points at something clickable, so starts no teleport."""
        left, right = input.left, input.right
        walk = beyond_dead_zone(left.stick, settings.dead_zone) if left else (0.0, 0.0)
        x, y = right.stick if right else (0.0, 0.0)
        sideways = abs(x) > abs(y)
        turning, rising = beyond_dead_zone((x, 0) if sideways else (0, y), settings.dead_zone)
        self._choose_aiming_hand(input, settings, flying, busy)

        move = input.move
        if settings.smooth_movement:
            move = (move[0] + walk[0], move[1] + rising * flying, move[2] + walk[1])
        length = max(math.hypot(*move), 1.0)

        smooth = settings.turning == "smooth" and not self._aiming
        snap = 0.0 if smooth or self._aiming else x * sideways
        snap = input.turn or snap
        snaps = self._left.pressed(-snap) - self._right.pressed(snap)
        turn = snaps * settings.snap_angle - smooth * turning * settings.turn_speed * dt

        aiming = dict(hands_of(input))[self._aiming].aim if self._aiming else None
        return Intent(
            move=(move[0] / length, move[1] / length, move[2] / length),
            steer=(left.aim if left and settings.steer_by == "hand" else input.head).rotation,
            run=input.run or bool(left and left.stick_click),
            jump=self._jump.pressed(input.jump or bool(right and right.primary)),
            toggle_flight=self._flight.pressed(
                input.toggle_flight or bool(right and right.secondary)
            ),
            turn=math.radians(turn),
            recentre=self._recentre.pressed(input.recentre),
            aim=(input.pointer or input.head) if input.teleport else aiming,
            aiming_hand=self._aiming,
        )

    def _choose_aiming_hand(
        self, input: Input, settings: VisitorSettings, flying: bool, busy: Container[Side | None]
    ) -> None:
        was, self._aiming = self._aiming, None
        for side, hand in hands_of(input):
            if not hand.has_stick:
                trigger = self._triggers[side]
                begins, holds = trigger.pressed(hand.trigger) and side not in busy, trigger.down
            else:
                free = not settings.smooth_movement or (side == "right" and not flying)
                begins = free and hand.stick[1] > max(_PRESS, abs(hand.stick[0]))
                holds = math.hypot(*hand.stick) > _RELEASE
            if holds if side == was else (begins and was is None):
                self._aiming = side
