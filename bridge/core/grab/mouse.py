"""Grabs with the mouse. A drag that starts on a thing carries it, and any other looks around."""

import math

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Quat
from worldbridge.core.frame import Frame
from worldbridge.core.grab.hint import draw_hint
from worldbridge.core.grab.hold import Hold
from worldbridge.core.grab.holds import Holds
from worldbridge.core.grab.things import FARTHEST, HANDY, Target, Things
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.physics.queries import cast
from worldbridge.core.visitor.controls import Button

_NEAREST = 0.4
_REEL_A_NOTCH = 1.12
_TURN_A_NOTCH = math.radians(15)
_FLICK = 2.0
"""A thing that is let go faster than this, in m/s, also flies away from the visitor."""
_HINT_SECONDS = 1.5


class GrabbingMouse:
    def __init__(self, things: Things, holds: Holds, immediate: ImmediateEntities) -> None:
        self._things, self._holds, self._immediate = things, holds, immediate
        self._button = Button()
        self._pressed_on: tuple[Target, int, Pose] | None = None
        """What the button went down on, its generation, and the pointer then."""
        self._owns_drag = False
        self._pointer: Pose | None = None
        self._clock = self._hint_until = 0.0

    def update(self, frame: Frame) -> None:
        input, holds = frame.input, self._holds
        self._clock += frame.dt
        pressed, hold = self._button.pressed(input.press), holds.by_holder.get("mouse")
        before, self._pointer = self._pointer, input.pointer
        if input.pointer is None:  # the menu has it
            self._pressed_on, self._owns_drag = None, False
            if hold:
                holds.release("mouse", frame.time)
            return
        if not (hold or self._things.any_exist()):
            return
        if before and before != input.pointer:
            self._hint_until = self._clock + _HINT_SECONDS
        aim = maths.in_world(frame.rig, input.pointer)
        if hold:
            self._carry(frame, hold, aim)
        elif pressed:
            target, generations = self._find(frame, aim), self._immediate.scene.generation
            self._pressed_on = target and (target, int(generations[target.slot]), aim)
            self._owns_drag = target is not None
        elif input.press and (input.drag or input.wheel or any(input.twist) or any(input.move)):
            self._take(frame, aim)
        elif self._clock < self._hint_until and (target := self._find(frame, aim)):
            draw_hint(self._immediate, "mouse", target.point, frame)
        frame.output.owns_drag = self._owns_drag and input.press

    def _find(self, frame: Frame, aim: Pose) -> Target | None:
        things, scale = self._things, frame.rig.scale
        ahead, reach = maths.rotate(aim.rotation, maths.FORWARD), FARTHEST * scale
        target = things.along(aim, cast(self._immediate.scene, aim.position, ahead, reach), reach)
        if target is None or things.is_underfoot(target.slot):
            return None
        return target if things.size_of(target.slot) <= HANDY else None

    def _take(self, frame: Frame, aim: Pose) -> None:
        if self._pressed_on is None:
            return
        (target, generation, first), self._pressed_on = self._pressed_on, None
        same = self._immediate.scene.generation[target.slot] == generation
        if same and self._things.thing_at(target.slot) == target.slot:
            self._holds.take("mouse", target, first, _level(frame), frame.time)
            self._carry(frame, self._holds.by_holder["mouse"], aim)

    def _carry(self, frame: Frame, hold: Hold, aim: Pose) -> None:
        input, scale = frame.input, frame.rig.scale
        if input.wheel or any(input.twist):
            distance = hold.distance * _REEL_A_NOTCH**input.wheel
            hold.reel_to(min(max(distance, _NEAREST * scale), FARTHEST * scale))
            hold.turn(UP, input.twist[0] * _TURN_A_NOTCH)
            hold.turn((-1.0, 0.0, 0.0), input.twist[1] * _TURN_A_NOTCH)
            hold.forget_motion()
        self._holds.carry("mouse", aim, _level(frame), self._clock)
        if not input.press:
            velocity, spin = hold.motion(frame.rig)
            onwards = 1.5 * max(math.hypot(*velocity) - _FLICK, 0.0)
            velocity = maths.add(velocity, maths.rotate(aim.rotation, maths.FORWARD), onwards)
            self._holds.release("mouse", frame.time, (velocity, spin))


def _level(frame: Frame) -> Quat:
    """The visitor's heading. A thing turns with that alone, so that it stays upright."""
    return maths.about(UP, maths.yaw_pitch(frame.eyes.rotation)[0])
