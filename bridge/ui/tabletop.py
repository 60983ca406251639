"""The world as a miniature that hands, or keys, move, turn and scale."""

import math

import numpy as np

from worldbridge.base import maths
from worldbridge.base.input import Input, Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.viewpoint import drawn_slots
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.scene_sync.graph.hierarchy import FIRST_CHILD
from worldbridge.scene_sync.graph.scene import Scene

_WIDTH = 0.9
_PLACE = (0.0, -0.4, -1.0)
"""Where the middle of its base is set out, from the user's eyes."""
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-3, 1e6
_NEAREST_HANDS = 0.03
_BACKDROP = 3.0
"""Whatever reaches this many times farther out than most things is left off the table."""
_KEY_SPEED = 0.8
_KEY_TURN = math.radians(30)


class Tabletop:
    def __init__(self) -> None:
        self.rig = Rig()
        self.moved = False
        """Whether the user has moved it since it was set out."""
        self._middle: Vec3 = (0.0, 0.0, 0.0)
        self._grips = {"left": Button(), "right": Button()}
        self._turning = Button()
        self._held: dict[Side, Pose] = {}

    def set_out(self, scene: Scene, head: Pose) -> None:
        """Puts the world before the user, at about the height of a table."""
        low, high = _hide_backdrop(scene)
        self._middle = ((low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2)
        yaw = maths.yaw_pitch(head.rotation)[0]
        place = maths.add(head.position, maths.rotate(maths.about(UP, yaw), _PLACE))
        self._pin(self._middle, place, -yaw, max(maths.subtract(high, low)) / _WIDTH)
        self.moved = False

    def handle(self, input: Input, dt: float) -> None:
        """One hand carries and turns it. Two also stretch it."""
        before, self._held = self._held, {}
        for side, hand in hands_of(input):
            self._grips[side].pressed(
                hand.squeeze if hand.has_stick else max(hand.trigger, hand.squeeze)
            )
            if self._grips[side].down:
                self._held[side] = hand.aim
        if self._held and self._held.keys() == before.keys():
            (start, old_yaw, old_span), (end, yaw, span) = _grip(before), _grip(self._held)
            self._move(start, end, yaw - old_yaw, span / old_span)
        turn = -input.turn * _KEY_TURN * self._turning.pressed(abs(input.turn))
        if any(input.move) or turn:
            right, up, forward = maths.scaled(input.move, _KEY_SPEED * dt)
            facing = maths.about(UP, maths.yaw_pitch(input.head.rotation)[0])
            start = self.in_room(self._middle)
            end = maths.add(start, maths.rotate(facing, (-right, 0.0, forward)))
            self._move(start, end, turn, math.exp(up))

    def in_room(self, point: Vec3) -> Vec3:
        return maths.in_room(self.rig, point)

    def _move(self, start: Vec3, end: Vec3, turn: float, growth: float) -> None:
        point = maths.in_world(self.rig, Pose(start)).position
        self._pin(point, end, maths.yaw_pitch(self.rig.rotation)[0] - turn, self.rig.scale / growth)
        self.moved = True

    def _pin(self, point: Vec3, place: Vec3, yaw: float, scale: float) -> None:
        """Makes a point of the world lie at a place in the room."""
        rotation, scale = maths.about(UP, yaw), min(max(scale, _SMALLEST_SCALE), _LARGEST_SCALE)
        self.rig = Rig(maths.add(point, maths.rotate(rotation, place), -scale), rotation, scale)


def _hide_backdrop(scene: Scene) -> tuple[Vec3, Vec3]:
    """Hides seas, sky domes and far mountains, and returns the corners of what is left."""
    if not len(slots := drawn_slots(scene)):
        return (-1.0, 0.0, -1.0), (1.0, 1.0, 1.0)
    boxes = scene.boxes[slots]
    reach = np.abs(boxes - np.median(boxes.mean(axis=1), axis=0)).max(axis=(1, 2))
    kept = reach <= _BACKDROP * np.quantile(reach, 0.75, method="higher")
    scene.write(slots[~kept & (scene.links[slots, FIRST_CHILD] < 0)], visible=False)
    return maths.vec3(boxes[kept, 0].min(axis=0)), maths.vec3(boxes[kept, 1].max(axis=0))


def _grip(hands: dict[Side, Pose]) -> tuple[Vec3, float, float]:
    """Where the hands hold, which way they are turned, and how far apart they are."""
    if len(hands) == 1:
        (hand,) = hands.values()
        return hand.position, maths.yaw_pitch(hand.rotation)[0], 1.0
    left, right = hands["left"].position, hands["right"].position
    x, y, z = maths.subtract(right, left)
    return maths.mix(left, right, 0.5), math.atan2(-z, x), max(math.hypot(x, y, z), _NEAREST_HANDS)
