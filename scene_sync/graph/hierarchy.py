"""Compiled kernels that keep world matrices in step with the parent links."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import AHEAD, lean_kernel, prefetch
from worldbridge.base.vectors import Vec3

Slots = NDArray[np.int32]
ROOT, MISSING = -1, -2
"""These stand in place of a parent's slot: the entity has none, or it has not arrived."""
Extents = tuple[NDArray[np.float32], Slots, NDArray[np.float32], NDArray[np.float64]]
"""Each slot's fit and renderable, each renderable's bounds, and the boxes that follow from them."""
PARENT, FIRST_CHILD, NEXT, PREVIOUS = range(4)
"""The columns of `links`."""


@lean_kernel
def relink(links: NDArray[np.int32], slots: Slots, parents: Slots) -> None:
    """Moves each slot from its old parent's list of children to its new parent's."""
    for i in range(len(slots)):
        slot, parent = slots[i], parents[i]
        old, after, before = links[slot, PARENT], links[slot, NEXT], links[slot, PREVIOUS]
        if before >= 0:
            links[before, NEXT] = after
        elif old >= 0:
            links[old, FIRST_CHILD] = after
        if after >= 0:
            links[after, PREVIOUS] = before
        links[slot, PARENT], links[slot, NEXT], links[slot, PREVIOUS] = parent, -1, -1
        if parent >= 0:
            first = links[parent, FIRST_CHILD]
            links[slot, NEXT], links[parent, FIRST_CHILD] = first, slot
            if first >= 0:
                links[first, PREVIOUS] = slot


@lean_kernel
def propagate(
    dirty: Slots,
    links: NDArray[np.int32],
    pose: NDArray[np.float64],
    visible: NDArray[np.bool_],
    own_visibility: NDArray[np.bool_],
    world: NDArray[np.float64],
    shown: NDArray[np.bool_],
    placed: NDArray[np.bool_],
    marks: NDArray[np.uint8],
    deepest: int,
    changed: Slots,
    depths: Slots,
    extents: Extents,
) -> int:
    """Updates the dirty slots and all beneath them, lists those in `changed`, and counts them.

    A slot in a cycle, nested too deep, or under a missing parent is not `placed`, and so not shown.
    Only in the first two cases is its entry in `depths` over `deepest`.
    """
    for slot in dirty:
        marks[slot] = 1
    count = 0
    for n in range(len(dirty)):
        top, soon = dirty[n], dirty[min(n + AHEAD, len(dirty) - 1)]
        prefetch(links, soon)
        prefetch(pose, soon)
        prefetch(world, soon)
        prefetch(extents[0], soon)
        prefetch(extents[3], soon)
        if marks[top] == 2:
            continue
        above, depth, covered = links[top, PARENT], 1, False
        while above >= 0 and depth <= deepest:
            covered |= marks[above] == 1
            above, depth = links[above, PARENT], depth + 1
        if covered and above < 0:
            continue
        next_up = count
        changed[count], depths[count] = top, depth
        marks[top], count = 2, count + 1
        while next_up < count:
            slot, depth = changed[next_up], depths[next_up]
            next_up += 1
            parent = links[slot, PARENT]
            attached = depth <= deepest and (parent == ROOT or (parent >= 0 and placed[parent]))
            placed[slot] = _compose(pose, world, slot, parent if attached else -1) and attached
            _bound(slot, world, extents)
            allowed = parent < 0 or shown[parent] or own_visibility[slot]
            shown[slot] = placed[slot] and visible[slot] and allowed
            child = links[slot, FIRST_CHILD]
            while child >= 0:
                if marks[child] != 2:
                    changed[count], depths[count] = child, depth + 1
                    marks[child], count = 2, count + 1
                child = links[child, NEXT]
    for i in range(count):
        marks[changed[i]] = 0
    return count


@lean_kernel
def _compose(pose: NDArray[np.float64], world: NDArray[np.float64], slot: int, parent: int) -> bool:
    """Writes a slot's world matrix. If it is huge or NaN, writes zeros and returns False."""
    x, y, z, w = pose[slot, 3], pose[slot, 4], pose[slot, 5], pose[slot, 6]
    sx, sy, sz = pose[slot, 7], pose[slot, 8], pose[slot, 9]
    s = 2 / max(x * x + y * y + z * z + w * w, 1e-30)
    columns = (
        ((1 - s * (y * y + z * z)) * sx, s * (x * y + z * w) * sx, s * (x * z - y * w) * sx),
        (s * (x * y - z * w) * sy, (1 - s * (x * x + z * z)) * sy, s * (y * z + x * w) * sy),
        (s * (x * z + y * w) * sz, s * (y * z - x * w) * sz, (1 - s * (x * x + y * y)) * sz),
        (pose[slot, 0], pose[slot, 1], pose[slot, 2]),
    )
    total = 0.0
    for i in range(3):
        if parent < 0:
            row = columns[0][i], columns[1][i], columns[2][i], columns[3][i]
        else:
            above = world[parent, i, 0], world[parent, i, 1], world[parent, i, 2]
            moved = _dot(above, columns[3]) + world[parent, i, 3]
            row = _dot(above, columns[0]), _dot(above, columns[1]), _dot(above, columns[2]), moved
        world[slot, i, 0], world[slot, i, 1], world[slot, i, 2], world[slot, i, 3] = row
        total += abs(row[0]) + abs(row[1]) + abs(row[2]) + abs(row[3])
    if total < 1e12:
        return True
    for i in range(12):
        world[slot, i // 4, i % 4] = 0.0
    return False


@lean_kernel
def _dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@lean_kernel
def _bound(slot: int, world: NDArray[np.float64], extents: Extents) -> None:
    """Writes the axis-aligned box around what the slot draws."""
    fit, renderable, renderable_bounds, boxes = extents
    number = renderable[slot]
    for i in range(3):
        middle, half = world[slot, i, 3], 0.0
        for j in range(3):
            low, high = renderable_bounds[number, 0, j], renderable_bounds[number, 1, j]
            middle += world[slot, i, j] * (fit[slot, 0, j] * (low + high) / 2 + fit[slot, 1, j])
            half += abs(world[slot, i, j] * fit[slot, 0, j]) * (high - low) / 2
        boxes[slot, 0, i], boxes[slot, 1, i] = middle - half, middle + half
