"""Transforms for whole arrays at once. Quaternions are (x, y, z, w); matrices act on columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TO_Y_UP = {
    "x": [(0, -1, 0), (1, 0, 0), (0, 0, 1)],
    "y": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "z": [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
}


def composed(position: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> NDArray[np.float64]:
    """(..., 4, 4): scale, then rotate, then move."""
    quaternion = np.asarray(rotation, np.float64)
    length = np.linalg.norm(quaternion, axis=-1, keepdims=True)
    x, y, z, w = np.moveaxis(quaternion / np.where(length > 0, length, 1), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    linear = np.moveaxis(np.array(rows), (0, 1), (-2, -1)) * np.asarray(scale)[..., None, :]
    offset = np.asarray(position)
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], offset.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, offset, 1
    return matrices


def to_our_space(metres: float, up: str = "y") -> NDArray[np.float64]:
    """Returns the matrix for a file whose unit is so many metres, and whose given axis is up."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.multiply(_TO_Y_UP[up], metres)
    return matrix


def transformed(points: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    moved: NDArray[Any] = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def rotations_of(matrices: NDArray[Any]) -> NDArray[np.float64]:
    """(n, 4): the rotation nearest to each matrix, whatever its scale, shear or mirroring."""
    linear = matrices[:, :3, :3] / np.linalg.norm(matrices[:, :3, :3], axis=1)[:, None].clip(1e-30)
    linear[np.linalg.det(linear) < 0] *= -1
    trace = np.trace(linear, axis1=1, axis2=2)
    # The quaternion is this symmetric matrix's chief eigenvector (Bar-Itzhack's method).
    symmetric = np.zeros((len(linear), 4, 4))
    symmetric[:, :3, :3] = linear + linear.transpose(0, 2, 1) - trace[:, None, None] * np.eye(3)
    symmetric[:, 3, :3] = linear[:, (2, 0, 1), (1, 2, 0)] - linear[:, (1, 2, 0), (2, 0, 1)]
    symmetric[:, 3, 3] = trace
    quaternions = np.linalg.eigh(symmetric)[1][:, :, -1]
    return np.where(quaternions[:, 3:] < 0, -quaternions, quaternions)
