"""Convex polygons over shared vertices, and the kernels that cut and measure them.

A proxy cell and a drawn skin are both of this kind, and one kernel cuts both.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.kernels import int64, kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Arrays = tuple[Floats, Indices, Indices, Indices]
UNCAPPED = -1


class Polygons(NamedTuple):
    vertices: Floats
    """A plane tests the first three columns. A cut interpolates them all."""
    corners: Indices
    starts: Indices
    """Face f is corners[starts[f] : starts[f + 1]], counter-clockwise from outside."""
    tags: Indices
    """A number for each face: a `Face` in a cell, or a material's number in a skin."""


def polygons_of(vertices: ArrayLike, faces: NDArray[Any], tags: ArrayLike = 0) -> Polygons:
    """Makes polygons from faces that all have the same number of corners."""
    count, sides = faces.shape
    return Polygons(
        np.require(np.asarray(vertices), np.float64, ("C", "W")),
        faces.astype(np.int32).reshape(-1),
        np.arange(0, count * sides + 1, sides, dtype=np.int32),
        np.full(count, tags, np.int32),
    )


def joined(sets: Sequence[Polygons]) -> Polygons:
    if len(sets) == 1:
        return sets[0]
    corners, starts = [], [sets[0].starts[:1]]
    vertex_count = corner_count = 0
    for one in sets:
        corners.append(one.corners + vertex_count)
        starts.append(one.starts[1:] + corner_count)
        vertex_count += len(one.vertices)
        corner_count += len(one.corners)
    return Polygons(
        np.concatenate([one.vertices for one in sets]),
        np.concatenate(corners),
        np.concatenate(starts),
        np.concatenate([one.tags for one in sets]),
    )


def split(
    whole: Polygons, normal: Floats, offset: float, cap: int = UNCAPPED
) -> tuple[Polygons, Polygons]:
    """Returns what lies in front of the plane, and behind it. A tag for `cap` closes both.

    A capped half is empty if the plane only grazes the solid, or its rim is not one loop.
    """
    front, back = _split(*whole, normal, offset, cap)
    return Polygons(*front), Polygons(*back)


@kernel
def _split(
    vertices: Floats,
    corners: Indices,
    starts: Indices,
    tags: Indices,
    normal: Floats,
    offset: float,
    cap: int,
) -> tuple[Arrays, Arrays]:
    on_plane = 1e-6 if cap == UNCAPPED else 1e-10
    heights = np.empty(len(vertices))
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        height = x * normal[0] + y * normal[1] + z * normal[2] - offset
        heights[i] = height if abs(height) > on_plane else 0.0

    # Each face's side is 1 for in front, 2 for behind, or 3 for both.
    sides = np.empty(len(tags), np.uint8)
    for face in range(len(tags)):
        side = 0
        for corner in range(starts[face], starts[face + 1]):
            height = heights[corners[corner]]
            side |= (height > 0) | (height < 0) << 1
        if not side and cap == UNCAPPED:  # skin that lies in the plane stays with its solid
            x, y, z = _facing(vertices, corners, starts, face)
            side = 2 if x * normal[0] + y * normal[1] + z * normal[2] > 0 else 1
        sides[face] = side
    # A literal side would have Numba compile `_half` once for each.
    return (
        _half(vertices, corners, starts, tags, heights, sides, int64(1), cap),
        _half(vertices, corners, starts, tags, heights, sides, int64(2), cap),
    )


