"""Projects a decal by clipping the receiver's own triangles to a box."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.kernels import kernel
from worldbridge.base.vectors import UP, Vec3

Floats = NDArray[np.float64]
Axes = tuple[Vec3, Vec3, Vec3]
_MOST_CORNERS = 9


class ProjectionBox(NamedTuple):
    """An oriented box. The picture's u runs along its X axis, and v along its Z axis."""

    centre: Vec3
    axes: Axes
    low: Vec3
    high: Vec3

    def bounds(self) -> tuple[Vec3, Vec3]:
        """Returns the corners of the axis-aligned box around it."""
        middle, x, y, z = self.centre, 0.0, 0.0, 0.0
        for axis, low, high in zip(self.axes, self.low, self.high, strict=True):
            middle, half = maths.add(middle, axis, (low + high) / 2), (high - low) / 2
            x, y, z = x + abs(axis[0]) * half, y + abs(axis[1]) * half, z + abs(axis[2]) * half
        return maths.subtract(middle, (x, y, z)), maths.add(middle, (x, y, z))


def projection_box(centre: Vec3, yaw: float, half: Vec3, normal: Vec3 = UP) -> ProjectionBox:
    """Returns a box whose Y axis is the unit normal, turned about that by the yaw."""
    cosine, sine = math.cos(yaw), math.sin(yaw)
    axes = (cosine, 0.0, -sine), UP, (sine, 0.0, cosine)
    if normal != UP:
        hinge = maths.unit(maths.cross(UP, normal), (1.0, 0.0, 0.0))
        tilt = maths.about(hinge, math.acos(max(-1.0, min(normal[1], 1.0))))
        axes = maths.rotate(tilt, axes[0]), maths.vec3(normal), maths.rotate(tilt, axes[2])
    return ProjectionBox(maths.vec3(centre), axes, maths.scaled(half, -1.0), maths.vec3(half))


def project(triangles: Floats, box: ProjectionBox) -> Floats:
    """Clips the triangles to the box, and returns a row for each corner of the result.

    A row holds the position relative to the centre, and then its fractions along the box's X, Y and
    Z.
    """
    if not all(low < high for low, high in zip(box.low, box.high, strict=True)):
        return np.empty((0, 6))
    return _clipped(triangles, *box)


@kernel
def _clipped(triangles: Floats, centre: Vec3, axes: Axes, low: Vec3, high: Vec3) -> Floats:
    rows, count = np.empty((3 * (_MOST_CORNERS - 2) * len(triangles), 6)), 0
    ring, spare = np.empty((2 * _MOST_CORNERS, 6)), np.empty((2 * _MOST_CORNERS, 6))
    for triangle in range(len(triangles)):
        for corner in range(3):
            for k in range(3):
                ring[corner, k] = triangles[triangle, corner, k] - centre[k]
            for k in range(3):
                x, y, z = axes[k]
                along = ring[corner, 0] * x + ring[corner, 1] * y + ring[corner, 2] * z
                ring[corner, 3 + k] = (along - low[k]) / (high[k] - low[k])
        length = 3
        for column in (3, 5, 4):
            for edge, inwards in ((1.0, -1.0), (0.0, 1.0)):
                kept = 0
                for a in range(length):
                    b = a + 1 if a + 1 < length else 0
                    here = (ring[a, column] - edge) * inwards
                    there = (ring[b, column] - edge) * inwards
                    if here >= 0:
                        for k in range(6):
                            spare[kept, k] = ring[a, k]
                        kept += 1
                    if here * there < 0:
                        t = here / (here - there)
                        for k in range(6):
                            spare[kept, k] = ring[a, k] + (ring[b, k] - ring[a, k]) * t
                        spare[kept, column], kept = edge, kept + 1
                ring, spare, length = spare, ring, min(kept, _MOST_CORNERS)
        for second in range(1, length - 1):
            for corner in (0, second, second + 1):
                for k in range(6):
                    rows[count, k] = ring[corner, k]
                count += 1
    return rows[:count]


@kernel
def pack_vertices(
    rows: Floats,
    shift: Vec3,
    picture: tuple[float, float, float, float],
    colour: tuple[int, int, int, int],
    fade: tuple[float, float],
    ramp: bool,
) -> NDArray[np.float32]:
    """Packs the rows of `project` as `DECAL_VERTEX`. `picture` is left, top, right, bottom.

    With `ramp`, alpha rises over the lowest sixth of the box and falls over the highest.
    """
    floats = np.empty(8 * len(rows), np.float32)
    words = floats.view(np.uint32)
    left, top, right, bottom = picture
    for i in range(len(rows)):
        for k in range(3):
            floats[8 * i + k] = rows[i, k] + shift[k]
        floats[8 * i + 3] = left + (right - left) * rows[i, 3]
        floats[8 * i + 4] = top + (bottom - top) * rows[i, 5]
        strength = max(min(6 * rows[i, 4], 6 - 6 * rows[i, 4], 1.0), 0.0) if ramp else 1.0
        alpha = int(colour[3] * strength + 0.5)
        words[8 * i + 5] = colour[0] | colour[1] << 8 | colour[2] << 16 | alpha << 24
        floats[8 * i + 6], floats[8 * i + 7] = fade
    return floats
