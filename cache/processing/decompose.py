"""Fills a model with convex cells, for fracture. It is slow, so only workers import it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from worldbridge.cache.errors import AssetError
from worldbridge.cache.processing.collision import flattened
from worldbridge.cache.processing.connectivity import shells_of, weld
from worldbridge.cache.processing.convex_parts import Points, convex_parts, thickened
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh, make_mesh
from worldbridge.cache.types.model import Model, model_of

MOST_CELLS = 64
_MOST_CORNERS = 3000
_MOST_TRIANGLES = 8000


def cells_of_model(model: Model) -> Model:
    """Returns a model whose meshes are the cells: closed convex solids, in the same space."""
    single, unsigned, _ = flattened(model)
    if not len(unsigned) or not np.ptp(single, axis=0).any():
        raise AssetError("it has no triangles to break")
    points, faces = single.astype(np.float64), unsigned.astype(np.int32)
    shell, sheet = shells_of(points, faces)
    faces = faces[~sheet[shell[faces[:, 0]]]]
    faces = faces[np.argsort(shell[faces[:, 0]], kind="stable")]
    solids = np.split(faces, np.flatnonzero(np.diff(shell[faces[:, 0]])) + 1)
    if len(solids) > MOST_CELLS // 2:
        solids = [faces]
    solids.sort(key=lambda solid: -_length(points[solid.ravel()]))
    cells: list[Points] = []
    for rank, solid in enumerate(solids):
        if _length(points[solid.ravel()]) > 1e-4 * _length(points):
            later = len(solids) - rank - 1
            room = (MOST_CELLS - len(cells) - later) // (2 if later else 1)
            cells += convex_parts(_simplified(points, solid), max(room, 1))
    return model_of(*((_hull(cell), Material()) for cell in cells or [points]))


def _length(points: Points) -> float:
    return float(np.ptp(points, axis=0).max())


def _simplified(points: Points, faces: NDArray[np.int32]) -> Points:
    """Returns the triangles' corners, welded on a coarse grid if there are too many."""
    length, kept = _length(points[faces.ravel()]), faces
    for fineness in (128, 64, 32, 16):
        if len(kept) > _MOST_TRIANGLES:
            welded = weld(points, length / fineness)[faces]
            proper = (welded != np.roll(welded, 1, axis=1)).all(axis=1)
            kept = welded[proper] if proper.any() else kept
    return points[kept]


def _hull(points: Points) -> Mesh:
    # The hull is taken of the points as they will be stored, so that rounding dents nothing.
    points = thickened(points).astype(np.float32).astype(np.float64)
    hull: Any = ConvexHull(points)
    if len(hull.vertices) > _MOST_CORNERS:
        points = points[hull.vertices[:: len(hull.vertices) // _MOST_CORNERS + 1]]
        hull = ConvexHull(points)
    used, corners = np.unique(_wound_outwards(hull), return_inverse=True)
    return make_mesh(points[used], corners)


def _wound_outwards(hull: Any) -> NDArray[np.int32]:
    """Winds all faces like the largest, since a sliver's own normal is mostly rounding error."""
    faces: NDArray[np.int32] = hull.simplices.copy()
    a, b, c = hull.points[faces.T]
    outwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1)
    first = int(np.abs(outwards).argmax())
    if outwards[first] < 0:
        faces[first] = faces[first, ::-1]
    done, waiting = {first}, [first]
    while waiting:
        face = waiting.pop()
        for other in set(hull.neighbors[face].tolist()) - done:
            if _edges(faces[face]) & _edges(faces[other]):
                faces[other] = faces[other, ::-1]
            done.add(other)
            waiting.append(other)
    return faces


def _edges(face: NDArray[np.int32]) -> set[tuple[int, int]]:
    a, b, c = face.tolist()
    return {(a, b), (b, c), (c, a)}
