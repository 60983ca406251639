"""Where a point lies in the boxes, cylinders and ellipsoids that entities fill."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.graph.columns import Columns
from worldbridge.scene_sync.graph.hierarchy import Slots

Floats = NDArray[np.float64]


class Measured(NamedTuple):
    reach: Floats
    """For each volume: 1 on its surface, less within, and infinite if it has no place."""
    boxes: Floats
    """The centre and half size of each."""
    to_nearest_edge: float
    """The point can move this far, and enter or leave none."""


def measure(scene: Columns, slots: Slots, round_axes: NDArray[np.bool_], point: Vec3) -> Measured:
    """`round_axes` says in which of its axes each volume is round. A slot of -1 has no place."""
    reach, boxes = np.empty(len(slots)), np.empty((len(slots), 6))
    columns = scene.world, scene.size, scene.offset, scene.placed
    nearest = _measure(*columns, slots, round_axes, maths.vec3(point), reach, boxes)
    return Measured(reach, boxes, nearest)


@lean_kernel
def _measure(
    world: Floats,
    size: NDArray[np.float32],
    offset: NDArray[np.float32],
    placed: NDArray[np.bool_],
    slots: Slots,
    round_axes: NDArray[np.bool_],
    point: Vec3,
    reach: Floats,
    boxes: Floats,
) -> float:
    nearest = math.inf
    for n in range(len(slots)):
        slot = slots[n]
        for i in range(3):
            boxes[n, i] = world[slot, i, 3]
            for j in range(3):
                boxes[n, i] += world[slot, i, j] * offset[slot, j]
        widest = square = 0.0
        for j in range(3):
            along = length = 0.0
            for i in range(3):
                along += world[slot, i, j] * (point[i] - boxes[n, i])
                length += world[slot, i, j] ** 2
            scale = max(math.sqrt(length), 1e-9)
            boxes[n, 3 + j] = max(abs(size[slot, j]) * scale / 2, 1e-9)
            span = abs(along) / (scale * boxes[n, 3 + j])
            widest, square = max(widest, span), square + span * span * round_axes[n, j]
        reach[n] = max(widest, math.sqrt(square)) if slot >= 0 and placed[slot] else math.inf
        nearest = min(nearest, abs(reach[n] - 1) * min(boxes[n, 3], boxes[n, 4], boxes[n, 5]))
    return nearest
