"""The model of a `Text`: its background, its effect and its glyphs, drawn in that order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import json, structs

from worldbridge.base.vectors import Vec3
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.model import PART, Model
from worldbridge.cache.types.reference import AssetRef, TextLayout
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.components.visuals import Shape, Text, TextEffect
from worldbridge.scene_sync.graph import primitives

_FIELD_LINES = 0.32
"""The distance over which a glyph's field runs from 0 to 1."""
_LOWEST_EDGE = 0.1
_DROPS = {"top": 0, "centre": 0.5, "bottom": 1}


class _Piece(NamedTuple):
    """A flat mesh, and its place on the panel."""

    mesh: Mesh
    material: Material
    scale: tuple[float, float]
    shift: Vec3


def text_panel(
    text: Text, width: float, height: float, lookup: Callable[[AssetRef], Asset | None]
) -> Model:
    """Builds a text panel: a background, and the glyphs once they have been laid out."""
    left, top, right, bottom = text.margins
    line = max(text.line_height, 1e-4)
    inner_width, inner_height = width - left - right, height - top - bottom
    layout = TextLayout(
        text.text, round(inner_width / line, 2), round(inner_height / line, 2), text.align
    )
    glyphs = lookup(AssetRef(json.encode(layout).decode(), "words")) if text.text.strip() else None
    pieces: list[_Piece] = []
    low, high = (-width / 2, -height / 2), (width / 2, height / 2)
    if isinstance(glyphs, Model) and glyphs.meshes:
        mesh = glyphs.meshes[0]
        (first, lowest, _), (last, _, _) = mesh.bounds.tolist()
        used = min(max(round(-lowest - 0.1), 1) * line, inner_height)
        drop = (inner_height - used) * _DROPS[text.vertical_align]
        x, y = left - width / 2, height / 2 - top - drop
        for material, slip in _layers(glyphs.materials[0], text.on_top, text.effect):
            shift = x + slip * line, y - slip * line, 0.01 * line
            pieces.append(_Piece(mesh, material, (line, line), shift))
        if text.shrink:
            low, high = (
                (x + first * line - left, y - used - bottom),
                (x + last * line + right, y + top),
            )
    if text.background[3] > 0 and (pieces or not text.shrink):
        size = high[0] - low[0], high[1] - low[1]
        middle = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, 0.0
        pieces.insert(0, _Piece(primitives.mesh_of(Shape("quad")), _background(text), size, middle))
    return _model(pieces, glyphs.textures if isinstance(glyphs, Model) else ())


def _model(pieces: list[_Piece], textures: tuple[Texture, ...]) -> Model:
    """A world may have thousands of texts, and NumPy is slow with so few numbers."""
    rows = []
    for number, (mesh, _, (wide, tall), (x, y, z)) in enumerate(pieces):
        matrix = (wide, 0, 0, x), (0, tall, 0, y), (0, 0, 1, z)
        bounds = [(a * wide + x, b * tall + y, z) for a, b, _ in mesh.bounds.tolist()]
        rows.append((matrix, bounds, number, number, -1, -1, -1))
    meshes, materials = tuple(p.mesh for p in pieces), tuple(p.material for p in pieces)
    return Model(meshes, materials, np.array(rows, PART), textures)


def _background(text: Text) -> Material:
    solid = text.background[3] >= 1 and not text.on_top
    return Material(
        colour=text.background,
        alpha_mode="opaque" if solid else "blend",
        unlit=True,
        double_sided=True,
        on_top=text.on_top,
        tinted=False,
    )


def _layers(
    glyphs: Material, on_top: bool, effect: TextEffect | None
) -> list[tuple[Material, float]]:
    """The materials to draw the glyphs with, each with its shift down and right, in lines.

    An effect is a layer of its own, so that one letter's never covers the next letter.
    """
    letters = structs.replace(glyphs, double_sided=True, on_top=on_top)
    if effect is None:
        return [(letters, 0.0)]
    behind = structs.replace(letters, colour=effect.colour, tinted=False)
    if effect.kind == "shadow":
        return [(behind, effect.reach), (letters, 0.0)]
    edge = max(0.5 - effect.reach / _FIELD_LINES, _LOWEST_EDGE)
    outline = structs.replace(behind, alpha_cutoff=edge, hollow=effect.kind == "hollow")
    return [(outline, 0.0)] if outline.hollow else [(outline, 0.0), (letters, 0.0)]
