"""Kernels that convert between drawn meshes and a fragment's skin and caps.

A cap is the drawn surface of a cut face. Nothing here alters a cell.
"""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import int64, kernel
from worldbridge.core.effects.fracture.fragment import (
    ANCHOR,
    COLOUR,
    NORMAL,
    POSITION,
    SKIN_COLUMNS,
    UV,
    UV2,
)
from worldbridge.core.effects.fracture.polygons import Arrays, Floats, Indices

CAP = -1
"""The tag that a cap has in place of a material's number."""
_LEAST_CAP = 1e-9
_SEAM_INSET = 5e-4
_OUTER, _SEAM = 0, 1
_RELIEF_BY_FACE = (0.0, 0.0, 0.0, 1.0, 0.5, 2.0)


@kernel
def caps_of(
    vertices: Floats, corners: Indices, starts: Indices, tags: Indices, relief: float
) -> Arrays:
    """Returns a cell's inner faces as skin. Relief crumples each but leaves its rim in place."""
    room = 0
    for face in range(len(tags)):
        if tags[face] != _OUTER:
            room += 2 * (starts[face + 1] - starts[face]) + 6
    out, triangles = np.zeros((room, SKIN_COLUMNS)), np.empty((room, 3), np.int32)
    made = count = 0
    middle, normal = np.empty(3), np.empty(3)
    for face in range(len(tags)):
        if tags[face] == _OUTER:
            continue
        ring = corners[starts[face] : starts[face + 1]]
        sides, rim = len(ring), made
        area, radius = _measure(vertices, ring, middle, normal)
        if area < _LEAST_CAP:
            continue
        # A seam can reach the outside, where it must not fight with the skin.
        inset = _SEAM_INSET if tags[face] == _SEAM else 0.0
        for i in range(sides):
            for k in range(3):
                out[rim + i, POSITION + k] = vertices[ring[i], k] - normal[k] * inset
        made += sides
        height = min(relief * _RELIEF_BY_FACE[tags[face]], 1.0) * radius
        if height == 0:
            for i in range(1, sides - 1):
                count = _add(triangles, count, rim, rim + i, rim + i + 1)
            continue
        inner, points = made, max(sides // 4, 3)
        centre, made = inner + points, inner + points + 1
        for k in range(3):
            out[centre, POSITION + k] = middle[k] + normal[k] * height * _noise(middle)
        for j in range(points):
            begin, end = j * sides // points, (j + 1) * sides // points
            turn, after = (begin + end) // 2, inner + (j + 1) % points
            lift = 0.7 * height * _noise(vertices[ring[begin]])
            for k in range(3):
                halfway = (middle[k] + vertices[ring[begin], k]) / 2
                out[inner + j, POSITION + k] = halfway + normal[k] * lift
            for i in range(begin, end):
                apex = inner + j if i < turn else after
                count = _add(triangles, count, rim + i, rim + (i + 1) % sides, apex)
            count = _add(triangles, count, inner + j, rim + turn, after)
            count = _add(triangles, count, inner + j, after, centre)
    for i in range(made):
        for k in range(4):
            out[i, COLOUR + k] = 255
    return (
        out[:made],
        triangles.reshape(-1)[: 3 * count],
        _triangle_starts(count),
        np.full(count, CAP, np.int32),
    )


@kernel
def _measure(
    vertices: Floats, ring: Indices, middle: Floats, normal: Floats
) -> tuple[float, float]:
    """Fills in a face's middle and normal. Returns its area and roughly its inner radius."""
    around = 0.0
    for k in range(3):
        middle[k] = normal[k] = 0.0
    for i in range(len(ring)):
        a, b = ring[i - 1], ring[i]
        length = 0.0
        for k in range(3):
            m, n = (k + 1) % 3, (k + 2) % 3
            normal[k] += (vertices[a, m] - vertices[b, m]) * (vertices[a, n] + vertices[b, n])
            length += (vertices[a, k] - vertices[b, k]) ** 2
        length = np.sqrt(length)
        around += length
        for k in range(3):
            middle[k] += length * (vertices[a, k] + vertices[b, k]) / 2
    twice_area = np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)
    for k in range(3):
        middle[k], normal[k] = middle[k] / around, normal[k] / twice_area
    return twice_area / 2, twice_area / around


