"""Turns fragments into models that the scene can draw, and hulls that physics can move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.kernels import kernel
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.processing.connectivity import WELD_GRID, weld
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import VERTEX, Level, Mesh
from worldbridge.cache.types.model import Model, model_of
from worldbridge.cache.types.texture import Texture
from worldbridge.core.effects.fracture.bonds import DOP_AXES
from worldbridge.core.effects.fracture.fragment import NORMAL, POSITION, Fragment
from worldbridge.core.effects.fracture.polygons import Floats, Polygons, joined
from worldbridge.core.effects.fracture.surface import CAP, caps_of, packed, relax, subdivided

_MOST_FACES_TO_SOFTEN = 2000
"""A finer skin would gain thousands of triangles, for a rounding too small to see."""


class PieceStyle(NamedTuple):
    """How a subject's pieces look."""

    materials: tuple[Material, ...]
    inside: Material
    textures: tuple[Texture, ...] = ()
    relief: float = 0.0
    soften: float = 0.0


class Piece(NamedTuple):
    """One or more fragments that move as one."""

    model: Model
    hull: NDArray[np.float32]
    """The hull's points. Like the model, they are relative to the centre."""
    centre: Vec3
    volume: float


def piece_of(fragments: Sequence[Fragment], style: PieceStyle) -> Piece:
    volume, centre = sum(fragment.volume for fragment in fragments), ZERO
    for fragment in fragments:
        centre = maths.add(centre, fragment.centre, fragment.volume / volume)
    skin = joined([fragment.skin for fragment in fragments])
    caps = joined([Polygons(*caps_of(*one.cell, style.relief)) for one in fragments])
    materials = sorted(set(skin.tags.tolist())) if len(style.materials) > 1 else [0]
    if style.soften and len(skin.tags) <= _MOST_FACES_TO_SOFTEN:
        skin = caps = _softened(joined([skin, caps]), style.soften)
    meshes = [(_mesh(skin, number, centre), style.materials[number]) for number in materials]
    meshes.append((_mesh(caps, CAP, centre), style.inside))
    model = model_of(*(pair for pair in meshes if len(pair[0].indices)), textures=style.textures)
    corners = np.concatenate([fragment.cell.vertices for fragment in fragments])
    return Piece(model, _outermost(corners, DOP_AXES, centre), centre, volume)


def cost_of_piece(fragments: Sequence[Fragment], style: PieceStyle) -> float:
    each, per_face = (80, 0.7) if style.soften else (25, 0.12)
    return 70 + each * len(fragments) + per_face * sum(fragment.size for fragment in fragments)


def _softened(surface: Polygons, amount: float) -> Polygons:
    finer = Polygons(*subdivided(*surface))
    welded = weld(finer.vertices[:, POSITION:NORMAL].copy(), WELD_GRID)
    relax(finer.vertices, finer.corners, welded, amount)
    return finer


def _mesh(surface: Polygons, tag: int, origin: Vec3) -> Mesh:
    words, indices, bounds = packed(*surface, tag, origin)
    return Mesh(words.view(VERTEX), indices, (Level(0, len(indices), 0.0),), bounds)


@kernel
def _outermost(points: Floats, directions: Floats, origin: Vec3) -> NDArray[np.float32]:
    """Returns the points that reach farthest, either way, along each direction."""
    taken = np.zeros(len(points), np.bool_)
    hull, count = np.empty((2 * len(directions), 3), np.float32), 0
    for row in range(len(directions)):
        x, y, z = directions[row, 0], directions[row, 1], directions[row, 2]
        low, high, least, greatest = np.inf, -np.inf, 0, 0
        for i in range(len(points)):
            height = points[i, 0] * x + points[i, 1] * y + points[i, 2] * z
            if height < low:
                low, least = height, i
            if height > high:
                high, greatest = height, i
        for i in (least, greatest):
            if not taken[i]:
                for k in range(3):
                    hull[count, k] = points[i, k] - origin[k]
                taken[i], count = True, count + 1
    return hull[:count]
