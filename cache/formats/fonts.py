"""The system's fonts: choosing one for a character, shaping text, and rendering glyphs."""

import ctypes
import io
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

import freetype
import numpy as np
import uharfbuzz
from numpy.typing import NDArray

EM = 40
"""The number of texels in an em of a glyph's distance field."""
_RENDER_AS_DISTANCES = 5


@dataclass(frozen=True)
class Field:
    """A glyph's distance field, 128 at its edge, and the offset of its top left from the pen."""

    distances: NDArray[np.uint8]
    left: int
    top: int


class Font:
    def __init__(self, source: str | bytes, index: int = 0) -> None:
        """`source` is a file's path or its contents. A path is mapped, however large the font."""
        if isinstance(source, str):
            self._outlines = freetype.Face(source, index)
            blob = uharfbuzz.Blob.from_file_path(source)
        else:
            self._outlines, blob = freetype.Face(io.BytesIO(source), index), uharfbuzz.Blob(source)
        self.path = source if isinstance(source, str) else None
        self.family: str = (self._outlines.family_name or b"").decode(errors="replace")
        self._outlines.set_pixel_sizes(0, EM)
        self._shaper = uharfbuzz.Font(uharfbuzz.Face(blob, index))
        self._units = self._shaper.face.upem
        self._fields: dict[int, Field] = {}

    def has(self, character: str) -> bool:
        return bool(self._outlines.get_char_index(ord(character)))

    def shape(self, text: str, *, backwards: bool) -> list[tuple[int, float, float, float]]:
        """Returns each glyph from left to right, with its offset and its advance in ems."""
        buffer, em = self._shaped(text, backwards), self._units
        return [
            (glyph.codepoint, place.x_offset / em, place.y_offset / em, place.x_advance / em)
            for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True)
        ]

    def width(self, text: str, *, backwards: bool) -> float:
        """In ems."""
        places = self._shaped(text, backwards).glyph_positions
        return float(sum([place.x_advance for place in places]) / self._units)

    def has_field(self, glyph: int) -> bool:
        """Whether `field` has drawn the glyph already, and so will return at once."""
        return glyph in self._fields

    def field(self, glyph: int) -> Field:
        if glyph not in self._fields:
            try:
                self._fields[glyph] = self._draw(glyph)
            except freetype.FT_Exception:  # a glyph that is damaged, or has no outline
                self._fields[glyph] = Field(np.zeros((0, 0), np.uint8), 0, 0)
        return self._fields[glyph]

    def _shaped(self, text: str, backwards: bool) -> uharfbuzz.Buffer:
        buffer = uharfbuzz.Buffer()
        buffer.add_str(text)
        buffer.guess_segment_properties()
        buffer.direction = "rtl" if backwards else "ltr"
        uharfbuzz.shape(self._shaper, buffer)
        return buffer

    def _draw(self, glyph: int) -> Field:
        self._outlines.load_glyph(glyph, freetype.FT_LOAD_NO_HINTING | freetype.FT_LOAD_NO_BITMAP)
        slot = self._outlines.glyph
        # Going by way of a bitmap is quicker, and copes with outlines that overlap.
        slot.render(freetype.FT_RENDER_MODE_NORMAL)
        if slot.bitmap.width:
            slot.render(_RENDER_AS_DISTANCES)
        bitmap = slot.bitmap
        # `bitmap.buffer` would copy it a byte at a time, in Python.
        data = ctypes.string_at(bitmap._FT_Bitmap.buffer, bitmap.rows * bitmap.pitch)
        rows = np.frombuffer(data, np.uint8).reshape(bitmap.rows, bitmap.pitch)
        return Field(rows[:, : bitmap.width], slot.bitmap_left, slot.bitmap_top)


_opened: list[Font] = []


@cache
def font_for(character: str) -> Font:
    """Returns the default font if it has the character, or else the one that fontconfig offers."""
    if not _opened:
        _opened.append(_matching("sans-serif") or _built_in())
    if found := next((font for font in _opened if font.has(character)), None):
        return found
    offered = _matching(f"sans-serif:charset={ord(character):x}")
    if offered is None or not offered.has(character):
        return _opened[0]
    _opened.append(offered)
    return offered


def _matching(pattern: str) -> Font | None:
    if not shutil.which("fc-match"):
        return None
    command = ["fc-match", "--format", "%{index} %{file}", f"{pattern}:outline=true:color=false"]
    index, _, path = subprocess.run(command, capture_output=True, text=True).stdout.partition(" ")
    return _open(path, int(index) & 0xFFFF) if path else None


@cache
def _open(path: str, index: int) -> Font | None:
    try:
        return Font(path, index)
    except (OSError, freetype.FT_Exception):
        return None


def _built_in() -> Font:
    """Returns Pillow's built-in font, which has only Latin letters."""
    from PIL import ImageFont

    return Font(ImageFont.load_default(EM).font_bytes)  # type: ignore[union-attr]
