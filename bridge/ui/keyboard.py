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
        self.clipboard: Callable[[], str] | None = None
        """Reads the desktop's clipboard, if there is one."""

    def lay_out(self, area: Area, *, for_address: bool = False) -> Layout:
        *upper, lower, bottom = rows_in(area, (area.height + GAP) / _ROWS - GAP)
        *upper_keys, lower_keys = map(self._keys, _LAYERS[self._layer])
        for row, keys in zip(upper, upper_keys, strict=True):
            yield from side_by_side(row, keys)
        shift = Choice("Shift", self._shift, current=self._shifted)
        erase = Choice("Erase", partial(self._type, EditKey.BACKSPACE))
        yield from side_by_side(lower, [shift, *lower_keys, erase], [1.5, *[1] * 7, 1.5])
        names = list(_LAYERS)
        following = names[(names.index(self._layer) + 1) % len(names)]
        before, after = (",:/", ".-?") if for_address else (",", ".?")
        last: list[tuple[Widget, float]] = [
            (Choice("Hide", self._hide), 1.3),
            (Choice(following, partial(self._switch_to, following)), 1.3),
            *([(Choice("Paste", self._paste), 1.5)] if self.clipboard else []),
            *((key, 0.9) for key in self._keys(before)),
            (Choice("Space", partial(self._type, " ")), 1.6 if for_address else 3.4),
            *((key, 0.9) for key in self._keys(after)),
            (Choice("Enter", partial(self._type, EditKey.ENTER), current=True), 1.5),
        ]
        yield from side_by_side(bottom, [key for key, _ in last], [share for _, share in last])

    def _paste(self) -> None:
        if self.clipboard:
            self._type(self.clipboard())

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
