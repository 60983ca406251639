"""Divides a concave solid by planes into a bounded number of nearly convex parts.

Parts meet in the planes that cut them, which is what bonds them, and each hull holds its own
triangles. V-HACD's hulls do neither; CoACD's do, but a plain vase takes it minutes and hundreds.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from trimesh.intersections import slice_faces_plane

Points = NDArray[np.float64]
_TOLERATED_SLACK = 0.02
_SAMPLED_TRIANGLES = 400
_THINNEST = 0.01
"""The thickness that a flat part is given, as a share of its length."""


class _Part(NamedTuple):
    triangles: Points
    planes: Points
    """The inward normals and offsets of the cuts that bound it."""
    inner_corners: Points
    """The points inside the solid where three cuts meet."""
    hull: Points
    volume: float
    area: float
    slack: float
    """An estimate of the empty volume within the hull."""
    hollowest: Points
    """The two triangles that face the most empty volume."""


def convex_parts(triangles: Points, most: int) -> list[Points]:
    """Returns the corners of each part's hull. Holes in the surface do no harm."""
    middle = triangles.mean(axis=(0, 1))
    size = float(np.ptp(triangles, axis=(0, 1)).max())
    solid = (triangles - middle) / size
    if np.linalg.det(solid).sum() < 0:
        solid = solid[:, ::-1]
    parts = [_part(solid, np.empty((0, 4)), np.empty((0, 3)))]
    final: list[_Part] = []
    while parts and len(parts) + len(final) < most:
        if sum(part.slack for part in parts) < _TOLERATED_SLACK * sum(
            p.volume for p in parts + final
        ):
            break
        parts.sort(key=lambda part: part.slack)
        whole = parts.pop()
        if choices := [
            halves for plane in _cuts(whole) if (halves := _halves(whole, plane, solid))
        ]:
            parts += min(choices, key=lambda halves: sum(map(_waste, halves)))
        else:
            final.append(whole)
    return [part.hull * size + middle for part in parts + final]


def thickened(points: Points) -> Points:
    """Gives a flat set of points some depth, so that it has a volume to break."""
    about_middle = points - points.mean(axis=0)
    length = np.ptp(points, axis=0).max()
    for axis in np.linalg.eigh(about_middle.T @ about_middle)[1].T:
        if np.ptp(about_middle @ axis) < 1e-3 * length:
            step = axis * _THINNEST * length / 2
            points = np.vstack([points - step, points + step])
    return points


def _waste(part: _Part) -> float:
    """Scores a part, so that cuts can be compared. Lower is better.

    Slack counts because halving a ring saves no volume yet. Area counts so that parts do not become
    slabs.
    """
    return part.volume + 0.3 * part.slack + 0.05 * part.area


def _facing(triangles: Points) -> tuple[Points, Points]:
    """Returns the triangles' unit normals and areas."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    return normals / np.maximum(lengths, 1e-30)[:, None], lengths / 2


def _part(triangles: Points, planes: Points, inner_corners: Points) -> _Part:
    points = np.vstack([triangles.reshape(-1, 3), inner_corners])
    solid = thickened(points)
    hull = ConvexHull(solid, qhull_options="Q12")
    stride = len(triangles) // _SAMPLED_TRIANGLES + 1
    sample = triangles[::stride]
    normals, areas = _facing(sample)
    # How far it is from each triangle, straight out, to the hull.
    towards = normals @ hull.equations[:, :3].T
    gaps = -(sample.mean(axis=1) @ hull.equations[:, :3].T + hull.equations[:, 3])
    reach = np.where(towards > 1e-3, gaps / np.maximum(towards, 1e-3), 2.0).min(axis=1)
    slack = stride * areas * reach * (solid is points)
    hollowest = sample[np.argsort(-slack, kind="stable")[:2]]
    return _Part(
        triangles,
        planes,
        inner_corners,
        solid[hull.vertices],
        hull.volume,
        hull.area,
        slack.sum(),
        hollowest,
    )


def _cuts(part: _Part) -> Iterator[Points]:
    """Yields planes to try: through the middle on each axis, and along the hollowest triangles."""
    middle = (part.hull.min(axis=0) + part.hull.max(axis=0)) / 2
    for axis in np.argsort(-np.ptp(part.hull, axis=0), kind="stable"):
        yield np.append(np.eye(3)[axis], middle[axis])
    for triangle, normal in zip(part.hollowest, _facing(part.hollowest)[0], strict=True):
        yield np.append(normal, normal @ triangle[0])


def _halves(whole: _Part, plane: Points, solid: Points) -> list[_Part]:
    heights = whole.hull @ plane[:3] - plane[3]
    if min(heights.max(), -heights.min()) < 5e-3:
        return []
    corners = _corners(whole.planes, plane)
    corners = corners[[_is_inside(corner, solid) for corner in corners]]
    flat = whole.triangles.reshape(-1, 3)
    halves = []
    for side in (plane, -plane):
        normal, offset = side[:3], side[3]
        points, faces, _ = slice_faces_plane(
            flat, np.arange(len(flat)).reshape(-1, 3), normal, normal * offset
        )
        if not len(faces) or np.ptp(points, axis=0).max() < 1e-4:
            return []
        inherited = whole.inner_corners[whole.inner_corners @ normal >= offset]
        planes = np.vstack([whole.planes, side])
        halves.append(_part(points[faces], planes, np.vstack([inherited, corners])))
    return halves


def _corners(planes: Points, new: Points) -> Points:
    """Returns the points where a new cut meets the edges between the earlier ones."""
    triples = np.array([(a, b, new) for a, b in combinations(planes, 2)]).reshape(-1, 3, 4)
    triples = triples[np.abs(np.linalg.det(triples[..., :3])) > 1e-6]
    points: Points = np.linalg.solve(triples[..., :3], triples[..., 3:])[..., 0]
    within = (points @ planes[:, :3].T - planes[:, 3] > -1e-9).all(axis=1)
    return points[within & (np.abs(points) <= 1).all(axis=1)]


def _is_inside(point: Points, triangles: Points) -> bool:
    """Tests a point by its winding number, which a hole in the surface only lessens."""
    rays = triangles - point
    rays /= np.maximum(np.linalg.norm(rays, axis=2, keepdims=True), 1e-30)
    a, b, c = rays.transpose(1, 0, 2)
    spans = np.einsum("ij,ij->i", a, np.cross(b, c))
    cosines = np.einsum("ijk,ijk->i", rays, np.roll(rays, 1, axis=1))
    return bool(np.arctan2(spans, 1 + cosines).sum() > np.pi)