@kernel
def _noise(point: Floats) -> float:
    """Returns a value from -1 to 1, hashed from the point's place on a 0.1 mm grid."""
    mixed = 0
    for k in range(3):
        mixed = (mixed + int(np.floor(point[k] * 1e4 + 0.5))) * 6364136223846793005
        mixed ^= mixed >> 29
    return (mixed >> 20 & 0xFFFF) / 0x8000 - 1


@kernel
def _add(triangles: Indices, count: int, a: int, b: int, c: int) -> int:
    triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
    return count + 1


@kernel
def _triangle_starts(count: int) -> Indices:
    starts = np.empty(count + 1, np.int32)
    for i in range(count + 1):
        starts[i] = 3 * i
    return starts


@kernel
def subdivided(vertices: Floats, corners: Indices, starts: Indices, tags: Indices) -> Arrays:
    """Splits every triangle into four."""
    count = len(corners) - 2 * len(tags)
    out = np.empty((len(vertices) + 3 * count, SKIN_COLUMNS))
    triangles, new_tags = np.empty((4 * count, 3), np.int32), np.empty(4 * count, np.int32)
    for i in range(len(vertices)):
        for k in range(SKIN_COLUMNS):
            out[i, k] = vertices[i, k]
    made, count = len(vertices), int64(0)
    for face in range(len(tags)):
        for corner in range(starts[face] + 1, starts[face + 1] - 1):
            ends = corners[starts[face]], corners[corner], corners[corner + 1]
            for i in range(3):
                for k in range(SKIN_COLUMNS):
                    out[made + i, k] = (vertices[ends[i], k] + vertices[ends[(i + 1) % 3], k]) / 2
                new_tags[count] = tags[face]
                count = _add(triangles, count, int64(ends[i]), made + i, made + (i + 2) % 3)
            new_tags[count] = tags[face]
            count, made = _add(triangles, count, made, made + 1, made + 2), made + 3
    return out, triangles.reshape(-1), _triangle_starts(count), new_tags


@kernel
def relax(vertices: Floats, corners: Indices, welded: Indices, amount: float) -> None:
    """Moves each vertex towards the mean of its neighbours. Open edges stay in place."""
    sums, unpaired = np.zeros((len(vertices), 4)), np.zeros(len(vertices), np.int64)
    for corner in range(len(corners)):
        a, b = welded[corners[corner]], welded[corners[corner - corner % 3 + (corner + 1) % 3]]
        for k in range(3):
            sums[a, k] += vertices[b, POSITION + k] - vertices[a, POSITION + k]
        sums[a, 3] += 1
        # Around a closed fan, every neighbour is once ahead and once behind.
        unpaired[a] += (b + 1) * (b + 1)
        unpaired[b] -= (a + 1) * (a + 1)
    for i in range(len(vertices)):
        if sums[welded[i], 3] and not unpaired[welded[i]]:
            for k in range(3):
                vertices[i, POSITION + k] += amount * sums[welded[i], k] / sums[welded[i], 3]


