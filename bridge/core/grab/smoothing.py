"""Kernels that smooth the motion of what others move.

A thing goes on briefly at its last velocity. The gap between where it was shown and where a new
move puts it fades away, so it never jumps.
"""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.source.moves import MoveState

Rows = NDArray[np.void]
Floats = NDArray[np.float64]
FOLLOWED = np.dtype(
    [
        ("active", "?"),
        ("generation", "i4"),
        ("state", "i8"),
        ("since", "f8"),
        ("pose", "f8", 7),
        ("rate", "f8", 7),  # how fast each of the pose's numbers changes
        ("gap", "f8", 7),
    ],
    align=True,
)
_RESTING = int(MoveState.RESTING)
_LONGEST_GUESS = 0.1
_FADE_SECONDS = 0.06
_SETTLING_SECONDS = 0.3
_FARTHEST, _FASTEST = 1e9, 1e3


@kernel
def accept(
    followed: Rows, slots: Slots, moves: Rows, generation: Slots, local: Floats, time: float
) -> Slots:
    """Stores each usable move in `followed`, by slot. Returns the slots that were not active."""
    begun, count = np.empty_like(slots), 0
    for n in range(len(slots)):
        slot, move, one = slots[n], moves[n], followed[slots[n]]
        pose, velocity, spin = move["pose"], move["velocity"], move["spin"]
        length = math.sqrt(pose[3] ** 2 + pose[4] ** 2 + pose[5] ** 2 + pose[6] ** 2)
        usable = 1e-6 < length < _FARTHEST
        for i in range(3):
            usable &= abs(pose[i]) < _FARTHEST and abs(velocity[i]) + abs(spin[i]) < _FASTEST
        if not usable:
            continue
        rests = move["state"] == _RESTING
        # What came to rest before we saw it move is simply there.
        one["since"] = -math.inf if rests and not one["active"] else time
        if not one["active"]:
            begun[count], count = slot, count + 1
        one["active"], one["generation"], one["state"] = True, generation[slot], move["state"]
        x, y, z, w = pose[3] / length, pose[4] / length, pose[5] / length, pose[6] / length
        a, b, c = spin[0] / 2, spin[1] / 2, spin[2] / 2
        turning = (
            a * w + b * z - c * y,
            b * w + c * x - a * z,
            c * w + a * y - b * x,
            -a * x - b * y - c * z,
        )
        shown = local[slot]
        sign = math.copysign(1.0, shown[3] * x + shown[4] * y + shown[5] * z + shown[6] * w)
        for i in range(7):
            one["pose"][i] = pose[i] if i < 3 else pose[i] / length
            one["rate"][i] = 0.0 if rests else velocity[i] if i < 3 else turning[i - 3]
            one["gap"][i] = shown[i] * (1.0 if i < 3 else sign) - one["pose"][i]
    return begun[:count]


@kernel
def advance(
    followed: Rows, slots: Slots, generation: Slots, time: float, local: Floats, pose: Floats
) -> Slots:
    """Poses the things as at a time. Returns those that have come to rest, or are gone."""
    ended, count = np.empty_like(slots), 0
    for slot in slots:
        one = followed[slot]
        age, gone = time - one["since"], generation[slot] != one["generation"]
        settled = one["state"] == _RESTING and age > _SETTLING_SECONDS
        if gone or settled:
            ended[count], count = slot, count + 1
        if gone:
            continue
        guess, fade = min(age, _LONGEST_GUESS), 0.0 if settled else math.exp(-age / _FADE_SECONDS)
        row = local[slot]
        for i in range(7):
            row[i] = one["pose"][i] + one["rate"][i] * guess + one["gap"][i] * fade
        length = max(math.sqrt(row[3] ** 2 + row[4] ** 2 + row[5] ** 2 + row[6] ** 2), 1e-9)
        for i in range(7):
            row[i] = pose[slot, i] = row[i] if i < 3 else row[i] / length
    return ended[:count]
