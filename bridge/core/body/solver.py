"""Poses whole bodies, given their heads and hands."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid, maths

BODY = np.dtype(
    [
        ("root", "f8", 7),
        ("scale", "f8"),
        ("hips", "f4", 3),
        ("rotations", "f4", (humanoid.JOINT_COUNT, 4)),
    ],
    align=True,
)
"""A solved body, and what the solver remembers of it. A row of zeros is a new person.

`root` is the pose, in the world, of the point between the feet; it faces -Z. `hips` is the hips'
offset from rest and `rotations` are absolute, both in the frame of `humanoid`, before `scale`.
"""


def solve(tracking: NDArray[Any], bodies: NDArray[Any], dt: float) -> None:
    """Advances each row of a `BODY` array by `dt` seconds, to the same row of a `TRACKING` one."""
    for tracked, body in zip(tracking, bodies, strict=True):
        x, y, z, *rotation = tracked["eyes"]
        heading = maths.from_yaw_pitch(maths.yaw_pitch(rotation)[0])
        body["root"] = (x, y - tracked["height"], z, *heading)
        body["scale"] = tracked["height"] / humanoid.EYE_HEIGHT
        body["rotations"] = humanoid.REST_ROTATIONS
