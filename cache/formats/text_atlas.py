"""Turns texts into quads over shared atlases of their glyphs' distance fields.

An atlas for each text would be a hundred times the size of its quads. So texts that are asked for
together share one, and so do later ones for as long as it has their glyphs.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.fonts import Font
from worldbridge.cache.formats.text import LINES_PER_TEXEL, PlacedGlyph, lay_out
from worldbridge.cache.types.lettering import MOST_GLYPHS, Quads
from worldbridge.cache.types.mesh import VERTEX, make_mesh
from worldbridge.cache.types.reference import TextLayout
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture, mip_chain

Glyph = tuple[Font, int]
_SHARED_GLYPHS = 256
"""An atlas holds no more than this, unless one text alone needs more."""
_GRID = 4
"""Fields start at multiples of this, so their finer mips are the same in every atlas."""
_SQUARE = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])


class Atlas:
    def __init__(self, glyphs: Iterable[Glyph]) -> None:
        self.rows = {glyph: row for row, glyph in enumerate(glyphs)}
        fields = [font.field(glyph) for font, glyph in self.rows]
        pixels, corners = _packed([field.distances for field in fields])
        mips = tuple(mip.repeat(4) for mip in mip_chain(pixels[..., None], srgb=False))
        self.texture = Texture(len(pixels), "rgba8", mips, srgb=False)
        sizes = np.array([field.distances.shape[::-1] for field in fields]).reshape(-1, 1, 2)
        bearings = np.array([(field.left, field.top) for field in fields]).reshape(-1, 1, 2)
        self._offsets = (_SQUARE * sizes * (1, -1) + bearings) * LINES_PER_TEXEL
        self._uvs = (_SQUARE * sizes + corners[:, None]) / len(pixels)
        self._drawn = sizes.all(axis=(1, 2)) & (corners[:, 0] >= 0)

    def quads_of(self, texts: list[list[PlacedGlyph]]) -> list[Quads]:
        placed = [glyph for text in texts for glyph in text]
        rows = np.array([self.rows[glyph[:2]] for glyph in placed], int)
        drawn, pens = self._drawn[rows], np.zeros((len(placed), 1, 2))
        pens[:, 0, 0], pens[:, 0, 1] = [g[2] for g in placed], [g[3] for g in placed]
        points = np.zeros((drawn.sum(), 4, 3), np.float32)
        points[..., :2] = self._offsets[rows[drawn]] + pens[drawn]
        packed = make_mesh(points, (), uvs=self._uvs[rows[drawn]].reshape(-1, 2)).vertices.tobytes()
        ends = np.concatenate([[0], drawn.cumsum()])[np.cumsum([0, *map(len, texts)])].tolist()
        (lefts, bottoms), (rights, tops) = points[:, 0, :2].T.tolist(), points[:, 2, :2].T.tolist()
        size = 4 * VERTEX.itemsize
        return [
            Quads(
                packed[a * size : b * size],
                (min(lefts[a:b]), min(bottoms[a:b]), max(rights[a:b]), max(tops[a:b]))
                if a < b
                else (0, 0, 0, 0),
            )
            for a, b in pairwise(ends)
        ]


class Typesetter:
    def __init__(self) -> None:
        self._atlas = Atlas(())

    def typeset(self, layouts: Iterable[TextLayout]) -> Iterator[tuple[Texture, Quads]]:
        """Yields each text's atlas and quads, in order."""
        for texts, glyphs in _grouped(lay_out(layout)[0][:MOST_GLYPHS] for layout in layouts):
            known = self._atlas.rows
            if new := len(glyphs.keys() - known.keys()):
                # Like texts tend to follow, so an atlas that was nearly enough is added to.
                grows = new <= len(glyphs) / 2 and len(known) + new <= _SHARED_GLYPHS
                self._atlas = Atlas({**known, **glyphs} if grows else glyphs)
            for quads in self._atlas.quads_of(texts):
                yield self._atlas.texture, quads


def _grouped(
    texts: Iterable[list[PlacedGlyph]],
) -> Iterator[tuple[list[list[PlacedGlyph]], dict[Glyph, None]]]:
    """Yields runs of texts that can share an atlas, each with its glyphs."""
    group: list[list[PlacedGlyph]] = []
    glyphs: dict[Glyph, None] = {}
    for text in texts:
        own = dict.fromkeys([glyph[:2] for glyph in text])
        if group and len(glyphs) + len(own.keys() - glyphs.keys()) > _SHARED_GLYPHS:
            yield group, glyphs
            group, glyphs = [], {}
        group.append(text)
        glyphs |= own
    yield group, glyphs


def _packed(fields: list[NDArray[np.uint8]]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Packs fields in rows into the smallest square that fits. Returns it, and where each starts.

    Those that do not fit even the largest start at -1.
    """
    tallest_first = sorted(range(len(fields)), key=lambda index: -len(fields[index]))
    for side in SIZE_CLASSES:
        pixels, corners = np.zeros((side, side), np.uint8), np.full((len(fields), 2), -1)
        x = y = row_height = 0
        for index in tallest_first:
            height, width = fields[index].shape
            if x + width > side:
                x, y, row_height = 0, y + row_height, 0
            if y + height > side or width > side:
                break
            pixels[y : y + height, x : x + width], corners[index] = fields[index], (x, y)
            x, row_height = x + width + -width % _GRID, max(row_height, height + -height % _GRID)
        else:
            break
    return pixels, corners
