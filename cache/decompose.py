"""Convex cells that together fill a model, for fracture. Slow, so only workers import this."""

from typing import Any

import coacd
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from worldbridge.cache.chunks import flattened
from worldbridge.cache.errors import AssetError
from worldbridge.cache.material import Material
from worldbridge.cache.mesh import Mesh, make_mesh
from worldbridge.cache.model import Model, model_of
from worldbridge.cache.shells import shells_of, weld

Points = NDArray[np.float64]
MOST_CELLS = 64
_MOST_CORNERS = 3000
_MOST_SHELLS_TO_DIVIDE = 8
_MOST_TRIANGLES = 20_000
_CONVEX_ENOUGH = 0.97
_THINNEST = 0.01
"""Of a cell, over its length."""


def cells_of_model(model: Model) -> Model:
    """A model whose meshes are closed convex solids, in the first one's space."""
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
            room = MOST_CELLS - len(cells) - (len(solids) - rank - 1)
            cells += _divided(points, solid, room if rank < _MOST_SHELLS_TO_DIVIDE else 1)
    return model_of(*((_hull(cell), Material()) for cell in cells or [points]))


def _length(points: Points) -> float:
    return float(np.ptp(points, axis=0).max())


def _divided(points: Points, faces: NDArray[np.int32], most: int) -> list[Points]:
    points, faces = _simplified(points, faces)
    if most == 1 or not len(faces) or _is_convex(points, faces):
        return [points]
    coacd.set_log_level("off")
    for concavity in (0.05, 0.1, 0.2, 0.4):
        # Unmerged cells meet in the planes that cut them, which is what bonds them.
        found = coacd.run_coacd(
            coacd.Mesh(points, faces),
            threshold=concavity,
            merge=False,
            resolution=600,
            preprocess_resolution=50,
            mcts_nodes=8,
            mcts_iterations=20,
            mcts_max_depth=2,
        )
        cells = [corners for corners, _ in found if len(corners) >= 4 and _length(corners) > 0]
        if 0 < len(cells) <= most:
            return cells
    return [points]


def _simplified(points: Points, faces: NDArray[np.int32]) -> tuple[Points, NDArray[np.int32]]:
    """Just these faces, welded; on a coarser grid if there are too many."""
    used, corners = np.unique(faces, return_inverse=True)
    points, faces = points[used], corners.reshape(-1, 3).astype(np.int32)
    for fineness in (1e6, 128, 64, 32):
        welded = weld(points, _length(points) / fineness)[faces]
        welded = welded[(welded != np.roll(welded, 1, axis=1)).all(axis=1)]
        if len(welded) <= _MOST_TRIANGLES:
            break
    if not len(welded):
        return points, welded
    used, corners = np.unique(welded, return_inverse=True)
    return points[used], corners.reshape(-1, 3).astype(np.int32)


def _is_convex(points: Points, faces: NDArray[np.int32]) -> bool:
    solid = _thickened(points)
    a, b, c = (points - points.mean(axis=0))[faces.T]
    volume = abs(float((np.cross(a, b) * c).sum())) / 6
    return solid is not points or volume >= _CONVEX_ENOUGH * float(ConvexHull(points).volume)


def _thickened(points: Points) -> Points:
    """A flat thing gets some depth, so that it has a volume to break."""
    about_middle = points - points.mean(axis=0)
    length = _length(points)
    for axis in np.linalg.eigh(about_middle.T @ about_middle)[1].T:
        if np.ptp(about_middle @ axis) < 1e-3 * length:
            step = axis * _THINNEST * length / 2
            points = np.vstack([points - step, points + step])
    return points


def _hull(points: Points) -> Mesh:
    # The hull is taken of the points as they will be stored, so that rounding dents nothing.
    points = _thickened(points).astype(np.float32).astype(np.float64)
    hull: Any = ConvexHull(points)
    if len(hull.vertices) > _MOST_CORNERS:
        points = points[hull.vertices[:: len(hull.vertices) // _MOST_CORNERS + 1]]
        hull = ConvexHull(points)
    used, corners = np.unique(_wound_outwards(hull), return_inverse=True)
    return make_mesh(points[used], corners)


def _wound_outwards(hull: Any) -> NDArray[np.int32]:
    """Spreads the winding of the largest face, since a sliver's own normal is mere noise."""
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
