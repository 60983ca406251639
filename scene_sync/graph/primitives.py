"""The built-in shapes, as meshes of nominal size 1 × 1 × 1."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.cache.types.mesh import Level, Mesh, make_mesh
from worldbridge.scene_sync.components.visuals import Shape

_SEGMENTS = (48, 24, 12, 6)
"""The number of segments around a round shape, at each level of detail."""
_GOLDEN = (1 + 5**0.5) / 2
_OUTLINE_TONES = (8, 12, 24, 255), (130, 150, 180, 255)
_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


@lru_cache(maxsize=1024)
def mesh_of(shape: Shape) -> Mesh:
    if shape.kind in ("plane", "quad"):
        x, y = _SQUARE.T
        points = np.stack([x, y * 0, -y] if shape.kind == "plane" else [x, y, y * 0], axis=1)
        normal = (0, 1, 0) if shape.kind == "plane" else (0, 0, 1)
        uvs = _SQUARE * (1, -1) + 0.5
        return make_mesh(points, [0, 1, 2, 0, 2, 3], normals=[normal] * 4, uvs=uvs)
    if (corners := _corners(shape)) is not None:
        return _polyhedron(corners)
    levels = [_lathed(_profiles(shape, segments), segments) for segments in _SEGMENTS]
    vertex_starts = np.cumsum([0, *(len(mesh.vertices) for mesh in levels)])
    index_starts = np.cumsum([0, *(len(mesh.indices) for mesh in levels)])
    # Each level's error is doubled, since corners are easy to see on what should be round.
    errors = [0.0, *(1 - math.cos(math.pi / segments) for segments in _SEGMENTS[1:])]
    return replace(
        levels[0],
        vertices=np.concatenate([mesh.vertices for mesh in levels]),
        indices=np.concatenate([m.indices + int(vertex_starts[i]) for i, m in enumerate(levels)]),
        levels=tuple(
            Level(int(index_starts[i]), len(m.indices), errors[i]) for i, m in enumerate(levels)
        ),
    )


@lru_cache(maxsize=1)
def outline() -> Mesh:
    """Returns the unit cube's edges. Each runs from dark to light, to show against anything."""
    edges = [(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1]
    tones = [_OUTLINE_TONES[corner.bit_count() % 2] for corner in range(8)]
    return make_mesh(_CUBE, edges, colours=tones, primitive="lines")


def _corners(shape: Shape) -> NDArray[Any] | None:
    """Returns the corners of a flat-sided shape, or None for a round one."""

    def cyclic(a: float, b: float) -> list[NDArray[Any]]:
        return [np.roll((s * a, t * b, 0), i) for s in (-1, 1) for t in (-1, 1) for i in range(3)]

    def inscribed(points: ArrayLike) -> Any:
        return points / np.linalg.norm(points, axis=1, keepdims=True) / 2

    match shape.kind:
        case "box":
            return _CUBE
        case "wedge":
            return np.array([corner for corner in _CUBE if min(corner[:2]) < 0])
        case "pyramid":
            return np.vstack([_CUBE[_CUBE[:, 1] < 0], (0, 0.5, 0)])
        case "prism":
            sides = min(max(shape.sides, 3), 16)
            angles = np.arange(sides) * math.tau / sides
            return np.array(
                [(np.cos(a) / 2, y, -np.sin(a) / 2) for a in angles for y in (-0.5, 0.5)]
            )
        case "tetrahedron":
            return np.array(inscribed(_CUBE[_CUBE.prod(axis=1) > 0]))
        case "octahedron":
            return np.vstack([np.eye(3), -np.eye(3)]) / 2
        case "icosahedron":
            return np.array(inscribed(np.array(cyclic(1, _GOLDEN))))
        case "dodecahedron":
            return np.array(inscribed(np.vstack([_CUBE * 2, cyclic(1 / _GOLDEN, _GOLDEN)])))
    return None


def _polyhedron(corners: NDArray[Any]) -> Mesh:
    """Returns the flat-shaded hull of a few corners. Each face shows the whole texture, upright."""
    a, b, c = corners[np.array(list(combinations(range(len(corners)), 3))).T]
    facing = np.cross(b - a, c - a)
    facing = np.vstack([facing, -facing]) / np.tile(np.linalg.norm(facing, axis=1), 2)[:, None]
    heights = facing @ corners.T - (facing * np.vstack([a, a])).sum(axis=1, keepdims=True)
    outer = heights.max(axis=1) < 1e-9
    faces = {
        tuple(np.flatnonzero(height > -1e-9)): normal
        for height, normal in zip(heights[outer], facing[outer], strict=True)
    }
    normals: list[NDArray[Any]] = []
    points, uvs, indices = [], [], []
    for members, normal in faces.items():
        right = np.cross((0, 1, 0) if abs(normal[1]) < 0.99 else (0, 0, -normal[1]), normal)
        ring = corners[list(members)]
        flat = (ring - ring.mean(axis=0)) @ np.array([right, np.cross(normal, right)]).T
        order = np.argsort(np.arctan2(flat[:, 1], flat[:, 0]))
        first = len(normals)
        indices += [(first, first + i, first + i + 1) for i in range(1, len(ring) - 1)]
        points.append(ring[order])
        normals += [normal] * len(ring)
        uvs.append((flat[order] - flat.min(axis=0)) / np.ptp(flat, axis=0) * (1, -1) + (0, 1))
    return make_mesh(np.vstack(points), indices, normals=normals, uvs=np.vstack(uvs))


def _profiles(shape: Shape, segments: int) -> list[NDArray[Any]]:
    """Returns a round shape's outline, as smooth strips from top to bottom.

    A row holds a radius, a height, and the normal's outward and upward parts.
    """
    top = np.array([(0, 0.5, 0, 1), (0.5, 0.5, 0, 1)])
    bottom = np.array([(0.5, -0.5, 0, -1), (0, -0.5, 0, -1)])
    ratio = min(max(shape.ratio, 1e-3), 1.0)

    def arc(start: float, end: float, steps: int, radii: Any, centre: Any) -> NDArray[Any]:
        angles = np.linspace(start, end, steps + 1) * math.pi
        directions = np.stack([np.sin(angles), np.cos(angles)], axis=1).round(12)
        return np.hstack([directions * radii + centre, directions / radii])

    match shape.kind:
        case "disc":
            return [top * (1, 0, 1, 1)]
        case "cylinder":
            return [top, np.array([(0.5, 0.5, 1, 0), (0.5, -0.5, 1, 0)]), bottom]
        case "cone":
            return [np.array([(t / 2, 0.5 - t, 2, 1) for t in (0, 0.1, 0.4, 1)]), bottom]
        case "capsule":
            radii, rise, steps = (0.5, ratio / 2), 0.5 - ratio / 2, max(segments // 4, 2)
            halves = arc(0, 0.5, steps, radii, (0, rise)), arc(0.5, 1, steps, radii, (0, -rise))
            return [np.vstack(halves)]
        case "torus":
            return [arc(0, 2, max(segments // 2, 4), (ratio / 2, 0.5), (0.5 - ratio / 2, 0))]
    return [arc(0, 1, max(segments // 2, 4), (0.5, 0.5), (0, 0))]


def _lathed(profiles: list[NDArray[Any]], segments: int) -> Mesh:
    """Sweeps the profiles around the Y axis."""
    around = np.linspace(0, 1, segments + 1)
    x, z = -np.cos(around * math.tau).round(12), np.sin(around * math.tau).round(12)
    points, normals, uvs, faces = [], [], [], []
    first = 0
    for profile in profiles:
        radius, height, outward, upward = profile.T[..., None]
        points.append(
            np.stack(np.broadcast_arrays(radius * x, height, radius * z), -1).reshape(-1, 3)
        )
        normals.append(np.stack(np.broadcast_arrays(outward * x, upward, outward * z), -1))
        along = np.cumsum([0, *np.linalg.norm(np.diff(profile[:, :2], axis=0), axis=1)])
        wrapped = np.stack(np.meshgrid(around, along / along[-1]), -1).reshape(-1, 2)
        uvs.append(wrapped if np.ptp(height) else points[-1][:, ::2] + 0.5)
        grid = first + np.arange(len(points[-1])).reshape(len(profile), -1)
        a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
        faces.append(np.stack([a, b, c], -1)[profile[1:, 0] > 0].ravel())
        faces.append(np.stack([a, c, d], -1)[profile[:-1, 0] > 0].ravel())
        first += grid.size
    flat_normals = np.vstack([strip.reshape(-1, 3) for strip in normals])
    return make_mesh(
        np.vstack(points), np.concatenate(faces), normals=flat_normals, uvs=np.vstack(uvs)
    )
