"""Reduces an avatar's palette to the rows that it needs, since each is sent in every frame."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.model import Model
from worldbridge.cache.types.skeleton import Skeleton


def with_least_palette(model: Model, skeleton: Skeleton) -> Model:
    """Drops unused rows and merges equal ones, such as those of meshes with one bind pose."""
    radii = row_radii(model, skeleton)
    used = np.flatnonzero(radii >= 0)
    binds = skeleton.binds[used].reshape(-1, 12).round(5) + 0.0
    _, firsts, merged = np.unique(
        np.column_stack([skeleton.row_joints[used], binds]),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    numbers, largest = np.zeros(len(radii), np.int32), np.zeros(len(firsts), np.float32)
    numbers[used] = merged.ravel()
    np.maximum.at(largest, numbers[used], radii[used])
    meshes, parts = list(model.meshes), model.parts.copy()
    for part in parts:
        mesh = model.meshes[part["mesh"]]
        if mesh.skin is None:
            part["joint"] = numbers[part["joint"]]
            continue
        skin = mesh.skin.copy()
        skin["joints"] = numbers[part["joint"] + skin["joints"].astype(np.intp)]
        meshes[part["mesh"]], part["joint"] = replace(mesh, skin=skin), 0
    kept = used[firsts]
    skeleton = replace(
        skeleton, row_joints=skeleton.row_joints[kept], binds=skeleton.binds[kept], radii=largest
    )
    return replace(model, meshes=tuple(meshes), parts=parts, skeleton=skeleton)


def row_radii(model: Model, skeleton: Skeleton) -> NDArray[np.float32]:
    """Returns what `Skeleton.radii` is to hold, but -1 for a row that moves nothing."""
    radii = np.full(len(skeleton.binds), -1, np.float32)
    for part in model.parts:
        mesh = model.meshes[part["mesh"]]
        points = mesh.positions
        vertices, rows = np.arange(len(points)), np.full(len(points), part["joint"])
        if mesh.skin is not None:
            vertices, columns = np.nonzero(mesh.skin["weights"])
            points = mesh.skin["position"]
            rows = part["joint"] + mesh.skin["joints"][vertices, columns].astype(np.intp)
        binds = skeleton.binds[rows]
        shifts = binds[:, :, 3] - skeleton.positions[skeleton.row_joints[rows]]
        for shape in [points] if mesh.morphs is None else [points, points + mesh.morphs[0, :, :3]]:
            arms = np.einsum("nij,nj->ni", binds[:, :, :3], shape[vertices]) + shifts
            np.maximum.at(radii, rows, np.nan_to_num(np.linalg.norm(arms, axis=1)))
    return radii
