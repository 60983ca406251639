"""Makes the surface of a trimesh voxel grid. trimesh's own boxes include every hidden face."""

from typing import Any

import numpy as np

from worldbridge.cache.settings import Limits
from worldbridge.cache.types.mesh import Mesh, make_mesh

_SQUARE = np.array([(1, -1, -1), (1, 1, -1), (1, 1, 1), (1, -1, 1)], np.float32) / 2
"""The corners of a voxel's +X face, counter-clockwise from outside."""


def voxel_surface(grid: Any, limits: Limits) -> Mesh:
    """Returns the faces between full and empty voxels, in the space of the grid's indices."""
    full = np.pad(np.asarray(grid.matrix, bool), 1)
    squares, triangles = [], 0
    for axis in range(3):
        for side, corners in (1, _SQUARE), (-1, -_SQUARE[::-1]):
            exposed = full & ~np.roll(full, -side, axis)
            triangles += 2 * int(np.count_nonzero(exposed))
            limits.check("triangles", triangles, "the voxels have at least {} triangles")
            centres = np.argwhere(exposed).astype(np.float32) - 1
            squares.append(centres[:, None] + np.roll(corners, axis, axis=1))
    points = np.concatenate(squares)
    return make_mesh(points, 4 * np.arange(len(points))[:, None] + (0, 1, 2, 0, 2, 3))
