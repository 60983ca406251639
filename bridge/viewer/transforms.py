"""Checks a user's matrices, and splits them into the parts that an entity has."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.model_axes import ModelAxes, Units, Up
from worldbridge.base.vectors import ZERO, Quat, Vec3
from worldbridge.cache.types.matrices import to_our_space
from worldbridge.core.motion.posing import rotation_of

Matrix = NDArray[np.float64]
_FARTHEST = 1e8
_TOLERANCE = 1e-5


class Placement(NamedTuple):
    position: Vec3
    rotation: Quat
    scale: Vec3


def to_world(units: Units, up: Up) -> Matrix:
    """Returns the matrix from these units and this up axis to metres with +Y up."""
    return to_our_space(ModelAxes(units, up).scale, up or "y")


def translation(offset: ArrayLike) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def checked_matrix(value: ArrayLike, name: str) -> Matrix:
    """Returns a copy of a 4 × 4 transform, or raises an error that says what is wrong with it."""
    what = f"the transform of '{name}'"
    try:
        matrix = np.array(value).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise WorldbridgeError(f"{what} must be a 4 × 4 matrix of real numbers") from None
    if matrix.shape != (4, 4):
        raise WorldbridgeError(f"{what} must be a 4 × 4 matrix, but its shape is {matrix.shape}")
    numbers = matrix.ravel().tolist()
    if not math.hypot(*numbers) < _FARTHEST:
        raise WorldbridgeError(f"{what} must be finite, with no number over {_FARTHEST:,.0f}")
    if math.dist(numbers[12:], (0, 0, 0, 1)) > _TOLERANCE:
        raise WorldbridgeError(f"the last row of {what} must be 0, 0, 0, 1: is it transposed?")
    return matrix


def placements_of(matrix: Matrix) -> list[Placement]:
    """Returns the matrix as one placement or, if it shears or flattens, as a parent and a child."""
    x, y, z, position = matrix[:3].T.tolist()
    scale = math.hypot(*x), math.hypot(*y), math.hypot(*z)
    x, y, z = maths.unit(x), maths.unit(y), maths.unit(z)
    handedness = maths.dot(maths.cross(x, y), z)
    if handedness and math.hypot(maths.dot(x, y), maths.dot(y, z), maths.dot(z, x)) < _TOLERANCE:
        sign = math.copysign(1, handedness)
        rotation = rotation_of(np.array([maths.scaled(x, sign), y, z]).T.copy())
        return [Placement(maths.vec3(position), rotation, (sign * scale[0], scale[1], scale[2]))]
    outer, stretch, inner = np.linalg.svd(matrix[:3, :3])
    [parent], [child] = (placements_of(np.c_[turn, ZERO]) for turn in (outer, inner))
    parent_scale = maths.vec3(stretch * parent.scale)
    return [Placement(maths.vec3(position), parent.rotation, parent_scale), child]
