"""Finds the ground under people, and works out the bodies of those who send no joints."""

import math

import numpy as np

from worldbridge.base import humanoid
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.tracking import TRACKING
from worldbridge.core.avatars.columns import EYES, HANDS, POINTERS, ROOT, PeopleColumns, Rows
from worldbridge.core.body.solver import solve
from worldbridge.core.physics.dynamics import Physics

_SHORTEST, _TALLEST = 1.2, 2.2
"""The heights above the ground between which a lone camera is taken for someone who stands."""


def find_floor(people: PeopleColumns, row: int, physics: Physics, time: float) -> None:
    x, y, z = people.poses[row, EYES, :3].tolist()
    scale = float(people.now["scale"][row])
    below = physics.cast((x, y, z), (0.0, -1.0, 0.0), _TALLEST * scale)
    people.floors[row] = floor = below.point[1] if below else math.nan
    people.floor_checks[row] = x, y, z, time
    if not people.heights[row] and y - floor > _SHORTEST * scale:
        people.heights[row] = y - floor


def solve_bodies(people: PeopleColumns, rows: Rows, dt: float) -> None:
    """Writes the roots and the joints, in the standard skeleton, that the heads and hands give."""
    now, poses, tracking = people.now[rows], people.poses[rows], np.zeros(len(rows), TRACKING)
    told, heights = now["height"] > 0, people.heights[rows]
    guessed = np.where(heights > 0, heights, STANDING_EYE_HEIGHT * now["scale"])
    tracking["eyes"] = poses[:, EYES]
    tracking["height"] = np.where(told, now["height"], guessed)
    # A floor that is given is in the root's frame, as the eyes are.
    given = now["floor"] - now["poses"][:, EYES, 1] + poses[:, EYES, 1]
    tracking["floor"] = people.floors[rows] = np.where(told, given, people.floors[rows])
    tracking["has_hand"] = ~np.isnan(poses[:, HANDS : HANDS + 2, 0])
    tracking["wrists"] = poses[:, HANDS : HANDS + 2]
    tracking["pointers"] = poses[:, POINTERS : POINTERS + 2]
    tracking["fingers"] = now["fingers"]
    bodies = people.bodies[rows]
    solve(tracking, bodies, dt)
    people.bodies[rows] = bodies
    people.poses[rows, ROOT], people.scales[rows] = bodies["root"], bodies["scale"]
    people.rotations[rows, : humanoid.JOINT_COUNT] = bodies["rotations"]
    people.hips[rows] = people.rest_hips[rows] + bodies["hips"]
