"""Compiled kernels that keep world matrices in step with the parent links."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import AHEAD, lean_kernel, prefetch

Slots = NDArray[np.int32]
ROOT, MISSING = -1, -2
"""These stand in place of a parent's slot: the entity has none, or it has not arrived."""
Extents = tuple[NDArray[np.float32], Slots, NDArray[np.float32], NDArray[np.float64]]
"""Each slot's fit and renderable, each renderable's bounds, and the boxes that follow from them."""
PARENT, FIRST_CHILD, NEXT, PREVIOUS = range(4)
"""The columns of `links`."""
Floats = NDArray[np.float64]
Slot = np.uint32
"""It is unsigned, so that indexing need not allow for counting from the end."""
Row = tuple[float, float, float, float]
Matrix = tuple[Row, Row, Row]
"""A 3 × 4 matrix as tuples, which stay in registers."""
Span = tuple[float, float]
"""The middle and the half width of a fitted model, along one axis."""
_ZEROS = ((0.0,) * 4,) * 3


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
def place_lone(
    dirty: Slots,
    links: NDArray[np.int32],
    pose: Floats,
    visible: NDArray[np.bool_],
    world: Floats,
    shown: NDArray[np.bool_],
    placed: NDArray[np.bool_],
    extents: Extents,
) -> int:
    """Updates the dirty slots that have no parent or child, and counts the others.

    These depend on no other slot, so threads can share them.
    """
    others = 0
    for n in range(len(dirty)):
        slot = np.uint32(dirty[n])
        _prefetch(dirty[min(n + AHEAD, len(dirty) - 1)], links, pose, world, extents)
        if _is_lone(links, dirty[n]):
            placed[slot] = _store(_matrix_of(pose, slot), slot, world, extents)
            shown[slot] = placed[slot] and visible[slot]
        else:
            others += 1
    return others


@lean_kernel
def propagate(
    dirty: Slots,
    links: NDArray[np.int32],
    pose: Floats,
    visible: NDArray[np.bool_],
    world: Floats,
    shown: NDArray[np.bool_],
    placed: NDArray[np.bool_],
    extents: Extents,
    own_visibility: NDArray[np.bool_],
    deepest: int,
    marks: NDArray[np.uint8],
    changed: Slots,
    depths: Slots,
) -> int:
    """Updates the dirty slots and all beneath them, lists those in `changed`, and counts them.

    It only lists those that `place_lone` has updated.
    A slot in a cycle, nested too deep, or under a missing parent is not `placed`, and so not shown.
    Only in the first two cases is its entry in `depths` over `deepest`.
    """
    for slot in dirty:
        marks[slot] = 1
    count = 0
    for n in range(len(dirty)):
        top = dirty[n]
        if _is_lone(links, top):
            changed[count], depths[count], count = top, 1, count + 1
            continue
        _prefetch(dirty[min(n + AHEAD, len(dirty) - 1)], links, pose, world, extents)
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
            slot, depth = np.uint32(changed[next_up]), depths[next_up]
            next_up += 1
            parent, matrix = links[slot, PARENT], _matrix_of(pose, slot)
            attached = depth <= deepest and (parent == ROOT or (parent >= 0 and placed[parent]))
            if attached and parent >= 0:
                matrix = _under(world, np.uint32(parent), matrix)
            placed[slot] = _store(matrix, slot, world, extents) and attached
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
def _is_lone(links: NDArray[np.int32], slot: int) -> bool:
    return bool(links[slot, PARENT] == ROOT and links[slot, FIRST_CHILD] < 0)


@lean_kernel
def _prefetch(
    slot: int, links: NDArray[np.int32], pose: Floats, world: Floats, extents: Extents
) -> None:
    prefetch(links, slot)
    prefetch(pose, slot)
    prefetch(world, slot)
    prefetch(extents[0], slot)
    prefetch(extents[3], slot)


@lean_kernel
def _matrix_of(pose: Floats, slot: Slot) -> Matrix:
    x, y, z, w = pose[slot, 3], pose[slot, 4], pose[slot, 5], pose[slot, 6]
    px, py, pz = pose[slot, 0], pose[slot, 1], pose[slot, 2]
    sx, sy, sz = pose[slot, 7], pose[slot, 8], pose[slot, 9]
    s = 2 / max(x * x + y * y + z * z + w * w, 1e-30)
    return (
        ((1 - s * (y * y + z * z)) * sx, s * (x * y - z * w) * sy, s * (x * z + y * w) * sz, px),
        (s * (x * y + z * w) * sx, (1 - s * (x * x + z * z)) * sy, s * (y * z - x * w) * sz, py),
        (s * (x * z - y * w) * sx, s * (y * z + x * w) * sy, (1 - s * (x * x + y * y)) * sz, pz),
    )


@lean_kernel
def _under(world: Floats, parent: Slot, matrix: Matrix) -> Matrix:
    """Returns the parent's world matrix times this one."""
    return (
        _row_under(world, parent, 0, matrix),
        _row_under(world, parent, 1, matrix),
        _row_under(world, parent, 2, matrix),
    )


@lean_kernel
def _row_under(world: Floats, parent: Slot, i: int, matrix: Matrix) -> Row:
    (x, y, z), a, b, c = matrix, world[parent, i, 0], world[parent, i, 1], world[parent, i, 2]
    return (
        a * x[0] + b * y[0] + c * z[0],
        a * x[1] + b * y[1] + c * z[1],
        a * x[2] + b * y[2] + c * z[2],
        a * x[3] + b * y[3] + c * z[3] + world[parent, i, 3],
    )


@lean_kernel
def _store(matrix: Matrix, slot: Slot, world: Floats, extents: Extents) -> bool:
    """Writes a slot's world matrix, and the axis-aligned box around what it draws.

    If the matrix is huge or NaN, writes zeros and returns False.
    """
    sane = _size(matrix[0]) + _size(matrix[1]) + _size(matrix[2]) < 1e12
    x, y, z = matrix if sane else _ZEROS
    spans = _span(slot, 0, extents), _span(slot, 1, extents), _span(slot, 2, extents)
    _store_row(x, spans, slot, 0, world, extents[3])
    _store_row(y, spans, slot, 1, world, extents[3])
    _store_row(z, spans, slot, 2, world, extents[3])
    return sane


@lean_kernel
def _size(row: Row) -> float:
    return abs(row[0]) + abs(row[1]) + abs(row[2]) + abs(row[3])


@lean_kernel
def _span(slot: Slot, axis: int, extents: Extents) -> Span:
    fit, renderable, bounds, _ = extents
    number, scale = np.uint32(renderable[slot]), np.float64(fit[slot, 0, axis])
    low, high = bounds[number, 0, axis], bounds[number, 1, axis]
    return scale * (low + high) / 2 + fit[slot, 1, axis], abs(scale) * (high - low) / 2


@lean_kernel
def _store_row(
    row: Row, spans: tuple[Span, Span, Span], slot: Slot, i: int, world: Floats, boxes: Floats
) -> None:
    x, y, z = spans
    middle = row[3] + row[0] * x[0] + row[1] * y[0] + row[2] * z[0]
    half = abs(row[0]) * x[1] + abs(row[1]) * y[1] + abs(row[2]) * z[1]
    world[slot, i, 0], world[slot, i, 1], world[slot, i, 2], world[slot, i, 3] = row
    boxes[slot, 0, i], boxes[slot, 1, i] = middle - half, middle + half