@kernel
def _half(
    vertices: Floats,
    corners: Indices,
    starts: Indices,
    tags: Indices,
    heights: Floats,
    sides: NDArray[np.uint8],
    side: int,
    cap: int,
) -> Arrays:
    """Clips the faces to one side of the plane, and closes the cut if there is a tag for `cap`."""
    sign = 1.0 if side == 1 else -1.0
    most_corners = most_faces = most_crossings = most_vertices = 0
    for face in range(len(tags)):
        if sides[face] & side:
            length = starts[face + 1] - starts[face]
            most_faces, most_corners = most_faces + 1, most_corners + length
            most_crossings += length if sides[face] == 3 else 0
    on_rim = most_crossings
    for i in range(len(vertices)):
        most_vertices += heights[i] * sign >= 0
        on_rim += heights[i] == 0
    kept = np.empty((most_vertices + most_crossings, vertices.shape[1]))
    new_corners = np.empty(most_corners + most_crossings + on_rim, np.int32)
    new_starts, new_tags = np.zeros(most_faces + 2, np.int32), np.empty(most_faces + 1, np.int32)

    # A vertex that is kept has its new number here. One that is not heads a list of crossings.
    number = np.full(len(vertices), -1, np.int32)
    other_end, next_crossing = np.empty(len(kept), np.int32), np.empty(len(kept), np.int32)
    rim = np.full(len(kept), -2, np.int32)  # -2 is off the plane; otherwise the cap's next corner
    made = used = faces = rim_edges = rim_start = 0
    for face in range(len(tags)):
        if not sides[face] & side:
            continue
        first, a = used, corners[starts[face + 1] - 1]
        for corner in range(starts[face], starts[face + 1]):
            b = corners[corner]
            if heights[a] * heights[b] < 0:
                inner, outer = (a, b) if heights[a] * sign > 0 else (b, a)
                crossing = number[outer]
                while crossing >= 0 and other_end[crossing] != inner:
                    crossing = next_crossing[crossing]
                if crossing < 0:
                    crossing, made = made, made + 1
                    p, q = (a, b) if heights[a] > 0 else (b, a)  # so both halves round alike
                    t = heights[p] / (heights[p] - heights[q])
                    for k in range(vertices.shape[1]):
                        kept[crossing, k] = vertices[p, k] + (vertices[q, k] - vertices[p, k]) * t
                    other_end[crossing], next_crossing[crossing] = inner, number[outer]
                    number[outer], rim[crossing] = crossing, -1
                new_corners[used], used = crossing, used + 1
            if heights[b] * sign >= 0:
                if number[b] < 0:
                    for k in range(vertices.shape[1]):
                        kept[made, k] = vertices[b, k]
                    number[b], rim[made], made = made, -1 if heights[b] == 0 else -2, made + 1
                new_corners[used], used = number[b], used + 1
            a = b
        if cap != UNCAPPED and (sides[face] == 3 or on_rim > most_crossings):
            a = new_corners[used - 1]
            for corner in range(first, used):
                b = new_corners[corner]
                if rim[a] != -2 and rim[b] != -2:
                    rim[b], rim_start, rim_edges = a, b, rim_edges + 1
                a = b
        new_tags[faces], new_starts[faces + 1], faces = tags[face], used, faces + 1

    if cap != UNCAPPED:
        walked, at = 0, rim_start
        while walked < min(rim_edges, on_rim) and at >= 0 and not (walked and at == rim_start):
            new_corners[used + walked], walked, at = at, walked + 1, rim[at]
        if walked == rim_edges >= 3 and at == rim_start:
            used += walked
            new_tags[faces], new_starts[faces + 1], faces = cap, used, faces + 1
        else:
            made = used = faces = 0
    return kept[:made], new_corners[:used], new_starts[: faces + 1], new_tags[:faces]


@kernel
def _facing(
    vertices: Floats, corners: Indices, starts: Indices, face: int
) -> tuple[float, float, float]:
    """Returns the face's normal times its area."""
    x = y = z = 0.0
    a = corners[starts[face + 1] - 1]
    for corner in range(starts[face], starts[face + 1]):
        b = corners[corner]
        x += (vertices[a, 1] - vertices[b, 1]) * (vertices[a, 2] + vertices[b, 2])
        y += (vertices[a, 2] - vertices[b, 2]) * (vertices[a, 0] + vertices[b, 0])
        z += (vertices[a, 0] - vertices[b, 0]) * (vertices[a, 1] + vertices[b, 1])
        a = b
    return x / 2, y / 2, z / 2


@kernel
def planes_of(vertices: Floats, corners: Indices, starts: Indices) -> Floats:
    """Returns each face's unit normal, offset and area. All are zero for a degenerate face."""
    planes = np.zeros((len(starts) - 1, 5))
    for face in range(len(planes)):
        x, y, z = _facing(vertices, corners, starts, face)
        area = np.sqrt(x * x + y * y + z * z)
        if area > 1e-12:
            a = corners[starts[face]]
            planes[face, 0], planes[face, 1], planes[face, 2] = x / area, y / area, z / area
            planes[face, 3] = (x * vertices[a, 0] + y * vertices[a, 1] + z * vertices[a, 2]) / area
            planes[face, 4] = area
    return planes


@kernel
def farthest_ahead(points: Floats, planes: Floats, least_area: float) -> float:
    """Returns the greatest height of any point above any plane.

    Faces of `least_area` or less are ignored, because their planes are mostly rounding error.
    """
    farthest = -np.inf
    for face in range(len(planes)):
        x, y, z, offset = planes[face, 0], planes[face, 1], planes[face, 2], planes[face, 3]
        if planes[face, 4] > least_area:
            for i in range(len(points)):
                height = points[i, 0] * x + points[i, 1] * y + points[i, 2] * z - offset
                farthest = max(farthest, height)
    return farthest


