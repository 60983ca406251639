"""SVG images, drawn at a fixed size. One may hold other pictures, but may not refer to any."""

import base64
import io
import os
import re
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

import resvg_py
from PIL import Image

from worldbridge.base.text import as_text
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.fonts import font_for
from worldbridge.cache.settings import Limits

_SIDE = 1024
_INLINE_PICTURE = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,([A-Za-z0-9+/=\s]*)")
_GENERIC_FAMILIES = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")


def decode(data: bytes, limits: Limits, check_picture: Callable[[bytes], object]) -> Image.Image:
    """Draws an SVG. `check_picture` is given each picture in it, and raises to refuse it."""
    text = as_text(data).lstrip()
    checker = _Checker(limits, check_picture)
    checker.read(text)
    side = min(_SIDE, limits.texture_side)
    try:
        drawn = resvg_py.svg_to_bytes(
            text,
            width=side,
            height=side,
            dpi=96,
            resources_dir=os.devnull,  # so that no relative path can name a file
            skip_system_fonts=True,
            **_font_options(checker.characters),
        )
    except ValueError as error:
        raise AssetError(f"the SVG image cannot be drawn: {error}") from None
    return Image.open(io.BytesIO(drawn), formats=["PNG"]).convert("RGBA")


class _Checker:
    """Refuses what would make the library read a file or expand entities, and notes the text."""

    def __init__(self, limits: Limits, check_picture: Callable[[bytes], object]) -> None:
        self._limits, self._check_picture = limits, check_picture
        self._open: list[str] = []
        self._elements = 0
        self.characters: set[str] = set()

    def read(self, text: str) -> None:
        parser = expat.ParserCreate()
        parser.EntityDeclHandler = self._entity
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.CharacterDataHandler = self._text
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise AssetError(f"the SVG image is damaged: {error}") from None

    def _entity(self, *_: object) -> None:
        raise AssetError("the SVG image declares XML entities: save it as plain SVG")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append(tag := name.rpartition(":")[2])
        self._elements += 1
        self._limits.check("depth", len(self._open), "an SVG image's elements nest {} deep")
        self._limits.check("entities", self._elements, "an SVG image has {} elements")
        if tag in ("image", "feImage", "use"):
            for key, value in attributes.items():
                if key.rpartition(":")[2] == "href":
                    self._reference(value)

    def _reference(self, target: str) -> None:
        if inline := _INLINE_PICTURE.fullmatch(target):
            try:
                picture = base64.b64decode(inline[1] + "==")
            except ValueError as error:
                raise AssetError(f"a picture in the SVG image is damaged: {error}") from None
            self._check_picture(picture)
        elif target and not target.startswith("#"):
            raise AssetError(
                f"the SVG image refers to '{target[:60]}', "
                "but may only embed PNG, JPEG, GIF and WebP pictures"
            )

    def _text(self, text: str) -> None:
        if "text" in self._open:
            self.characters.update(text)


def _font_options(characters: set[str]) -> dict[str, Any]:
    """Returns the options that draw any family in the fonts that a world's own text gets."""
    if not characters:
        return {}
    fonts = dict.fromkeys(map(font_for, ["a", *sorted(filter(str.isprintable, characters))]))
    families = {f"{generic}_family": next(iter(fonts)).family for generic in _GENERIC_FAMILIES}
    return {"font_files": [font.path for font in fonts if font.path], **families}
