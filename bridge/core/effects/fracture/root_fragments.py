"""Makes root fragments from a model and its proxy cells, in metres from the model's origin."""

from collections.abc import Sequence

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.cache.processing.connectivity import shells_of
from worldbridge.cache.types.mesh import Level, Mesh
from worldbridge.cache.types.model import Model
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.contacts import contacts
from worldbridge.core.effects.fracture.fragment import (
    ANCHOR,
    COLOUR,
    NORMAL,
    POSITION,
    UV2,
    Face,
    Fragment,
    fragment_of,
)
from worldbridge.core.effects.fracture.polygons import (
    Floats,
    Polygons,
    joined,
    nearest_cells,
    planes_of,
    polygons_of,
    select,
    split,
)
from worldbridge.core.effects.fracture.surface import unpacked

SKIN_TRIANGLES = 16_000
"""A larger model is broken at a coarser level of detail, where it has one."""
_ANCHOR_NUDGE = np.array([3.1e-5, 4.1e-5, 5.9e-5])
"""Keeps a sheet's anchor out of the plane of a symmetrical model's seam."""


def skin_of(model: Model, stretch: Floats) -> Work[Polygons]:
    """Returns the model's triangles in its rest pose, transformed by a 3 × 3 matrix."""
    share = min(SKIN_TRIANGLES / max(model.triangles, 1), 1.0)
    parts = []
    for part in model.parts:
        mesh = model.meshes[part["mesh"]]
        if len(mesh.faces):
            level = _level(mesh, share)
            parts.append(_part(mesh, level, stretch @ part["matrix"], int(part["material"])))
            yield 120 + 0.03 * level.length
    return joined(parts)


def _level(mesh: Mesh, share: float) -> Level:
    fitting = (level for level in mesh.levels if level.length <= share * mesh.levels[0].length)
    return next(fitting, mesh.levels[-1])


def _part(mesh: Mesh, level: Level, matrix: Floats, material: int) -> Polygons:
    faces = mesh.indices[level.first : level.first + level.length].reshape(-1, 3)
    source = mesh.vertices
    if len(mesh.levels) > 1:
        used = np.zeros(len(source), bool)
        used[faces] = True
        source, faces = source[used], (used.cumsum(dtype=np.uint32) - 1)[faces]
    # A copy, since Numba would compile afresh for the read-only array of a mapped file.
    words = np.ascontiguousarray(source).view(np.uint32).copy()
    x, y, z = matrix[:, :3].T.tolist()
    cofactors = np.array([maths.cross(y, z), maths.cross(z, x), maths.cross(x, y)])
    mirrored = maths.dot(x, maths.cross(y, z)) < 0
    rows = unpacked(words, matrix, -cofactors if mirrored else cofactors)
    rows[:, UV2:COLOUR] = source["uv2"]
    return polygons_of(rows, faces[:, ::-1] if mirrored else faces, material)


def anchor_sheets(skin: Polygons) -> None:
    """Anchors each cape or hair card at its middle, so that no cut divides it."""
    points = skin.vertices[:, POSITION:NORMAL].copy()
    shell, sheet = shells_of(points, skin.corners.reshape(-1, 3))
    if (loose := sheet[shell]).any():
        sums = np.column_stack([np.bincount(shell, axis) for axis in points.T])
        middles = sums[shell[loose]] / np.bincount(shell)[shell[loose], None]
        skin.vertices[loose, ANCHOR:POSITION] = middles + _ANCHOR_NUDGE


def stretched(cell: Polygons, stretch: Floats) -> Polygons:
    corners, starts, tags = cell.corners, cell.starts, cell.tags
    if np.linalg.det(stretch) < 0:
        corners, starts, tags = corners[::-1].copy(), starts[-1] - starts[::-1], tags[::-1].copy()
    return Polygons(cell.vertices @ stretch.T, corners, starts, tags)


def roots_of(cells: Sequence[Polygons], skin: Polygons) -> Work[list[Fragment]]:
    """Marks the faces at which the cells meet, and shares the skin out among them."""
    if len(cells) == 1:
        return [fragment_of(cells[0], skin)]
    together = joined(cells)
    firsts = np.cumsum([0, *(len(cell.tags) for cell in cells)]).astype(np.int32)
    owners = np.repeat(np.arange(len(cells), dtype=np.int32), np.diff(firsts))
    touching, seams, _ = contacts(together, owners)
    together.tags[touching] = Face.SEAM
    yield 300 + 0.5 * len(owners)

    # A long triangle may run through several cells, so the skin is first cut along the seams.
    unsigned = seams * np.sign(seams @ (1.0, 1.7, 2.9, 3.7))[:, None]
    _, distinct = np.unique(unsigned.round(3) + 0.0, axis=0, return_index=True)
    for seam in seams[distinct]:
        skin = joined(split(skin, seam[:3].copy(), float(seam[3])))
        yield 60 + 0.08 * len(skin.tags)

    planes, found = planes_of(*together[:3]), []
    for first in range(0, len(skin.tags), 256):
        starts = skin.starts[first : first + 257]
        found.append(nearest_cells(skin.vertices, skin.corners, starts, planes, firsts))
        yield 50 + len(owners) / len(cells) + 3 * len(cells)
    homes = np.concatenate([firsts[:0], *found])
    roots = []
    for number, cell in enumerate(cells):
        own = Polygons(*select(*skin, np.flatnonzero(homes == number).astype(np.int32)))
        tags = together.tags[firsts[number] : firsts[number + 1]]
        roots.append(fragment_of(cell._replace(tags=tags), own, number))
        yield 30 + 0.05 * roots[-1].size
    return roots


def long_axis(fragments: Sequence[Fragment]) -> tuple[Vec3, float]:
    """Returns the axis along which the fragments reach farthest, and half that reach."""
    points = np.concatenate([fragment.cell.vertices for fragment in fragments])
    spans = [float(np.ptp(axis)) for axis in points.T]
    longest = spans.index(max(spans))
    return (float(longest == 0), float(longest == 1), float(longest == 2)), spans[longest] / 2
