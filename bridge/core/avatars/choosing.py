"""The kernels that choose among people: who is shown, whose joints move, whose ground is sought.

Each stands for a dozen NumPy calls, which would cost a frame more than the work itself does.
"""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.core.avatars.columns import EYES, ROOT, Doubles, Records, Rows
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.graph.hierarchy import Slots

Flags = NDArray[np.bool_]
_KEPT_NEARER = 0.8
"""Those who have a figure count as this much nearer, so that nobody comes and goes at the limit."""
_NEAR, _FAR = 6.0, 12.0
_MIDDLE_RATE, _FAR_RATE = 45.0, 30.0
"""How many times a second the joints move of someone past each of those distances."""
_WORTH_A_RAY = 0.05
"""How far someone must have moved, in metres, before their ground is looked for again."""
_GROUND_CHANGE_RATE = 0.05
"""Each second counts as a move of this much, since the ground may load or move beneath them."""
_LEVEL_MOVE = 0.1
"""What a level move counts for if they send their own legs, as they then rise with the ground."""
_HIGHEST_STEP = 0.3


@lean_kernel
def measure_distances(
    poses: Doubles, placed: Flags, ignored: Flags, has_figure: Flags, viewer: Vec3, out: Doubles
) -> int:
    """Writes the distances, and counts those who may be shown. The rest are infinitely far."""
    count = 0
    for row in range(len(out)):
        out[row] = np.inf
        if placed[row] and not ignored[row]:
            eyes, count = poses[row, EYES], count + 1
            x, y, z = eyes[0] - viewer[0], eyes[1] - viewer[1], eyes[2] - viewer[2]
            out[row] = math.sqrt(x * x + y * y + z * z) / (1.0 if has_figure[row] else _KEPT_NEARER)
    return count


@lean_kernel
def with_new_skeleton(
    rows: Rows, has_figure: Flags, now: Records, bound_to: Doubles, out: Rows
) -> tuple[int, int]:
    """Lists those who send another skeleton than was bound. Counts them, and all with figures."""
    count = figures = 0
    for row in rows:
        if has_figure[row]:
            joints, height, figures = bound_to[row, 0], bound_to[row, 1], figures + 1
            if now[row]["joints"] != joints or abs(now[row]["hips_height"] - height) > 0.1 * height:
                out[count], count = row, count + 1
    return count, figures


@lean_kernel
def work_lists(
    rows: Rows,
    bindings: Records,
    solved: Flags,
    playheads: Records,
    distances: Doubles,
    scales: Doubles,
    dt: float,
    out: Rows,
) -> tuple[int, int, int, int]:
    """Lists those who are bound, those whose joints move now, and those whose bodies are solved.

    It returns the three lists' lengths, and the most joints that a model in the second has.
    """
    bound = moving = solving = widest = 0
    for row in rows:
        joints = bindings[row]["joints"]
        if not joints:
            continue
        out[0, bound], bound = row, bound + 1
        if solved[row]:
            out[2, solving], solving = row, solving + 1
        head, distance = playheads[row], distances[row] / scales[row]
        turn = head["turn"] + dt * (_FAR_RATE if distance > _FAR else _MIDDLE_RATE)
        head["turn"] = turn - math.floor(turn)  # the remainders spread people over the frames
        if turn >= 1 or distance < _NEAR or solved[row] or head["follow"] == 1:
            out[1, moving], moving, widest = row, moving + 1, max(widest, joints)
    return bound, moving, solving, widest


@lean_kernel
def most_moved(
    rows: Rows,
    walkers: int,
    solved: Flags,
    now: Records,
    poses: Doubles,
    checks: Doubles,
    time: float,
) -> int:
    """Returns who most needs their ground looked for, or -1. The first rows are the walkers."""
    found, most = -1, _WORTH_A_RAY
    for n, row in enumerate(rows):
        if (n < walkers or solved[row]) and now[row]["height"] == 0:
            eyes, last = poses[row, EYES], checks[row]
            level = abs(eyes[0] - last[0]) + abs(eyes[2] - last[2])
            level += (time - last[3]) * _GROUND_CHANGE_RATE
            moved = abs(eyes[1] - last[1]) + level * (1.0 if solved[row] else _LEVEL_MOVE)
            if moved > most:
                found, most = row, moved
    return found


@lean_kernel
def footings(
    rows: Rows,
    placed: Flags,
    now: Records,
    people: tuple[Doubles, Doubles, Doubles, Doubles],
    out: Doubles,
) -> int:
    """Lists and counts those who are placed: their row, feet, yaw, scale, and if they hover."""
    (poses, scales, feet, floors), count = people, 0
    for row in rows:
        if placed[row]:
            root, to, count = poses[row, ROOT], out[count], count + 1
            x, y, z, w = root[3], root[4], root[5], root[6]
            grounded = feet[row, 1] - floors[row] < _HIGHEST_STEP * scales[row]
            to[0], to[1], to[3] = row, feet[row, 0], feet[row, 2]
            to[2] = floors[row] if grounded else feet[row, 1]
            to[4], to[5] = math.atan2(2 * (x * z + y * w), 1 - 2 * (x * x + y * y)), scales[row]
            to[6] = not grounded or now[row]["parent"] != NO_PARENT  # those who ride take no steps
    return count


@lean_kernel
def show(
    bindings: Records,
    poses: Doubles,
    feet: Doubles,
    now: Records,
    viewer: Vec3,
    space: float,
    shown: Flags,
) -> bool:
    """Shows those who are bound and outside the viewer's space. Returns whether any has a beam."""
    beams = False
    for row in range(len(shown)):
        eyes = poses[row, EYES]
        x, z = eyes[0] - viewer[0], eyes[2] - viewer[2]
        y = max(viewer[1] - eyes[1], feet[row, 1] - viewer[1], 0.0)
        shown[row] = bindings[row]["joints"] > 0 and x * x + y * y + z * z > space * space
        beams |= shown[row] and now[row]["beams"][0] + now[row]["beams"][1] > 0
    return beams


@lean_kernel
def wrongly_visible(
    has_figure: Flags,
    shown: Flags,
    playheads: Records,
    name_tags: bool,
    slots: Slots,
    visible: Flags,
    out: Slots,
) -> int:
    """Lists and counts the figures, tags and voices' levels that must appear or disappear."""
    count = 0
    for row in range(len(shown)):
        if has_figure[row]:
            tagged = shown[row] and name_tags
            speaking = tagged and playheads[row]["speaking"] > 0
            for part, wanted in enumerate((shown[row], tagged, speaking)):
                if visible[slots[row, part]] != wanted:
                    out[count], count = slots[row, part], count + 1
    return count


@lean_kernel
def wrongly_worn(carried: Records, shown: Flags, served: Flags, visible: Flags, out: Slots) -> int:
    """Lists and counts the worn things that must appear or disappear, as their wearers have."""
    count = 0
    for n in range(len(carried)):
        row, slot = carried[n]["row"], carried[n]["slot"]
        if carried[n]["worn"] and visible[slot] != (row >= 0 and shown[row] and served[slot]):
            out[count], count = slot, count + 1
    return count
