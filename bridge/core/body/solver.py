"""Poses whole bodies, given their heads and hands.

`gait` decides where each body stands, which way it faces and where its feet are. `joints` then
turns every joint. The two are apart because a kernel may call only those in its own file.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid
from worldbridge.core.body.gait import advance_gaits
from worldbridge.core.body.joints import pose_joints

BODY = np.dtype(
    [
        ("root", "f8", 7),
        ("scale", "f8"),
        ("hips", "f4", 3),
        ("rotations", "f4", (humanoid.JOINT_COUNT, 4)),
        ("seated", "f8"),  # 1 if the caller says so, and else 0
        # What `gait` remembers, and tells `joints`. Lengths are the model's, before the scale.
        ("heading", "f8"),
        ("velocity", "f8", 2),  # along the world's X and Z
        ("phase", "f8"),  # through a pair of steps, from 0 to 1
        ("airborne", "f8"),  # from 0 on the ground to 1
        ("running", "f8"),  # from 0 to 1
        ("head_height", "f8"),
        ("feet", "f8", (2, 3)),  # each ankle's offset from rest
        ("toes_down", "f8", 2),  # in radians
        ("swing", "f8"),  # how far the left hand is ahead, and the right behind
    ],
    align=True,
)
"""A solved body, and what the solver remembers of it. A row of zeros is a new person.

`root` is the pose, in the world, of the point between the feet; it faces -Z. `hips` is the hips'
offset from rest and `rotations` are absolute, both in the frame of `humanoid`, before `scale`.
"""


def solve(tracking: NDArray[Any], bodies: NDArray[Any], dt: float) -> None:
    """Advances each row of a `BODY` array by `dt` seconds, to the same row of a `TRACKING` one."""
    advance_gaits(tracking, bodies, humanoid.REST_POSITIONS, float(dt))
    pose_joints(tracking, bodies, humanoid.REST_POSITIONS, humanoid.REST_ROTATIONS)
