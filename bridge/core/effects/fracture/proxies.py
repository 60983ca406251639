"""Convex proxy cells for what the scene draws, in its model's space."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from worldbridge.cache.processing.connectivity import WELD_GRID, weld
from worldbridge.core.effects.fracture.polygons import Floats, Polygons, polygons_of, select
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

_BOX_FACES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
_PANE_THICKNESS = 0.01
"""The thickness, in metres, that a flat thing is given so that a window can break."""


def box_cell(low: ArrayLike, high: ArrayLike) -> Polygons:
    return polygons_of(list(product(*np.array([low, high]).T)), _BOX_FACES)


def box_around(bounds: ArrayLike, scale: Floats) -> Polygons:
    """Returns a box cell, thickened if it is flat. `scale` is the metres per unit on each axis."""
    low, high = np.asarray(bounds, np.float64)
    padding = np.where((high - low) * scale < 1e-4, _PANE_THICKNESS / 2 / scale, 0)
    return box_cell(low - padding, high + padding)


def cells_of_shape(shape: Shape, scale: Floats) -> tuple[Polygons, ...]:
    if shape.kind in ("plane", "quad"):
        return (box_around(primitives.mesh_of(shape).bounds, scale),)
    if shape.kind == "disc":
        cylinder = _own_hull(Shape("cylinder"))
        flattened = cylinder.vertices * (1, _PANE_THICKNESS / scale[1], 1)
        return (cylinder._replace(vertices=flattened),)
    return _torus(shape) if shape.kind == "torus" else (_own_hull(shape),)


@lru_cache(maxsize=64)
def _own_hull(shape: Shape) -> Polygons:
    mesh = primitives.mesh_of(shape)
    points = mesh.positions.astype(np.float64)
    faces = weld(points, WELD_GRID)[mesh.faces]
    proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Polygons(*select(*polygons_of(points, faces), np.flatnonzero(proper).astype(np.int32)))


@lru_cache(maxsize=16)
def _torus(shape: Shape) -> tuple[Polygons, ...]:
    """Returns a slanted prism between each two rings of the mesh. Together they fill it exactly."""
    mesh = primitives.mesh_of(shape)
    drawn = mesh.vertices[: mesh.faces.max() + 1]
    profile = drawn["position"][drawn["uv"][:, 0] == 0][:-1].astype(np.float64)
    sides, segments = len(profile), len(np.unique(drawn["uv"][:, 0])) - 1
    angles = np.linspace(0, 2 * np.pi, segments + 1)[:, None]
    radii = np.maximum(-profile[:, 0], 1e-3)
    rings = np.stack(
        np.broadcast_arrays(-radii * np.cos(angles), profile[:, 1], radii * np.sin(angles)), -1
    )
    here = np.arange(sides)
    after = np.roll(here, -1)
    walls = np.column_stack([here, after, after + sides, here + sides]).ravel()
    corners = np.concatenate([walls, here[::-1], here + sides]).astype(np.int32)
    starts = np.array([*range(0, 4 * sides + 1, 4), 5 * sides, 6 * sides], np.int32)
    tags = np.zeros(sides + 2, np.int32)
    return tuple(
        Polygons(rings[i : i + 2].reshape(-1, 3), corners, starts, tags) for i in range(segments)
    )
