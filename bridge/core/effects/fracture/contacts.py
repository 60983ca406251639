"""Finds the faces of convex cells that lie against one another."""

import numpy as np

from worldbridge.base.kernels import kernel
from worldbridge.core.effects.fracture.polygons import Floats, Indices, Polygons, planes_of

_SAME_OFFSET = 1e-4
_OPPOSED = -0.9999
_LEAST_AREA = 1e-9
_CONTACTS_PER_FACE = 32
"""The average that the result has capacity for. Convex cells that fit together have far fewer."""
_OFFSET, _FACE_AREA = 3, 4
"""The columns of a plane, after the three of its normal."""
_OVERLAP_AREA = 3
"""The column of an overlap, after the three of its centre."""


def contacts(faces: Polygons, owners: Indices) -> tuple[Indices, Floats, Floats]:
    """Finds the touching faces of different owners.

    Returns the pairs, the plane of each pair's first face, and each overlap's centre and area.
    """
    planes = planes_of(*faces[:3])
    order = np.argsort(np.abs(planes[:, _OFFSET]), kind="stable")
    order = order[planes[order, _FACE_AREA] > _LEAST_AREA]
    pairs, overlaps = _scan(*faces[:3], planes, owners, order)
    return pairs, planes[pairs[:, 0], : _OFFSET + 1], overlaps


@kernel
def _scan(
    vertices: Floats,
    corners: Indices,
    starts: Indices,
    planes: Floats,
    owners: Indices,
    order: Indices,
) -> tuple[Indices, Floats]:
    """Compares each face with the next in `order` whose planes are as far from the origin.

    Once the result is full, further contacts are left out, and their faces count as apart.
    """
    capacity = _CONTACTS_PER_FACE * len(order)
    pairs, overlaps, count = np.empty((capacity, 2), np.int32), np.empty((capacity, 4)), 0
    scratch = np.empty((2, 2 * len(corners), 3))
    for i in range(len(order)):
        for j in range(i + 1, len(order)):
            a, b = order[i], order[j]
            if (
                abs(planes[b, _OFFSET]) - abs(planes[a, _OFFSET]) > _SAME_OFFSET
                or count == capacity
            ):
                break
            agreement = 0.0
            for k in range(3):
                agreement += planes[a, k] * planes[b, k]
            if agreement > _OPPOSED or abs(planes[a, _OFFSET] + planes[b, _OFFSET]) > _SAME_OFFSET:
                continue
            if owners[a] > owners[b]:
                a, b = b, a
            if owners[a] != owners[b]:
                first, second = (
                    corners[starts[a] : starts[a + 1]],
                    corners[starts[b] : starts[b + 1]],
                )
                _overlap(vertices, first, second, planes[a], scratch, overlaps[count])
                if overlaps[count, _OVERLAP_AREA] > _LEAST_AREA:
                    pairs[count, 0], pairs[count, 1], count = a, b, count + 1
    return pairs[:count], overlaps[:count]


@kernel
def _overlap(
    vertices: Floats, first: Indices, second: Indices, normal: Floats, scratch: Floats, out: Floats
) -> None:
    """Clips the second polygon to the first, and writes the result's centre and area to `out`."""
    ring, clipped, length = scratch[0], scratch[1], len(second)
    for i in range(length):
        for k in range(3):
            ring[i, k] = vertices[second[i], k]
    for edge in range(len(first)):
        p, q = vertices[first[edge - 1]], vertices[first[edge]]
        x, y, z = _cross(normal[0], normal[1], normal[2], q[0] - p[0], q[1] - p[1], q[2] - p[2])
        if x * x + y * y + z * z < 1e-18:
            continue
        level, kept = x * p[0] + y * p[1] + z * p[2], 0
        for i in range(length):
            before = (i + length - 1) % length
            was = x * ring[before, 0] + y * ring[before, 1] + z * ring[before, 2] - level
            now = x * ring[i, 0] + y * ring[i, 1] + z * ring[i, 2] - level
            if was * now < 0 and kept < len(ring):
                for k in range(3):
                    clipped[kept, k] = ring[i, k] + (ring[before, k] - ring[i, k]) * now / (
                        now - was
                    )
                kept += 1
            if now >= 0 and kept < len(ring):
                for k in range(3):
                    clipped[kept, k] = ring[i, k]
                kept += 1
        ring, clipped, length = clipped, ring, kept
    for k in range(len(out)):
        out[k] = 0.0
    for i in range(1, length - 1):
        a, b, c = ring[0], ring[i], ring[i + 1]
        x, y, z = _cross(
            b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        )
        area = abs(x * normal[0] + y * normal[1] + z * normal[2]) / 2
        out[_OVERLAP_AREA] += area
        for k in range(3):
            out[k] += area * (a[k] + b[k] + c[k]) / 3
    for k in range(3):
        out[k] /= max(out[_OVERLAP_AREA], 1e-30)


@kernel
def _cross(
    ax: float, ay: float, az: float, bx: float, by: float, bz: float
) -> tuple[float, float, float]:
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
