"""Lays out the interface's words at once, from one image that holds every glyph seen so far.

Shaping a line takes microseconds, so the frame does it. Finding a font and drawing a glyph take
milliseconds. They are done at the start for the common characters, and on a thread for any others,
which show as dots until then. The thread spends its time in FreeType and fontconfig, without the
GIL. Nothing here waits for a world, or for the asset process.
"""

import string
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.cache.formats.fonts import Font
from worldbridge.cache.formats.text import LINES_PER_TEXEL, lay_out, width_of, wrapped
from worldbridge.cache.types.reference import TextLayout
from worldbridge.scene_sync.graph.frame import AtlasImage
from worldbridge.ui.icons import Icon, field_of

_SIDE = 2048
_PLACEHOLDER = "·"
_COMMON = TextLayout(f"{string.printable} °•…–’“”×{_PLACEHOLDER} ff fi fl ffi ffl", 1000, 10)
_MOST_CACHED = 512
_PACED_CHARACTERS = 100
"""How much of other people's text a frame lays out."""
_character_width = cache(width_of)


class Label(NamedTuple):
    """Words that have been laid out."""

    quads: NDArray[np.float32]
    """For each glyph: its left, top, right and bottom in lines, and then in the image."""
    lines: int
    complete: bool
    """False while some of its glyphs are being drawn."""


class GlyphAtlas:
    def __init__(self) -> None:
        self._characters = _draw_glyphs([_COMMON])
        """Those whose font has been found."""
        self._thread = ThreadPoolExecutor(1, "glyphs")
        self._drawing: Future[set[str]] | None = None
        self._wanted: set[TextLayout] = set()
        self._wrapped: dict[tuple[str, float], list[str]] = {}
        self._allowance = 0
        self._clear()
        self.label(_COMMON)  # which puts them in the image

    def _clear(self) -> None:
        self.image = AtlasImage(np.zeros((_SIDE, _SIDE), np.uint8))
        self._quads: dict[tuple[Font, int], tuple[float, ...]] = {}
        self._icons: dict[Icon, NDArray[np.float32]] = {}
        self._labels: dict[TextLayout, Label] = {}
        """The least recently used comes first."""
        self._x = self._y = self._row_height = 0
        self._full = False

    def begin_frame(self) -> None:
        """Takes in the glyphs that the thread has drawn, and asks it for those still missing."""
        self._allowance = _PACED_CHARACTERS
        if self._full:
            self._clear()
        if self._drawing and self._drawing.done():
            self._characters |= self._drawing.result()
            self._wrapped.clear()
            self._labels = {words: one for words, one in self._labels.items() if one.complete}
            self._drawing, self._wanted = None, set()
        if self._wanted and not self._drawing:
            self._drawing, self._wanted = self._thread.submit(_draw_glyphs, self._wanted), set()

    def label(self, words: TextLayout) -> Label:
        """The words, as far as they can be shown now. It never waits."""
        if (label := self._labels.pop(words, None)) is None:
            label = self._lay_out(words)
            if len(self._labels) >= _MOST_CACHED:
                del self._labels[next(iter(self._labels))]
        self._labels[words] = label
        return label

    def affords(self, words: TextLayout) -> bool:
        """Whether this frame has time for a label that may as well wait for the next."""
        if words in self._labels:
            return True
        affordable = self._allowance > 0
        self._allowance -= len(words.text)
        return affordable

    def wrap(self, text: str, width: float) -> list[str]:
        """Breaks text into rows quickly, by its characters' own widths and with no shaping."""
        if (text, width) not in self._wrapped:
            if len(self._wrapped) >= _MOST_CACHED:
                self._wrapped.clear()
            known = self._characters
            widths = {c: _character_width(c if c in known else _PLACEHOLDER) for c in set(text)}
            rows = wrapped(text, width, lambda row: sum(map(widths.__getitem__, row)))
            self._wrapped[text, width] = list(rows)
        return self._wrapped[text, width]

    def icon(self, icon: Icon) -> NDArray[np.float32]:
        """A unit square that shows the icon, in the form of `Label.quads`."""
        if icon not in self._icons:
            corners = self._place(field_of(icon))
            self._icons[icon] = np.array([(0, 0, 1, -1, *corners)] if corners else [], np.float32)
        return self._icons[icon].reshape(-1, 8)

    def _lay_out(self, words: TextLayout) -> Label:
        known = "".join(c if c in self._characters else _PLACEHOLDER for c in words.text)
        glyphs, lines = lay_out(structs.replace(words, text=known))
        drawn = [(font, glyph, x, y) for font, glyph, x, y in glyphs if font.has_field(glyph)]
        complete = known == words.text and len(drawn) == len(glyphs)
        if not complete:
            self._wanted.add(words)
        rows = [(*self._quad(font, glyph), x, y, x, y) for font, glyph, x, y in drawn]
        table = np.array(rows, np.float32).reshape(-1, 12)
        table[:, :4] += table[:, 8:]
        return Label(table[table[:, 2] > table[:, 0], :8], lines, complete)

    def _quad(self, font: Font, glyph: int) -> tuple[float, ...]:
        """A glyph's row of `Label.quads`, about the pen. The first use puts it in the image."""
        if quad := self._quads.get((font, glyph)):
            return quad
        field = font.field(glyph)
        if not (corners := self._place(field.distances)):
            return (0.0,) * 8
        height, width = field.distances.shape
        about_pen = field.left, field.top, field.left + width, field.top - height
        quad = self._quads[font, glyph] = (*(n * LINES_PER_TEXEL for n in about_pen), *corners)
        return quad

    def _place(self, distances: NDArray[np.uint8]) -> tuple[float, ...]:
        """Writes a field into the image. Returns its corners there, or none if it is full."""
        height, width = distances.shape
        if self._x + width > _SIDE:
            self._x, self._y, self._row_height = 0, self._y + self._row_height, 0
        x, y = self._x, self._y
        if y + height > _SIDE:
            self._full = True  # the next frame starts a new image, with only what it shows
            return ()
        self.image.write(x, y, distances)
        self._x, self._row_height = x + width, max(self._row_height, height)
        return tuple(texels / _SIDE for texels in (x, y, x + width, y + height))


def _draw_glyphs(texts: Iterable[TextLayout]) -> set[str]:
    """Has the fonts find and keep all that the texts need. Returns their characters."""
    characters: set[str] = set()
    for words in texts:
        for font, glyph, _, _ in lay_out(words)[0]:
            font.field(glyph)
        characters.update(words.text)
    return characters
