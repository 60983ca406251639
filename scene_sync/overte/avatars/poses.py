"""Turns the parts of an avatar's records into a pose for the session."""

import math
import struct
from collections.abc import Container

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import IDENTITY
from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.avatars.joints import JointPose
from worldbridge.scene_sync.overte.avatars.records import CAPSULE, CONTROLLER, VECTOR, Parts
from worldbridge.scene_sync.overte.translate import key_of
from worldbridge.scene_sync.source.peer_poses import PeerPose

_FARTHEST = 1e6
_FAR_GRAB = struct.Struct("<7f")


def is_near(position: bytes) -> bool:
    """Whether a position is given, and is not so far out that it must be damaged."""
    return bool(position) and math.hypot(*VECTOR.unpack(position)) < _FARTHEST


def pose_of(
    parts: Parts, far_grabs: bytes, joints: JointPose, entities: Container[int]
) -> PeerPose:
    """`entities` holds the keys of those that the person may be sitting or riding on."""
    pose = PeerPose(rotations=joints[0], translations=joints[1])
    position, parent = parts.position, parts.parent[:16]
    if any(parent) and is_near(parts.local_position) and key_of(parent) in entities:
        position, pose.parent = parts.local_position, key_of(parent)
    rotation = coding.read_rotation(parts.rotation) if parts.rotation else IDENTITY
    pose.root = Pose(VECTOR.unpack(position), rotation)
    if parts.scale:
        pose.scale = min(max(coding.read_ratio(parts.scale), 0.005), 1000.0)
    if parts.capsule:
        radius, half_height, _, _, above_root, _ = CAPSULE.unpack(parts.capsule)
        height = radius + half_height - above_root  # the half height leaves out the round ends
        pose.hips_height = height if 0 < height < _FARTHEST else 0.0
    if parts.loudness:
        pose.loudness = coding.read_loudness(parts.loudness)
    if parts.controllers:
        # These keep the axes of Overte's hands, which the offsets of held entities assume.
        pose.left_hand, pose.right_hand = (
            Pose((x / 4096, y / 4096, z / 4096), coding.read_rotation(turn))
            for turn, x, y, z in CONTROLLER.iter_unpack(parts.controllers)
        )
    if far_grabs:
        pose.left_pointer, pose.right_pointer, pose.mouse_pointer = (
            Pose((x, y, z), maths.normalised((i, j, k, w)))
            if math.hypot(x, y, z, w, i, j, k) < _FARTHEST
            else None
            for x, y, z, w, i, j, k in _FAR_GRAB.iter_unpack(far_grabs)
        )
    return pose
