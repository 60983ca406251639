"""Lays out text as a model: a quad for each glyph, over an atlas of distance fields."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.fonts import EM, Font, font_for
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import Model, model_of
from worldbridge.cache.types.reference import TextLayout
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture, mip_chain

_EM_IN_LINES = 0.8
LINES_PER_TEXEL = _EM_IN_LINES / EM
_BASELINE = 0.77
_MOST_CHARACTERS = 8000
# A line may break after a space or a hyphen, and around any Chinese, Japanese or Korean sign.
_WIDE = "\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef"
_PIECE = re.compile(f"[{_WIDE}][、。，」）]* *|[^ \\-{_WIDE}]+-? *|- *| +")
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")
_RIGHT_TO_LEFT = ("R", "AL")


class PlacedGlyph(NamedTuple):
    """A glyph, and where its pen is, in lines."""

    font: Font
    glyph: int
    x: float
    y: float


def model_of_text(layout: TextLayout) -> Model:
    placed, _ = lay_out(layout)
    return _model([glyph for glyph in placed if glyph.font.field(glyph.glyph).distances.size])


def lay_out(layout: TextLayout) -> tuple[list[PlacedGlyph], int]:
    """Wraps, shapes and aligns the text. Returns its glyphs, and how many lines they fill."""
    text = _UNPRINTABLE.sub(" ", layout.text[:_MOST_CHARACTERS].replace("\r", ""))
    lines = [line for paragraph in text.split("\n") for line in wrapped(paragraph, layout.width)]
    del lines[max(int(layout.height + 0.25), 1) :]
    placed = []
    for number, line in enumerate(lines):
        glyphs, width = _shaped(line.rstrip())
        indent = (layout.width - width) * {"left": 0, "centre": 0.5, "right": 1}[layout.align]
        drop = number + _BASELINE
        placed += [PlacedGlyph(font, glyph, x + indent, y - drop) for font, glyph, x, y in glyphs]
    return placed, len(lines)


def width_of(line: str) -> float:
    """In line heights."""
    return _shaped(line)[1]


def wrapped(
    paragraph: str, width: float, measure: Callable[[str], float] = width_of
) -> Iterator[str]:
    if measure(paragraph.rstrip()) <= width:
        yield paragraph
        return
    line = ""
    for piece in _PIECE.findall(paragraph):
        for part in piece if measure(piece.rstrip()) > width else [piece]:
            if line and measure((line + part).rstrip()) > width:
                yield line
                line = ""
            line += part
    yield line


def _shaped(line: str) -> tuple[list[PlacedGlyph], float]:
    """Returns a line's glyphs and its width, in line heights."""
    placed, pen = [], 0.0
    for font, backwards, run in _runs(line):
        for glyph, x, y, advance in font.shape(run, backwards=backwards):
            placed.append(PlacedGlyph(font, glyph, pen + x * _EM_IN_LINES, y * _EM_IN_LINES))
            pen += advance * _EM_IN_LINES
    return placed, pen


def _runs(line: str) -> Iterator[tuple[Font, bool, str]]:
    """Yields runs of one font and direction from left to right, each in its reading order."""
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in line):
        from bidi import get_display

        line = get_display(line)
    styles = [(font_for(c), unicodedata.bidirectional(c) in _RIGHT_TO_LEFT) for c in line]
    for index, character in enumerate(line):
        if unicodedata.category(character) in ("Mn", "Me", "Cf"):
            # A mark belongs to the letter before it, which reordering may have put after it.
            rest = range(index, len(line))
            after = next((i for i in rest if not unicodedata.combining(line[i])), index)
            styles[index] = styles[after if styles[after][1] else max(index - 1, 0)]
    for (font, backwards), pairs in groupby(zip(styles, line, strict=True), key=lambda p: p[0]):
        run = "".join(character for _, character in pairs)
        yield font, backwards, run[::-1] if backwards else run


def _model(placed: list[PlacedGlyph]) -> Model:
    if not placed:
        return model_of()
    fields = {
        (glyph.font, glyph.glyph): glyph.font.field(glyph.glyph).distances for glyph in placed
    }
    atlas, corners = _packed(fields)
    points, uvs = [], []
    square = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
    for font, glyph, x, y in placed:
        if (font, glyph) in corners:
            field = font.field(glyph)
            texels = square * field.distances.shape[::-1]
            offsets = (texels * (1, -1) + (field.left, field.top)) * LINES_PER_TEXEL
            points.append(np.column_stack([offsets + np.array((x, y)), np.zeros(4)]))
            uvs.append((texels + corners[font, glyph]) / len(atlas))
    indices = np.arange(len(points))[:, None] * 4 + (0, 1, 2, 0, 2, 3)
    mesh = make_mesh(np.concatenate(points), indices, uvs=np.concatenate(uvs))
    mips = mip_chain(np.repeat(atlas[..., None], 4, axis=2), srgb=False)
    material = Material(colour_map=TextureUse(0), alpha_mode="blend", unlit=True, glyphs=True)
    return model_of((mesh, material), textures=(Texture(len(atlas), "rgba8", mips, srgb=False),))


def _packed(
    fields: dict[tuple[Font, int], NDArray[np.uint8]],
) -> tuple[NDArray[np.uint8], dict[tuple[Font, int], tuple[int, int]]]:
    """Packs the glyphs in rows into the smallest atlas that fits. Returns it and their places."""
    tallest_first = sorted(fields.items(), key=lambda item: -len(item[1]))
    for side in SIZE_CLASSES:
        atlas, corners = np.zeros((side, side), np.uint8), {}
        x = y = row_height = 0
        for key, distances in tallest_first:
            height, width = distances.shape
            if x + width > side:
                x, y, row_height = 0, y + row_height, 0
            if y + height > side or width > side:
                break
            atlas[y : y + height, x : x + width] = distances
            corners[key] = x, y
            x, row_height = x + width, max(row_height, height)
        else:
            break
    return atlas, corners
