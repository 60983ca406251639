"""Writes a source's rows into the scene's columns."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, SCALE

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
_FIELDS = tuple((columns.start, columns.stop) for columns in (POSITION, ROTATION, SCALE))


@lean_kernel
def write_rows(
    rows: NDArray[np.void],
    slots: Slots,
    keys: NDArray[np.int64],
    parent_keys: NDArray[np.int64],
    layers: tuple[Floats, Floats, Floats],
    visibility: tuple[Flags, Flags],
    looks: tuple[Singles, Singles, Singles],
    resized: Slots,
    reparented: Slots,
) -> tuple[int, int]:
    """Only a field that the server has changed replaces what happened here.

    It lists the slots that were resized and those whose parent is to change, and counts each.
    """
    (served, local, pose), (served_visible, visible) = layers, visibility
    size, offset, colour = looks
    resizes = reparentings = 0
    for n in range(len(slots)):
        row, slot = rows[n], slots[n]
        keys[slot], transform = row["key"], row["transform"]
        for first, end in _FIELDS:
            differs = False
            for i in range(first, end):
                differs |= served[slot, i] != transform[i]
            for i in range(first, end if differs else first):
                served[slot, i] = local[slot, i] = pose[slot, i] = transform[i]
        if served_visible[slot] != row["visible"]:
            visible[slot] = served_visible[slot] = not served_visible[slot]
        differs = False
        for i in range(3):
            differs |= size[slot, i] != row["size"][i] or offset[slot, i] != row["offset"][i]
            size[slot, i], offset[slot, i] = row["size"][i], row["offset"][i]
        for i in range(4):
            colour[slot, i] = row["colour"][i]
        resized[resizes] = reparented[reparentings] = slot
        resizes += differs
        reparentings += parent_keys[slot] != row["parent"]
    return resizes, reparentings
