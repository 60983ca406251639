"""Divides a model's triangles into small chunks of neighbours, for colliders, rays and decals."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.mesh import bounds_of
from worldbridge.cache.types.model import CHUNK_TRIANGLES, Chunks, ColliderChunk, Model

_AIMED_TRIANGLES = CHUNK_TRIANGLES // 2
"""Building a collider holds the GIL for about a millisecond at this size."""


def flattened(model: Model) -> tuple[NDArray[np.float32], NDArray[np.uint32], NDArray[np.int32]]:
    """Returns points in model space, outward-facing triangles, and each triangle's part."""
    points = [np.empty((0, 3), np.float32)]
    faces = [np.empty((0, 3), np.uint32)]
    parts = [np.empty(0, np.int32)]
    count = 0
    for index, part in enumerate(model.parts):
        mesh, matrix = model.meshes[part["mesh"]], part["matrix"]
        if len(mesh.faces):
            mirrored = np.linalg.det(matrix[:, :3]) < 0
            points.append(mesh.positions @ matrix[:, :3].T + matrix[:, 3])
            faces.append((mesh.faces[:, ::-1] if mirrored else mesh.faces) + np.uint32(count))
            parts.append(np.full(len(mesh.faces), index, np.int32))
            count += len(mesh.positions)
    return np.concatenate(points), np.concatenate(faces), np.concatenate(parts)


def chunks_of(model: Model) -> Chunks:
    points, faces, parts = flattened(model)
    centres = points[faces[:, 0]] + points[faces[:, 1]] + points[faces[:, 2]]
    chunks = []
    groups = [np.arange(len(faces))] if len(faces) else []
    while groups:
        group = groups.pop()
        if len(group) > _AIMED_TRIANGLES:
            within = centres[group]
            axis = np.ptp(bounds_of(within), axis=0).argmax()
            groups += np.array_split(group[np.argpartition(within[:, axis], len(group) // 2)], 2)
            continue
        used, local = np.unique(faces[group], return_inverse=True)
        corners = local.reshape(-1, 3).astype(np.uint32)
        chunks.append(ColliderChunk(points[used], corners, parts[group], bounds_of(points[used])))
    return Chunks.of(chunks)
