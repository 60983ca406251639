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
    appearance: tuple[Singles, Singles, Singles, Singles],
    claims: tuple[Flags, Flags],
    resized: Slots,
    reparented: Slots,
) -> tuple[int, int]:
    """Stores the rows. Only a field that the server has changed replaces its local value.

    Fills `resized` with the slots whose box differs, and `reparented` with the indices of the rows
    whose parent does, and returns the length of each. The caller changes the parents.
    """
    (served, local, pose), (served_visible, visible) = layers, visibility
    (served_appearance, size, offset, colour), (claimed, deferred) = appearance, claims
    resizes = reparentings = 0
    for n in range(len(slots)):
        row, slot = rows[n], slots[n]
        keys[slot], transform = row["key"], row["transform"]
        for field in range(3):
            first, end = _FIELDS[field]
            differs = False
            for i in range(first, end):
                differs |= served[slot, i] != transform[i]
                served[slot, i] = transform[i]
            if differs and claimed[slot]:
                deferred[slot, field] = True
            elif differs:
                for i in range(first, end):
                    local[slot, i] = pose[slot, i] = transform[i]
        if served_visible[slot] != row["visible"]:
            visible[slot] = served_visible[slot] = not served_visible[slot]
        new_size = _store_if_changed(row["size"], served_appearance, 0, size, slot)
        new_offset = _store_if_changed(row["offset"], served_appearance, 3, offset, slot)
        _store_if_changed(row["colour"], served_appearance, 6, colour, slot)
        resized[resizes], reparented[reparentings] = slot, n
        resizes += new_size | new_offset
        reparentings += parent_keys[slot] != row["parent"]
    return resizes, reparentings


@lean_kernel
def _store_if_changed(
    value: Singles, served: Singles, first: int, local: Singles, slot: int
) -> bool:
    """Compares the value with `served` from column `first` on. A new one goes to both arrays."""
    differs = False
    for i in range(len(value)):
        differs |= served[slot, first + i] != value[i]
    if differs:
        for i in range(len(value)):
            served[slot, first + i] = local[slot, i] = value[i]
    return differs
