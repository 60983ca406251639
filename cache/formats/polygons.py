"""Triangulates and welds the polygon meshes of OBJ, FBX, PLY and STL files."""

from dataclasses import replace
from typing import Any

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.mesh import Mesh

_MIXERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64
)
_BLOCK = 1 << 14
"""How many rows to hash at once, so that they stay in the processor's cache."""


def triangles_of(
    points: NDArray[Any], corners: NDArray[Any], sizes: NDArray[np.int64]
) -> NDArray[Any]:
    """Returns triangles of vertex numbers, for polygons whose corners are rows of `points`."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    triangles: NDArray[Any] = corners[triangulate(points.take(corners, axis=0), sizes)[0]]
    return triangles


def triangulate(
    points: NDArray[Any], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Returns triangles of corner numbers, and the polygon that each came from.

    `points` has a row for each corner, and `sizes` gives the number of corners in each polygon.
    """
    starts = np.cumsum(sizes) - sizes
    counts = np.maximum(sizes - 2, 0)
    firsts = np.cumsum(counts) - counts
    owners = np.repeat(np.arange(len(sizes)), counts)
    second = starts[owners] + np.arange(len(owners)) - firsts[owners] + 1
    triangles = np.stack([starts[owners], second, second + 1], axis=1)
    if not len(owners) or sizes.max() <= 3:
        return triangles, owners

    # A fan is right unless one of its triangles faces against the polygon.
    a, b, c = (points[corner] for corner in triangles.T)
    facing = np.cross(b - a, c - a)
    normals = np.stack([np.bincount(owners, axis, len(sizes)) for axis in facing.T], axis=1)
    for polygon in np.unique(owners[(facing * normals[owners]).sum(axis=1) < 0]):
        start, first, count = starts[polygon], firsts[polygon], counts[polygon]
        ears = _ears(points[start : start + sizes[polygon]], normals[polygon])[:count]
        triangles[first : first + count] = start  # degenerate, where collinear corners went
        triangles[first : first + len(ears)] += ears
    return triangles, owners


def triangulate_with_holes(points: NDArray[Any], sizes: list[int]) -> NDArray[np.int64]:
    """Returns triangles of corner numbers for one polygon: an outline, and then its holes."""
    outline = points[: sizes[0]] - points[:1]
    return _ears(points, np.cross(outline[:-1], outline[1:]).sum(axis=0), sizes)


def _ears(
    ring: NDArray[Any], normal: NDArray[Any], sizes: list[int] | None = None
) -> NDArray[np.int64]:
    """Triangulates one concave polygon by ear clipping. One with holes gives its rings' sizes."""
    flat = np.delete(ring, np.abs(normal).argmax(), axis=1).astype(np.float64)
    if not np.isfinite(flat).all():
        return np.empty((0, 3), np.int64)
    ends = np.cumsum(sizes or [len(ring)], dtype=np.uint32)
    ears = np.array(mapbox_earcut.triangulate_float64(flat, ends), np.int64).reshape(-1, 3)
    a, b, c = (ring[corner] for corner in ears.T)
    backwards = np.cross(b - a, c - a) @ normal < 0
    ears[backwards] = ears[backwards, ::-1]
    return ears


def welded(mesh: Mesh) -> Mesh:
    """Merges a mesh's identical vertices."""
    kept, renumbered = distinct_rows(mesh.vertices.view(np.uint64).reshape(-1, 4))
    if len(kept) == len(mesh.vertices):
        return mesh
    return replace(mesh, vertices=mesh.vertices.take(kept), indices=renumbered[mesh.indices])


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Returns where each distinct row first appears, and for each row which of those it is.

    A row is up to four integers. Sorting their hashes is far quicker than sorting the rows.
    """
    hashes = _hashes(rows)
    order = np.argsort(hashes)
    hashes = hashes[order]
    differs = np.ones(len(rows), bool)
    differs[1:] = hashes[1:] != hashes[:-1]
    runs = np.flatnonzero(differs)
    if len(runs) == len(rows):
        return np.arange(len(rows)), np.arange(len(rows), dtype=np.uint32)
    firsts = np.minimum.reduceat(order, runs)
    # The file's order is kept, because neighbours there are neighbours on the surface.
    kept = np.sort(firsts)
    renumbered = np.empty(len(rows), np.uint32)
    renumbered[kept] = np.arange(len(kept))
    renumbered[order] = np.repeat(renumbered[firsts], np.diff(runs, append=len(rows)))
    return kept, renumbered


def _hashes(rows: NDArray[Any]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(rows), np.uint64)
    for start in range(0, len(rows), _BLOCK):
        block = hashes[start : start + _BLOCK]
        columns = rows[start : start + _BLOCK].T.astype(np.uint64, order="C")
        for column, mixer in zip(columns, _MIXERS[: len(columns)], strict=True):
            block ^= column ^ (column >> np.uint64(32))
            block *= mixer
            block ^= block >> np.uint64(29)
    return hashes
