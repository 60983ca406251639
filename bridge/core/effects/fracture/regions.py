"""The five region queries. Each gives every bond a severity from 0 to 1."""

import heapq
import math

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.fracture.bonds import Bonds
from worldbridge.core.effects.fracture.polygons import Floats


def falloff(distances: Floats, near: float, far: float) -> Floats:
    """Returns 1 up to `near`, falling linearly to 0 at `far`."""
    return np.clip(1 - (distances - near) / max(far - near, 1e-12), 0.0, 1.0)


def nearest_fragment(bonds: Bonds, point: Vec3) -> int:
    return int(np.linalg.norm(bonds.centres - point, axis=1).argmin())


def spread(bonds: Bonds, point: Vec3, near: float, far: float) -> Floats:
    """Falls off along paths through the subject, so that it does not jump gaps."""
    centres = bonds.centres.tolist()
    neighbours: list[list[int]] = [[] for _ in centres]
    for a, b in bonds.pairs.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    paths = np.full(len(centres), 1e30)
    queue = [(0.0, nearest_fragment(bonds, point))]
    while queue:
        path, here = heapq.heappop(queue)
        if path < min(paths[here], far + 1e-9):
            paths[here] = path
            for there in neighbours[here]:
                heapq.heappush(queue, (path + math.dist(centres[here], centres[there]), there))
    last_steps = np.linalg.norm(bonds.centres[bonds.pairs] - bonds.centroids[:, None], axis=2)
    return falloff((paths[bonds.pairs] + last_steps).min(axis=1), near, far)


def capsule(bonds: Bonds, start: Vec3, end: Vec3, near: float, far: float) -> Floats:
    """Falls off with the distance from a line segment, for a slash."""
    along, offsets = np.subtract(end, start), bonds.centroids - start
    shares = np.clip(offsets @ along / max(along @ along, 1e-30), 0, 1)
    return falloff(np.linalg.norm(offsets - np.outer(shares, along), axis=1), near, far)


def swept_triangle(bonds: Bonds, a: Vec3, b: Vec3, c: Vec3) -> Floats:
    """Gives 1 where a blade's triangle passes between the centres of two fragments."""
    normal = np.cross(np.subtract(b, a), np.subtract(c, a))
    first, second = bonds.centres[bonds.pairs.T]
    above, below = (first - a) @ normal, (second - a) @ normal
    through = (above * below <= 0) & (above != below)
    points = first + (second - first) * (above / np.where(through, above - below, 1))[:, None]
    for p, q in ((a, b), (b, c), (c, a)):
        through &= (points - p) @ np.cross(normal, np.subtract(q, p)) >= 0
    return np.where(through, 1.0, 0.0)


def radial(bonds: Bonds, point: Vec3, near: float, far: float) -> Floats:
    """Falls off with the distance from a point, for a blast."""
    return falloff(np.linalg.norm(bonds.centroids - point, axis=1), near, far)


def directional(bonds: Bonds, point: Vec3, pull: Vec3, near: float, far: float) -> Floats:
    """Like `radial`, but strongest on the faces that lie across a pull."""
    squareness: Floats = np.abs(bonds.normals @ maths.unit(pull))
    return radial(bonds, point, near, far) * squareness
