"""The model of a `Text`: its background, its effect and its glyphs, drawn in that order."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import json, structs

from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.model import Model, model_of
from worldbridge.cache.types.reference import AssetRef, TextLayout
from worldbridge.scene_sync.components.visuals import Shape, Text, TextEffect
from worldbridge.scene_sync.graph import primitives

_FIELD_LINES = 0.32
"""The distance over which a glyph's field runs from 0 to 1."""
_LOWEST_EDGE = 0.1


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
    pieces: list[tuple[Mesh, Material]] = []
    boxes: list[tuple[Any, Any]] = []
    area = np.array([(-width / 2, -height / 2, 0), (width / 2, height / 2, 0)])
    has_glyphs = isinstance(glyphs, Model) and glyphs.meshes
    if isinstance(glyphs, Model) and has_glyphs:
        used = min(max(round(-float(glyphs.bounds[0, 1]) - 0.1), 1) * line, inner_height)
        drop = (inner_height - used) * {"top": 0, "centre": 0.5, "bottom": 1}[text.vertical_align]
        corner = np.array([left - width / 2, height / 2 - top - drop, 0])
        letters = structs.replace(glyphs.materials[0], double_sided=True, on_top=text.on_top)
        for material, slip in _layers(letters, text.effect):
            pieces.append((glyphs.meshes[0], material))
            boxes.append(((line, line, 1), corner + np.array((slip, -slip, 0.01)) * line))
        if text.shrink:
            area[:, 0] = corner[0] + glyphs.bounds[:, 0] * line + (-left, right)
            area[:, 1] = corner[1] - used - bottom, corner[1] + top
    if text.background[3] > 0 and (has_glyphs or not text.shrink):
        solid = text.background[3] >= 1 and not text.on_top
        background = Material(
            colour=text.background,
            alpha_mode="opaque" if solid else "blend",
            unlit=True,
            double_sided=True,
            on_top=text.on_top,
            tinted=False,
        )
        pieces.insert(0, (primitives.mesh_of(Shape("quad")), background))
        boxes.insert(0, ((*(area[1] - area[0])[:2], 1), area.mean(axis=0)))
    model = model_of(*pieces, textures=glyphs.textures if isinstance(glyphs, Model) else ())
    for part, (scale, shift) in zip(model.parts, boxes, strict=True):
        part["matrix"] = np.column_stack([np.diag(scale), shift])
        part["bounds"] = part["bounds"] * scale + shift
    return model


def _layers(letters: Material, effect: TextEffect | None) -> list[tuple[Material, float]]:
    """The materials to draw the glyphs with, each with its shift down and right, in lines.

    An effect is a layer of its own, so that one letter's never covers the next letter.
    """
    if effect is None:
        return [(letters, 0.0)]
    behind = structs.replace(letters, colour=effect.colour, tinted=False)
    if effect.kind == "shadow":
        return [(behind, effect.reach), (letters, 0.0)]
    edge = max(0.5 - effect.reach / _FIELD_LINES, _LOWEST_EDGE)
    outline = structs.replace(behind, alpha_cutoff=edge, hollow=effect.kind == "hollow")
    return [(outline, 0.0)] if outline.hollow else [(outline, 0.0), (letters, 0.0)]