@kernel
def mass_of(
    vertices: Floats, corners: Indices, starts: Indices
) -> tuple[float, tuple[float, float, float]]:
    """Returns a closed solid's volume and centre."""
    total = x = y = z = 0.0
    ox, oy, oz = vertices[0, 0], vertices[0, 1], vertices[0, 2]
    for face in range(len(starts) - 1):
        a = corners[starts[face]]
        ax, ay, az = vertices[a, 0] - ox, vertices[a, 1] - oy, vertices[a, 2] - oz
        for corner in range(starts[face] + 1, starts[face + 1] - 1):
            b, c = corners[corner], corners[corner + 1]
            bx, by, bz = vertices[b, 0] - ox, vertices[b, 1] - oy, vertices[b, 2] - oz
            cx, cy, cz = vertices[c, 0] - ox, vertices[c, 1] - oy, vertices[c, 2] - oz
            six = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)
            total += six
            x, y, z = x + six * (ax + bx + cx), y + six * (ay + by + cy), z + six * (az + bz + cz)
    return total / 6, (ox + x / (4 * total), oy + y / (4 * total), oz + z / (4 * total))


@kernel
def widest(vertices: Floats, directions: Floats) -> tuple[int, float, float, float]:
    """Finds the direction along which the vertices spread most.

    Returns its row, and the vertices' least, mean and greatest heights along it.
    """
    best, best_low, best_mean, best_high = 0, 0.0, 0.0, 0.0
    for row in range(len(directions)):
        x, y, z = directions[row, 0], directions[row, 1], directions[row, 2]
        low, high, total = np.inf, -np.inf, 0.0
        for i in range(len(vertices)):
            height = vertices[i, 0] * x + vertices[i, 1] * y + vertices[i, 2] * z
            low, high, total = min(low, height), max(high, height), total + height
        if high - low > best_high - best_low:
            best, best_low, best_mean, best_high = row, low, total / len(vertices), high
    return best, best_low, best_mean, best_high


@kernel
def select(
    vertices: Floats, corners: Indices, starts: Indices, tags: Indices, faces: Indices
) -> Arrays:
    """Returns the given faces, with only the vertices that they use."""
    new_starts = np.zeros(len(faces) + 1, np.int32)
    for i in range(len(faces)):
        new_starts[i + 1] = new_starts[i] + starts[faces[i] + 1] - starts[faces[i]]
    new_corners, new_tags = np.empty(new_starts[-1], np.int32), np.empty(len(faces), np.int32)
    kept = np.empty((min(len(new_corners), len(vertices)), vertices.shape[1]))
    number, made = np.full(len(vertices), -1, np.int32), 0
    for i in range(len(faces)):
        new_tags[i] = tags[faces[i]]
        for step in range(new_starts[i + 1] - new_starts[i]):
            old = corners[starts[faces[i]] + step]
            if number[old] < 0:
                for k in range(vertices.shape[1]):
                    kept[made, k] = vertices[old, k]
                number[old], made = made, made + 1
            new_corners[new_starts[i] + step] = number[old]
    return kept[:made], new_corners, new_starts, new_tags


@kernel
def nearest_cells(
    vertices: Floats, corners: Indices, starts: Indices, planes: Floats, first_planes: Indices
) -> Indices:
    """Returns, for each face, the cell that best contains a point just behind its middle."""
    found, cells, last = np.empty(len(starts) - 1, np.int32), len(first_planes) - 1, 0
    # The plane that ruled a cell out for one face most likely does so for its neighbour.
    likely = first_planes.copy()
    for face in range(len(found)):
        x, y, z = _facing(vertices, corners, starts, face)
        inward = -1e-3 / max(np.sqrt(x * x + y * y + z * z), 1e-30)
        x, y, z = x * inward, y * inward, z * inward
        share = 1 / (starts[face + 1] - starts[face])
        for corner in range(starts[face], starts[face + 1]):
            i = corners[corner]
            x, y, z = (
                x + vertices[i, 0] * share,
                y + vertices[i, 1] * share,
                z + vertices[i, 2] * share,
            )
        least, begin = np.inf, last
        for turn in range(cells):
            cell, worst = (begin + turn) % cells, -np.inf
            for row in range(first_planes[cell] - 1, first_planes[cell + 1]):
                p = likely[cell] if row < first_planes[cell] else row
                height = planes[p, 0] * x + planes[p, 1] * y + planes[p, 2] * z - planes[p, 3]
                if height > worst and planes[p, 4] > 0:
                    worst, likely[cell] = height, p
                    if worst >= least:
                        break
            if worst < least:
                least, last = worst, cell
        found[face] = last
    return found
