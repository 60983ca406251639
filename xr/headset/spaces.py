"""Poses, out of OpenXR's structures."""

from typing import Any

import xr

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.pose import Pose

_VALID = xr.SpaceLocationFlags.ORIENTATION_VALID_BIT | xr.SpaceLocationFlags.POSITION_VALID_BIT


def pose_of(pose: Any) -> Pose:
    p, q = pose.position, pose.orientation
    return Pose((p.x, p.y, p.z), maths.normalised((q.x, q.y, q.z, q.w)))


def located(location: Any) -> Pose | None:
    return pose_of(location.pose) if location.location_flags & _VALID == _VALID else None


def head_pose(location: Any, last: Pose) -> Pose:
    """Whichever of the position and the orientation is not known stays as it last was."""
    flags, kinds = location.location_flags, xr.SpaceLocationFlags
    if not flags & kinds.ORIENTATION_VALID_BIT:
        return last
    pose = pose_of(location.pose)
    return pose if flags & kinds.POSITION_VALID_BIT else Pose(last.position, pose.rotation)


def stage_space(session: Any) -> Any:
    """The runtime's stage, or else a space whose floor is a standing height below the head."""
    kinds = xr.ReferenceSpaceType
    if kinds.STAGE in list(xr.enumerate_reference_spaces(session)):
        return xr.create_reference_space(session, xr.ReferenceSpaceCreateInfo(kinds.STAGE))
    floor = xr.Posef(position=xr.Vector3f(0, -STANDING_EYE_HEIGHT, 0))
    return xr.create_reference_space(session, xr.ReferenceSpaceCreateInfo(kinds.LOCAL, floor))
