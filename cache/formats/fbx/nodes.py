"""An FBX file's node tree, at rest and as its animations move it."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.fbx.objects import Object
from worldbridge.cache.settings import Limits

Matrix = NDArray[np.float64]
Tracks = Mapping[tuple[Object, str], NDArray[np.float64]]
"""Sampled values by object and property, with a row for each frame."""
TRANSFORM = {"Lcl Translation": 0.0, "Lcl Rotation": 0.0, "Lcl Scaling": 1.0}
"""The properties of a node that a clip can move, with their defaults."""
_ROTATION_ORDERS = ("012", "021", "120", "102", "201", "210", "012")
# How a node takes its parent's scale: along its own axes, along the parent's, or not at all.
_OWN_AXES, _PARENTS_AXES, _UNSCALED = range(3)


class _Pose(NamedTuple):
    """A node's place in the world. Its scale is kept apart, since children may ignore it."""

    unscaled: Matrix
    scale: NDArray[np.float64]
    inherited: NDArray[np.float64]
    """The factor of `scale` that came from its ancestors."""

    @property
    def world(self) -> Matrix:
        return _scaled(self.unscaled, self.scale)


class Nodes:
    """The scene's nodes, parents first. Matrices are in metres, with +Y up."""

    def __init__(self, root: Object, limits: Limits) -> None:
        self.numbers: dict[Object, int] = {}
        self.parents: list[int] = []
        queue = [(node, -1, 1) for node in root.children]
        for node, parent, depth in queue:
            if node in self.numbers:
                raise AssetError(f"the node '{node.name}' has two parents")
            limits.check("depth", depth, "its nodes nest {} deep")
            self.numbers[node] = number = len(self.parents)
            self.parents.append(parent)
            queue.extend((child, number, depth + 1) for child in node.children)
        self._resting = {-1: _Pose(_to_metres_y_up(root), np.ones(3), np.ones(3))}
        for node, number in self.numbers.items():
            self._resting[number] = _pose(node, self._resting[self.parents[number]], {})
        self.rest = {number: pose.world for number, pose in self._resting.items()}

    def moved_by(self, tracks: Collection[tuple[Object, str]]) -> dict[int, Object]:
        """Returns the nodes that these tracks move, with their descendants, parents first."""
        driven = {owner for owner, name in tracks if name in TRANSFORM}
        moved: dict[int, Object] = {}
        for node, number in self.numbers.items():
            if node in driven or self.parents[number] in moved:
                moved[number] = node
        return moved

    def posed(self, tracks: Tracks) -> dict[int, Matrix]:
        """Returns world matrices: (frames, 4, 4) for a node that the tracks move, else (4, 4)."""
        poses, world = dict(self._resting), dict(self.rest)
        for number, node in self.moved_by(tracks).items():
            poses[number] = _pose(node, poses[self.parents[number]], tracks)
            world[number] = poses[number].world
        return world


def geometric(node: Object) -> Matrix:
    """Returns the transform that applies to a node's own mesh, but not to its children."""
    turn = _rotation(node.vector("GeometricRotation"))
    matrix = _affine(turn, np.array(node.vector("GeometricTranslation")))
    return _scaled(matrix, np.array(node.vector("GeometricScaling", 1)))


def _to_metres_y_up(settings: Object) -> Matrix:
    axes = np.zeros((3, 3))
    for row, name in enumerate(("CoordAxis", "UpAxis", "FrontAxis")):
        axes[row, int(settings.number(name, row)) % 3] = settings.number(f"{name}Sign", 1)
    if not np.linalg.det(axes):
        axes = np.eye(3)
    return _affine(axes * settings.number("UnitScaleFactor", 1) / 100, np.zeros(3))


def _pose(node: Object, parent: _Pose, tracks: Tracks) -> _Pose:
    position, angles, scale = (
        np.asarray(tracks.get((node, name), node.vector(name, default)))
        for name, default in TRANSFORM.items()
    )
    turn = _turn(node, angles)
    rotation_pivot, scaling_pivot = (
        np.array(node.vector(f"{kind}Pivot")) for kind in ("Rotation", "Scaling")
    )
    arm = scaling_pivot * (1 - scale) + node.vector("ScalingOffset") - rotation_pivot
    position = position + node.vector("RotationOffset") + rotation_pivot
    position = position + (turn @ arm[..., None])[..., 0]

    inheritance = node.number("InheritType", _PARENTS_AXES)
    if inheritance not in (_OWN_AXES, _UNSCALED):
        return _Pose(parent.world @ _affine(turn, position), scale, np.ones(3))
    inherited = parent.scale if inheritance == _OWN_AXES else parent.inherited
    unscaled = parent.unscaled @ _affine(turn, position * parent.scale)
    return _Pose(unscaled, scale * inherited, inherited)


def _turn(node: Object, angles: NDArray[Any]) -> Matrix:
    """Returns a node's rotation. Its order, and the turns before and after, can be switched off."""
    if not node.number("RotationActive", 1) or node.number("RotationSpaceForLimitOnly", 0):
        return _rotation(angles)
    order = _ROTATION_ORDERS[int(node.number("RotationOrder", 0)) % len(_ROTATION_ORDERS)]
    before, after = _rotation(node.vector("PreRotation")), _rotation(node.vector("PostRotation"))
    return before @ _rotation(angles, order) @ after.T


def _rotation(degrees: ArrayLike, order: str = "012") -> Matrix:
    """Returns (..., 3, 3) matrices for (..., 3) Euler angles."""
    angles, matrix = np.radians(degrees), np.eye(3)
    for axis in map(int, order if angles.any() else ""):
        angle, a, b = angles[..., axis], (axis + 1) % 3, (axis + 2) % 3
        step = np.zeros((*angle.shape, 3, 3))
        step[..., axis, axis] = 1
        step[..., a, a] = step[..., b, b] = np.cos(angle)
        step[..., b, a], step[..., a, b] = np.sin(angle), -np.sin(angle)
        matrix = step @ matrix
    return matrix


def _affine(linear: Matrix, offset: NDArray[Any]) -> Matrix:
    matrix = np.zeros((*np.broadcast_shapes(linear.shape[:-2], offset.shape[:-1]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, offset, 1
    return matrix


def _scaled(matrix: Matrix, scale: NDArray[Any]) -> Matrix:
    factors = np.concatenate([scale, np.ones((*scale.shape[:-1], 1))], axis=-1)
    scaled: Matrix = matrix * factors[..., None, :]
    return scaled
