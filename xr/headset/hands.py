"""Tracked hands: they point from the shoulder through the knuckles, and a pinch clicks."""

import ctypes
import math
from typing import Any, NamedTuple

import xr
from msgspec.structs import replace

from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import grip_at
from worldbridge.xr.headset.spaces import located

_PALM, _WRIST, _THUMB_TIP, _INDEX_KNUCKLE, _INDEX_TIP = 0, 1, 5, 7, 10
_FINGER_JOINTS = [first + joint for first in (2, 7, 12, 17, 22) for joint in range(4)]
_AS_HAND_BONE = (0.0, math.sqrt(0.5), -math.sqrt(0.5), 0.0)
"""OpenXR's joints point along -Z, with +Y out of the back of the hand."""
_PINCHED, _RELEASED, _APART = 0.015, 0.03, 0.045
"""Metres between the surfaces of the fingertips."""
_SHOULDER = 0.16, -0.18


class TrackedHand(NamedTuple):
    hand: Hand
    faces_user: bool
    """Whether its palm is turned to the face."""
    pinched: bool

    def joined_with(self, controller: Hand | None) -> Hand:
        """A bare hand that the runtime also calls a controller keeps that one's aim and click."""
        if controller is None:
            return self.hand
        return replace(controller, grip=self.hand.grip, fingers=self.hand.fingers, kind="bare")


class Hands:
    def __init__(self, instance: Any, session: Any) -> None:
        self._trackers = [
            xr.create_hand_tracker_ext(session, xr.HandTrackerCreateInfoEXT(hand=hand))
            for hand in (xr.HandEXT.LEFT, xr.HandEXT.RIGHT)
        ]
        # pyopenxr's own wrapper passes no array for the joints.
        function = xr.get_instance_proc_addr(instance, "xrLocateHandJointsEXT")
        self._locate = ctypes.cast(function, xr.PFN_xrLocateHandJointsEXT)
        self._joints = (xr.HandJointLocationEXT * xr.HAND_JOINT_COUNT_EXT)()
        self._result = xr.HandJointLocationsEXT(joint_locations=self._joints)
        self._pinched = [False, False]

    def read(self, side: int, head: Pose, stage: Any, when: int) -> TrackedHand | None:
        query = xr.HandJointsLocateInfoEXT(stage, when)
        failed = (
            self._locate(self._trackers[side], ctypes.byref(query), ctypes.byref(self._result)) < 0
        )
        if failed or not self._result.is_active:
            return None
        palm, thumb, knuckle, finger = (
            located(self._joints[j]) for j in (_PALM, _THUMB_TIP, _INDEX_KNUCKLE, _INDEX_TIP)
        )
        if not (palm and thumb and knuckle and finger):
            return None
        gap = math.dist(thumb.position, finger.position)
        gap -= self._joints[_THUMB_TIP].radius + self._joints[_INDEX_TIP].radius
        hand = pointing_hand(side, head, knuckle, gap)
        wrist = Pose((located(self._joints[_WRIST]) or palm).position, palm.rotation)
        places = (self._joints[joint].pose.position for joint in _FINGER_JOINTS)
        fingers = tuple((place.x, place.y, place.z) for place in places)
        hand = replace(hand, grip=grip_of(side, wrist), fingers=fingers, kind="bare")
        to_face = maths.unit(maths.subtract(head.position, palm.position))
        faces_user = maths.dot(maths.rotate(palm.rotation, (0, -1, 0)), to_face) > 0.8
        self._pinched[side] = is_pinched(gap, was=self._pinched[side])
        return TrackedHand(hand, faces_user, self._pinched[side])


def is_pinched(gap: float, *, was: bool) -> bool:
    """A pinch lasts until the fingers part clearly, or jitter would open and close the menu."""
    return gap < (_RELEASED if was else _PINCHED)


def grip_of(side: int, wrist: Pose) -> Pose:
    """The grip pose of a hand, given its wrist as an OpenXR joint."""
    bone = Pose(wrist.position, maths.multiply(wrist.rotation, _AS_HAND_BONE))
    return grip_at("right" if side else "left", bone)


def pointing_hand(side: int, head: Pose, knuckle: Pose, gap: float) -> Hand:
    """Aims through the knuckle, which holds still during a pinch, unlike a fingertip."""
    facing = maths.from_yaw_pitch(maths.yaw_pitch(head.rotation)[0])
    offset = maths.rotate(facing, (_SHOULDER[0] * (2 * side - 1), _SHOULDER[1], 0.0))
    direction = maths.subtract(knuckle.position, maths.add(head.position, offset))
    pinch = min(max((_APART - gap) / (_APART - _PINCHED), 0.0), 1.0)
    return Hand(Pose(knuckle.position, maths.looking(direction)), trigger=pinch, has_stick=False)
