"""Meshes for Line, PolyLine and Grid entities, in metres about the entity's origin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.mesh import Mesh, make_mesh
from worldbridge.scene_sync.components.visuals import InlineMesh
from worldbridge.scene_sync.overte.properties import Properties

_MOST_GRID_LINES = 500
_MINOR_ALPHA = 90
_USUAL_WIDTH = 0.1


def line_of(values: Properties) -> InlineMesh | None:
    points = values["linePoints"]
    if len(points) < 2:
        return None
    ends = np.arange(len(points)).repeat(2)[1:-1]
    return _inline(make_mesh(points, ends, primitive="lines"))


def ribbon_of(values: Properties) -> InlineMesh | None:
    """A strip that faces each point's normal. Where a list runs short, its last value goes on."""
    points = np.array(values["linePoints"])
    if (count := len(points)) < 2:
        return None
    widths = _padded(values["strokeWidths"] or [_USUAL_WIDTH], count)
    normals = _padded(values["normals"] or [(0.0, 0.0, 1.0)], count)
    colours = np.tile(np.divide((*values["color"], 255), 255), (count, 1))
    if given := values["strokeColors"][:count]:
        colours[: len(given), :3] = given
    across = np.cross(np.gradient(points, axis=0), normals)
    across *= (widths / 2 / np.maximum(np.linalg.norm(across, axis=1), 1e-9))[:, None]
    along = np.linspace(0, 1, count).repeat(2)
    mesh = make_mesh(
        np.stack([points - across, points + across], axis=1).reshape(-1, 3),
        np.arange(0, 2 * count - 2, 2)[:, None] + (0, 1, 2, 2, 1, 3),
        normals=normals.repeat(2, axis=0),
        uvs=np.column_stack([along, np.tile((0, 1), count)]),
        colours=(colours.clip(0, 1) * 255).round().repeat(2, axis=0),
    )
    return _inline(mesh)


def grid_of(values: Properties, size: Vec3) -> InlineMesh:
    """Lines in XY, through the middle. A very fine grid is thinned."""
    points, alphas = [], []
    major = max(values["majorGridEvery"], 1)
    for axis in (0, 1):
        step = max(values["minorGridEvery"], size[axis] / _MOST_GRID_LINES)
        most = int(size[axis] / 2 / step)
        for place in (number * step for number in range(-most, most + 1)):
            is_major = abs(place / major - round(place / major)) < 1e-4
            for end in (-size[1 - axis] / 2, size[1 - axis] / 2):
                points.append((place, end, 0) if axis == 0 else (end, place, 0))
                alphas.append((255, 255, 255, 255 if is_major else _MINOR_ALPHA))
    return _inline(make_mesh(points, np.arange(len(points)), colours=alphas, primitive="lines"))


def _padded(given: Any, count: int) -> NDArray[np.float64]:
    return np.array(given, np.float64)[np.minimum(np.arange(count), len(given) - 1)]


def _inline(mesh: Mesh) -> InlineMesh:
    return InlineMesh(mesh.vertices.tobytes(), mesh.indices.tobytes(), mesh.primitive)
