"""Finds a mesh's shells, which are its connected pieces, and which of them are open sheets."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel

WELD_GRID = 1e-4
_SHEET_OPENNESS = 0.55
"""A shell more open than this is a sheet.

Openness is the length of the summed face normals over the area: 0 for a closed shell, 0.2 for a box
without a lid, 0.5 for a dome and 1 for a flat card.
"""


@kernel
def weld(points: NDArray[np.float64], grid: float) -> NDArray[np.int32]:
    """Returns, for each point, the first point that lies in the same cube of the grid."""
    size = 16
    while size < 2 * len(points):
        size *= 2
    table = np.full(size, -1, np.int32)
    cubes = np.empty((len(points), 3), np.int64)
    first = np.empty(len(points), np.int32)
    for i in range(len(points)):
        for axis in range(3):
            cubes[i, axis] = np.floor(points[i, axis] / grid + 0.5)
        x, y, z = cubes[i, 0], cubes[i, 1], cubes[i, 2]
        place = ((x * 73856093 + y * 19349663 + z * 83492791) * 2654435761 >> 20) & (size - 1)
        while True:
            if table[place] < 0:
                table[place] = i
            j = table[place]
            if cubes[j, 0] == x and cubes[j, 1] == y and cubes[j, 2] == z:
                break
            place = (place + 1) & (size - 1)
        first[i] = table[place]
    return first


@kernel
def _join(faces: NDArray[np.int32], leaders: NDArray[np.int32]) -> None:
    """Runs union-find, after which each point's leader is the lowest point of its shell."""
    for face in range(len(faces)):
        for corner in range(1, 3):
            a, b = faces[face, 0], faces[face, corner]
            while leaders[a] != a:
                leaders[a] = leaders[leaders[a]]
                a = leaders[a]
            while leaders[b] != b:
                leaders[b] = leaders[leaders[b]]
                b = leaders[b]
            leaders[max(a, b)] = min(a, b)
    for point in range(len(leaders)):
        leaders[point] = leaders[leaders[point]]


def shells_of(
    points: NDArray[np.float64], faces: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Returns each point's shell, numbered by its lowest point, and which shells are sheets.

    Few real models are watertight, so a hole alone does not make a sheet. Capes and hair cards face
    mostly one way, and hang on something else.
    """
    shell = weld(points, max(float(np.ptp(points)), 1e-9) * 1e-6)
    _join(faces, shell)
    owner = shell[faces[:, 0]]
    if (owner == owner[0]).all():
        return shell, np.zeros(len(points), bool)
    a, b, c = points[faces.T]
    facing = np.cross(b - a, c - a)
    area = np.bincount(owner, np.linalg.norm(facing, axis=1), len(points))
    net = np.linalg.norm([np.bincount(owner, axis, len(points)) for axis in facing.T], axis=0)
    sheet: NDArray[np.bool_] = net > _SHEET_OPENNESS * area
    if area[~sheet].sum() < 0.25 * area.sum():  # the sheets are the model, not its trimmings
        return np.zeros_like(shell), np.zeros_like(sheet)
    return shell, sheet
