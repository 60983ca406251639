"""Keeps the precision of geometry that lies far from its origin, such as a scan in UTM.

Vertices and matrices are stored in single precision, whose step is half a metre at 5,000 km.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FAR = 1e5
"""Anything nearer than this stays where it was made. The least UTM easting is beyond it."""
_NEAR = 1e3
"""Within this distance, single precision's step is under a tenth of a millimetre."""


def distant_origin(low: ArrayLike, high: ArrayLike) -> NDArray[np.float64]:
    """Returns the centre of a box that is far away for its size, and zero for any other box."""
    box = np.array([low, high], np.float64)
    centre = box.mean(axis=0)
    far = np.abs(centre).max() > max(FAR, 10 * np.ptp(box, axis=0).max())
    return centre.round(3) if far else np.zeros(3)


def recentred(points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Returns (n, 3) points about an origin near them, and the 4 × 4 matrix that puts them back.

    Make the mesh from these points, and give the matrix to `ModelBuilder.place`. Points that are
    near their origin already are not copied.
    """
    matrix = np.eye(4)
    sample = points[:: len(points) // 1024 + 1]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample):
        matrix[:3, 3] = _mesh_origin(np.array([sample.min(axis=0), sample.max(axis=0)], np.float64))
    return points - matrix[:3, 3] if matrix[:3, 3].any() else points, matrix


def _mesh_origin(box: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the point to measure a mesh from: its centre, if it is small for its distance."""
    origin, centre = distant_origin(*box), box.mean(axis=0)
    if not origin.any() and np.abs(centre).max() > max(_NEAR, 100 * np.ptp(box, axis=0).max()):
        origin = centre.round()  # a part's matrix holds whole numbers exactly, so nothing moves
    return origin
