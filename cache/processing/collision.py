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
    # A row for each axis, and `take`, are several times quicker than indexing rows of three.
    a, b, c = (points.take(corner, axis=0) for corner in faces.T)
    groups = [(np.arange(len(faces)), np.ascontiguousarray((a + b + c).T))] if len(faces) else []
    chunks, renumbered = [], np.empty(len(points), np.uint32)
    while groups:
        group, centres = groups.pop()
        if len(group) > _AIMED_TRIANGLES:
            order = np.argpartition(centres[np.ptp(centres, axis=1).argmax()], len(group) // 2)
            halves = np.array_split(order, 2)
            groups += [(group.take(half), centres.take(half, axis=1)) for half in halves]
            continue
        corners = faces.take(group, axis=0)
        used = np.sort(corners, axis=None)
        used = used[np.append(True, used[1:] != used[:-1])]
        renumbered[used] = np.arange(len(used))
        own = points.take(used, axis=0)
        chunks.append(ColliderChunk(own, renumbered.take(corners), parts[group], bounds_of(own)))
    return Chunks.of(chunks)
