"""Text that has been laid out: a quad for each glyph, over an atlas that many texts share."""

import numpy as np
from msgspec import Struct

from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import VERTEX, Level, Mesh
from worldbridge.cache.types.model import Model, model_of
from worldbridge.cache.types.texture import Texture

MOST_GLYPHS = 1 << 14
_INDICES = (np.arange(MOST_GLYPHS)[:, None] * 4 + (0, 1, 2, 0, 2, 3)).astype(np.uint32).ravel()
_GLYPHS = Material(colour_map=TextureUse(0), alpha_mode="blend", unlit=True, glyphs=True)


class Quads(Struct, frozen=True, gc=False, array_like=True):
    vertices: bytes
    """Of `VERTEX`, four for each glyph."""
    bounds: tuple[float, float, float, float]
    """The least x and y, and the greatest."""


def model_of_quads(quads: Quads, atlas: Texture) -> Model:
    vertices, (left, bottom, right, top) = np.frombuffer(quads.vertices, VERTEX), quads.bounds
    if not len(vertices):
        return model_of()
    indices = _INDICES[: len(vertices) // 4 * 6]
    bounds = np.array([(left, bottom, 0), (right, top, 0)], np.float32)
    mesh = Mesh(vertices, indices, (Level(0, len(indices), 0.0),), bounds)
    return model_of((mesh, _GLYPHS), textures=(atlas,))
