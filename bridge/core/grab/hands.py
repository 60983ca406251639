"""Grabs with a controller's squeeze, or with a bare hand's pinch or grasp."""

import math

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.input import Hand, Haptic, Side
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP
from worldbridge.core.frame import Frame
from worldbridge.core.grab.hint import draw_hint
from worldbridge.core.grab.hold import Hold
from worldbridge.core.grab.holds import Holds
from worldbridge.core.grab.things import FARTHEST, HANDY, Target, Things
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.physics.queries import Hit
from worldbridge.core.visitor.controls import Button, beyond_dead_zone

_PATIENCE = 1.0
"""How many seconds a thing waits in the air for a hand that is lost, or that the menu has taken."""
_IN_THE_HAND = 0.08
_REEL_RATE, _TURN_RATE = 2.5, 3.0
_ARM_GAIN = 4.0
"""A bare hand reels by reaching: the distance grows as this power of the arm's."""
_FINGERTIPS = (11, 15, 19)
_FIST, _OPEN = 0.04, 0.08
"""How far those fingertips are from the middle of the hand, in metres."""


class GrabbingHand:
    def __init__(
        self, side: Side, things: Things, holds: Holds, immediate: ImmediateEntities
    ) -> None:
        self._side, self._things, self._holds, self._immediate = side, things, holds, immediate
        self.hit: Hit | None = None
        """What its pointer met in this frame."""
        self._hand: Hand | None = None
        self._grip, self._pinch = Button(), Button()
        self._target: Target | None = None
        self._far = self._by_palm = self._was_holding = self._was_seen = False
        self._pinch_is_ours = self._stick_is_ours = False
        self._clock = self._seen_at = self._arm = 0.0

    def filter_input(self, frame: Frame) -> None:
        """Keeps a stick that reels from walking, and a pinch that grabs from teleporting."""
        hand = self._hand = getattr(frame.input, self._side)
        if hand is None:
            return
        holding = self._side in self._holds.by_holder
        if not self._pinch.down:
            clicks = self._side in frame.targets and not (self._target and self._target.near)
            self._pinch_is_ours = holding or (self._target is not None and not clicks)
        # A stick that is still pushed when the thing is let go must not start a teleport.
        pushed = math.hypot(*hand.stick) > frame.settings.dead_zone
        self._stick_is_ours = (holding and self._far) or (self._stick_is_ours and pushed)
        if hand.has_stick and self._stick_is_ours:
            hand = structs.replace(hand, stick=(0.0, 0.0))
        elif not hand.has_stick and self._pinch_is_ours:
            hand = structs.replace(hand, trigger=0.0)
        if hand is not self._hand:
            frame.input = structs.replace(frame.input, **{self._side: hand})

    def update(self, frame: Frame) -> None:
        side, hand, holds = self._side, self._hand, self._holds
        hit, self.hit, before, self._target = self.hit, None, self._target, None
        self._clock += frame.dt
        hold = holds.by_holder.get(side)
        if hand is None or (hold and self._by_palm and hand.grip is None):
            if hold:
                hold.forget_motion()
                if self._clock > self._seen_at + _PATIENCE:
                    holds.release(side, frame.time)
            return
        self._seen_at = self._clock
        gripped = self._grip.pressed(_grip_of(hand))
        pinched = self._pinch.pressed(0.0 if hand.has_stick else hand.trigger)
        if not self._was_seen:  # a hand that arrives closed was closed for the last world
            self._was_seen, gripped, pinched = True, False, False
        if hold:
            self._carry(frame, hand, hold)
        elif self._things.any_exist() and not frame.rig_override and frame.aiming_hand != side:
            self._reach(frame, hand, hit, gripped, pinched)
        holding = side in holds.by_holder
        if holding != self._was_holding:
            frame.haptics.append(Haptic(side, 0.7, 0.05) if holding else Haptic(side, 0.3, 0.02))
        elif self._target and (before is None or before.slot != self._target.slot):
            is_debris = self._immediate.scene.key[self._target.slot] < 0  # a heap would buzz
            frame.haptics += [] if is_debris else [Haptic(side, 0.15, 0.01)]
        self._was_holding = holding

    def _reach(
        self, frame: Frame, hand: Hand, hit: Hit | None, gripped: bool, pinched: bool
    ) -> None:
        things, aim = self._things, maths.in_world(frame.rig, hand.aim)
        palm = maths.in_world(frame.rig, hand.grip) if hand.grip else aim
        target = things.near(palm.position) or things.along(aim, hit, FARTHEST)
        if target is None or things.is_underfoot(target.slot):
            return
        # A pinch also clicks and teleports, and fingers curl by themselves while pointing.
        clicks = self._side in frame.targets and not self._immediate.scene.info.reports_clicks
        handy = target.near or things.size_of(target.slot) <= HANDY
        by_pinch = handy and (target.near or not clicks)
        by_grip = target.near or hand.has_stick or hand.squeeze > 0.5
        if (gripped and by_grip) or (pinched and by_pinch):
            self._far = not target.near
            self._by_palm = target.near and hand.grip is not None
            self._arm = math.dist(hand.aim.position, frame.input.head.position)
            holder = palm if self._by_palm else aim
            self._holds.take(self._side, target, holder, holder.rotation, frame.time)
            self._holds.carry(self._side, holder, holder.rotation, self._clock)
        elif handy if hand.has_stick else by_pinch:
            self._target = target
            draw_hint(self._immediate, self._side, target.point, frame)

    def _carry(self, frame: Frame, hand: Hand, hold: Hold) -> None:
        side, rig = self._side, frame.rig
        holder = maths.in_world(rig, hand.grip if self._by_palm and hand.grip else hand.aim)
        if self._far:
            self._reel(frame, hand, hold, holder)
        self._holds.carry(side, holder, holder.rotation, self._clock)
        grasps = self._grip.down and (hand.has_stick or hand.squeeze > 0.1 or not self._far)
        if not (grasps or self._pinch.down):
            velocity, spin = hold.motion(rig)
            # The runtime's own figure is fresher, where frames are far apart.
            reported = maths.rotate(rig.rotation, hand.velocity)
            velocity = max(velocity, reported, key=lambda v: math.hypot(*v))
            self._holds.release(side, frame.time, (velocity, spin))
        elif self._far:
            frame.beams[side] = hold.distance
            draw_ray(self._immediate, ("held", side), holder, hold.distance, rig.scale, lit=True)

    def _reel(self, frame: Frame, hand: Hand, hold: Hold, aim: Pose) -> None:
        x, y = beyond_dead_zone(hand.stick, frame.settings.dead_zone)
        distance = hold.distance
        if not hand.has_stick:
            arm, self._arm = self._arm, math.dist(hand.aim.position, frame.input.head.position)
            distance *= (max(self._arm, 0.1) / max(arm, 0.1)) ** _ARM_GAIN
        elif abs(x) > abs(y):
            hold.turn(maths.rotate(maths.inverse(aim.rotation), UP), x * _TURN_RATE * frame.dt)
        else:
            distance += y * _REEL_RATE * (distance + 0.3) * frame.dt
        hold.reel_to(min(max(distance, _IN_THE_HAND), FARTHEST))
        if hand.has_stick and y and abs(y) >= abs(x):
            hold.forget_motion()
        elif hand.has_stick and distance < 1.01 * _IN_THE_HAND:
            self._far = False  # it has been reeled right in, so the stick is free again


def _grip_of(hand: Hand) -> float:
    """Returns how far a hand is closed, from 0 to 1."""
    if hand.has_stick or not (hand.fingers and hand.grip):
        return hand.squeeze
    gap = max(math.dist(hand.fingers[tip], hand.grip.position) for tip in _FINGERTIPS)
    return max(hand.squeeze, min((_OPEN - gap) / (_OPEN - _FIST), 1.0))
