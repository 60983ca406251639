"""Lays out text: wraps it, shapes it in the fonts that have its characters, and aligns it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby

from worldbridge.cache.formats.fonts import EM, Font, font_for
from worldbridge.cache.types.reference import TextLayout

_EM_IN_LINES = 0.8
LINES_PER_TEXEL = _EM_IN_LINES / EM
_BASELINE = 0.77
_MOST_CHARACTERS = 8000
_MOST_KERNING = 0.06
"""The part of a line's width by which it may differ from the sum of its words'."""
# A line may break after a space or a hyphen, and around any Chinese, Japanese or Korean sign.
_WIDE = "\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef"
_PIECE = re.compile(f"[{_WIDE}][、。，」）]* *|[^ \\-{_WIDE}]+-? *|- *| +")
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")
_RIGHT_TO_LEFT = ("R", "AL")
_MARKS = ("Mn", "Me", "Cf")
_INDENTS = {"left": 0, "centre": 0.5, "right": 1}

PlacedGlyph = tuple[Font, int, float, float]
"""A font, a glyph in it, and the x and y of its pen, in lines."""


def lay_out(layout: TextLayout) -> tuple[list[PlacedGlyph], int]:
    """Wraps, shapes and aligns the text. Returns its glyphs, and how many lines they fill."""
    text = _UNPRINTABLE.sub(" ", layout.text[:_MOST_CHARACTERS].replace("\r", ""))
    lines = [line for paragraph in text.split("\n") for line in wrapped(paragraph, layout.width)]
    del lines[max(int(layout.height + 0.25), 1) :]
    placed: list[PlacedGlyph] = []
    for number, line in enumerate(lines):
        glyphs, width = _shaped(line.rstrip())
        indent = (layout.width - width) * _INDENTS[layout.align]
        drop = number + _BASELINE
        placed += [(font, glyph, x + indent, y - drop) for font, glyph, x, y in glyphs]
    return placed, len(lines)


@lru_cache(maxsize=16384)
def width_of(line: str) -> float:
    """In line heights."""
    runs = _runs(line)
    return _EM_IN_LINES * sum(font.width(run, backwards=backwards) for font, backwards, run in runs)


def wrapped(
    paragraph: str, width: float, measure: Callable[[str], float] = width_of
) -> Iterator[str]:
    if measure(paragraph.rstrip()) <= width:
        yield paragraph
        return
    line, estimate = "", 0.0
    for piece in _PIECE.findall(paragraph):
        word = piece.rstrip()
        estimate += (own := measure(word))
        if own > width:
            for character in piece:
                if line and measure((line + character).rstrip()) > width:
                    yield line
                    line = ""
                line += character
            estimate = measure(line)
            continue
        # Words recur and lines do not, so a line is shaped only where kerning could decide.
        doubtful = not word or abs(estimate - width) < _MOST_KERNING * (width + 2)
        if line and (measure((line + word).rstrip()) if doubtful else estimate) > width:
            yield line
            line, estimate = "", own
        line, estimate = line + piece, estimate + measure(piece[len(word) :])
    yield line


def _shaped(line: str) -> tuple[list[PlacedGlyph], float]:
    """Returns a line's glyphs and its width, in line heights."""
    placed, pen = [], 0.0
    for font, backwards, run in _runs(line):
        for glyph, x, y, advance in font.shape(run, backwards=backwards):
            placed.append((font, glyph, pen + x * _EM_IN_LINES, y * _EM_IN_LINES))
            pen += advance * _EM_IN_LINES
    return placed, pen


def _runs(line: str) -> Iterator[tuple[Font, bool, str]]:
    """Yields runs of one font and direction from left to right, each in its reading order."""
    if len(fonts := set(map(_font_if_plain, line))) == 1 and (only := fonts.pop()):
        yield only, False, line
        return
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in line):
        from bidi import get_display

        line = get_display(line)
    styles = [(font_for(c), unicodedata.bidirectional(c) in _RIGHT_TO_LEFT) for c in line]
    for index, character in enumerate(line):
        if unicodedata.category(character) in _MARKS:
            # A mark belongs to the letter before it, which reordering may have put after it.
            rest = range(index, len(line))
            after = next((i for i in rest if not unicodedata.combining(line[i])), index)
            styles[index] = styles[after if styles[after][1] else max(index - 1, 0)]
    for (font, backwards), pairs in groupby(zip(styles, line, strict=True), key=lambda p: p[0]):
        run = "".join(character for _, character in pairs)
        yield font, backwards, run[::-1] if backwards else run


@cache
def _font_if_plain(character: str) -> Font | None:
    """Returns its font, unless it is a mark or runs from right to left."""
    backwards = unicodedata.bidirectional(character) in _RIGHT_TO_LEFT
    return None if backwards or unicodedata.category(character) in _MARKS else font_for(character)