@kernel
def unpacked(words: NDArray[np.uint32], matrix: Floats, turning: Floats) -> Floats:
    """Converts the words of `VERTEX` to a skin's vertices, leaving out the second UVs.

    Positions go through the matrix. Normals multiply `turning` from the left.
    """
    floats, shorts = words.view(np.float32), words.view(np.int16)
    rows = np.empty((len(words) // 8, SKIN_COLUMNS))
    for i in range(len(rows)):
        at = 8 * i
        u, v = shorts[2 * at + 6] / 32767, shorts[2 * at + 7] / 32767
        w = 1 - abs(u) - abs(v)
        flat, fold = u < -1, max(-w, 0.0)
        u, v, length = u - np.copysign(fold, u), v - np.copysign(fold, v), 0.0
        x, y, z = floats[at], floats[at + 1], floats[at + 2]
        for k in range(3):
            place = matrix[k, 0] * x + matrix[k, 1] * y + matrix[k, 2] * z + matrix[k, 3]
            rows[i, ANCHOR + k] = rows[i, POSITION + k] = place
            rows[i, NORMAL + k] = u * turning[0, k] + v * turning[1, k] + w * turning[2, k]
            length += rows[i, NORMAL + k] ** 2
        scale = 0.0 if flat or not length else 1 / np.sqrt(length)
        for k in range(3):
            rows[i, NORMAL + k] *= scale
        rows[i, UV], rows[i, UV + 1] = floats[at + 4], floats[at + 5]
        for k in range(4):
            rows[i, COLOUR + k] = words[at + 7] >> 8 * k & 255
    return rows


@kernel
def packed(
    vertices: Floats,
    corners: Indices,
    starts: Indices,
    tags: Indices,
    tag: int,
    origin: tuple[float, float, float],
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]:
    """Packs the faces with one tag, relative to `origin`, as `VERTEX` words, indices and bounds."""
    words = np.empty(8 * len(vertices), np.uint32)
    floats = words.view(np.float32)
    indices = np.empty(3 * (len(corners) - 2 * len(tags)), np.uint32)
    number, made, count = np.full(len(vertices), -1, np.int32), 0, 0
    bounds = np.empty((2, 3), np.float32)
    for k in range(3):
        bounds[0, k], bounds[1, k] = np.inf, -np.inf
    for face in range(len(tags)):
        if tags[face] != tag:
            continue
        for corner in range(starts[face], starts[face + 1]):
            i = corners[corner]
            if number[i] < 0:
                number[i], at, made = made, 8 * made, made + 1
                for k in range(3):
                    floats[at + k] = vertices[i, POSITION + k] - origin[k]
                    bounds[0, k] = min(bounds[0, k], floats[at + k])
                    bounds[1, k] = max(bounds[1, k], floats[at + k])
                x, y, z = vertices[i, NORMAL], vertices[i, NORMAL + 1], vertices[i, NORMAL + 2]
                words[at + 3] = _octahedral(x, y, z)
                floats[at + 4], floats[at + 5] = vertices[i, UV], vertices[i, UV + 1]
                floats[at + 6], floats[at + 7] = vertices[i, UV2], vertices[i, UV2 + 1]
                words[at + 6] = _half_float(words[at + 6]) | _half_float(words[at + 7]) << 16
                words[at + 7] = 0
                for k in range(4):
                    words[at + 7] |= int(vertices[i, COLOUR + k] + 0.5) << 8 * k
            if corner >= starts[face] + 2:
                indices[count] = number[corners[starts[face]]]
                indices[count + 1], indices[count + 2] = number[corners[corner - 1]], number[i]
                count += 3
    return words[: 8 * made], indices[:count], bounds


@kernel
def _octahedral(x: float, y: float, z: float) -> int:
    length = abs(x) + abs(y) + abs(z)
    if length < 1e-12:
        return 0x80008000
    fold = max(-z, 0.0)
    u = int(np.rint((x + np.copysign(fold, x)) * 32767 / length))
    v = int(np.rint((y + np.copysign(fold, y)) * 32767 / length))
    return (u & 0xFFFF) | (v & 0xFFFF) << 16


@kernel
def _half_float(word: int) -> int:
    """Converts a float's bits to a half's, since Numba has no float16."""
    bits = int(word)
    size = ((bits & 0x7FFFFFFF) + 0x1000 >> 13) - (112 << 10)
    return (bits >> 16 & 0x8000) | min(size, 0x7BFF) if size >= 1 << 10 else 0
