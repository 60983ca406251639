"""A keyboard to point at, for typing in a headset."""

from collections.abc import Callable
from functools import partial

from worldbridge.base.input import EditKey, Typed
from worldbridge.ui.panel import BUTTON, HOVERED, TEXT, Area, Panel
from worldbridge.ui.widgets import GAP, Choice, Layout, Widget, rows_in, side_by_side

_LAYERS = {
    "abc": ("1234567890", "qwertyuiop", "asdfghjkl'", "zxcvbnm"),
    "#+=": ("!@#$%^&*()", '-_=+/\\:;"~', "[]{}<>|`€£", "¿¡°§…«»"),
    "àéñ": ("àáâãäåæçèé", "êëìíîïñòóô", "õöøœùúûüýß", "čłřšžğş"),
}
_ROWS = 5
_KEY_LINE = 0.052


class _Key(Choice):
    """A key that types its label, which is larger than a button's."""

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        panel.card(area, HOVERED if hovered else BUTTON)
        panel.words(self.label, area, _KEY_LINE, TEXT, "centre")


class OnScreenKeyboard:
    def __init__(self, type: Callable[[Typed], None], hide: Callable[[], None]) -> None:
        self._type, self._hide = type, hide
        self._layer, self._shifted = "abc", False

    def lay_out(self, area: Area) -> Layout:
        *upper, lower, bottom = rows_in(area, (area.height + GAP) / _ROWS - GAP)
        *upper_keys, lower_keys = map(self._keys, _LAYERS[self._layer])
        for row, keys in zip(upper, upper_keys, strict=True):
            yield from side_by_side(row, keys)
        shift = Choice("Shift", self._shift, current=self._shifted)
        erase = Choice("Erase", partial(self._type, EditKey.BACKSPACE))
        yield from side_by_side(lower, [shift, *lower_keys, erase], [1.5, *[1] * 7, 1.5])
        names = list(_LAYERS)
        following = names[(names.index(self._layer) + 1) % len(names)]
        keys = [
            Choice("Hide", self._hide),
            Choice(following, partial(self._switch_to, following)),
            *self._keys(","),
            Choice("Space", partial(self._type, " ")),
            *self._keys(".?"),
            Choice("Enter", partial(self._type, EditKey.ENTER), current=True),
        ]
        yield from side_by_side(bottom, keys, [1.2, 1.2, 0.9, 3.4, 0.9, 0.9, 1.5])

    def _keys(self, characters: str) -> list[Widget]:
        labels = (c.upper() if self._shifted and c != "ß" else c for c in characters)
        return [_Key(label, partial(self._type_once, label)) for label in labels]

    def _type_once(self, character: str) -> None:
        self._shifted = False
        self._type(character)

    def _shift(self) -> None:
        self._shifted = not self._shifted

    def _switch_to(self, layer: str) -> None:
        self._layer = layer
