"""Binds a mesh's vertices to joints, in the form that the GPU takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.mesh import SKIN_WEIGHTS, pack_normals


def strongest_joints(
    joints: NDArray[Any], weights: NDArray[Any], joint_count: int
) -> NDArray[np.void]:
    """Returns the four strongest joints of each vertex, given a row of four or more for each."""
    weights = np.nan_to_num(weights.astype(np.float32))
    strongest = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    weights = np.maximum(np.take_along_axis(weights, strongest, axis=1), 0)
    weights[weights.sum(axis=1) == 0, 0] = 1
    skin = np.zeros(len(joints), SKIN_WEIGHTS)
    skin["joints"] = np.clip(np.take_along_axis(joints, strongest, axis=1), 0, joint_count - 1)
    skin["weights"] = np.rint(weights / weights.sum(axis=1, keepdims=True) * 65535)
    skin["weights"][:, 0] = 65535 - skin["weights"][:, 1:].sum(axis=1)
    return skin


def bind(
    skin: NDArray[np.void],
    points: NDArray[Any],
    normals: NDArray[Any] | None,
    joints: NDArray[np.float64],
) -> tuple[NDArray[np.float32], NDArray[Any] | None]:
    """Stores the bind pose in the skin, and returns points and normals as `joints` pose them."""
    skin["position"] = points
    skin["normal"] = pack_normals(np.zeros_like(points) if normals is None else normals)
    rows = joints[:, :3].astype(np.float32)
    blend = np.zeros((len(skin), 3, 4), np.float32)
    for joint, weight in zip(skin["joints"].T, skin["weights"].T, strict=True):
        blend += rows[joint] * (weight / np.float32(65535))[:, None, None]
    points = np.einsum("nij,nj->ni", blend[:, :, :3], skin["position"]) + blend[:, :, 3]
    return points, None if normals is None else np.einsum("nij,nj->ni", blend[:, :, :3], normals)
