"""One line of text that the user edits, with a real keyboard or the one in the headset."""

from collections.abc import Callable

from worldbridge.base.input import EditKey, Typed
from worldbridge.scene_sync.source.chat import without_controls
from worldbridge.ui.panel import BUTTON, FAINT, HOVERED, Area, Panel
from worldbridge.ui.widgets import PADDING

_CARET = "|"
_MOST_SHOWN = 90
"""More characters than fit in any field, so that a long text is never shaped whole."""
_LINE_IN_HEIGHTS = 0.52


def _do_nothing(text: str) -> None:
    return


class TextField:
    """Unlike other widgets it lasts from frame to frame, so its page keeps it."""

    def __init__(
        self,
        hint: str,
        *,
        longest: int,
        secret: bool = False,
        for_address: bool = False,
        on_enter: Callable[[str], object] = _do_nothing,
        on_change: Callable[[str], object] = _do_nothing,
    ) -> None:
        """`hint` shows while it is empty. A `secret` text shows as dots."""
        self.hint, self._longest, self._secret = hint, longest, secret
        self._on_enter, self._on_change = on_enter, on_change
        self.for_address = for_address
        """The headset's keyboard then has the marks that addresses need in its bottom row."""
        self.text = ""
        self.focused = False
        self._caret = self._first_shown = 0

    def clear(self) -> None:
        self.text, self._caret = "", 0

    def press(self, across: float) -> None:
        self._caret = len(self.text)

    def type(self, typed: Typed) -> None:
        before, after = self.text[: self._caret], self.text[self._caret :]
        match typed:
            case EditKey.ENTER:
                self._on_enter(self.text)
                return
            case EditKey.BACKSPACE:
                before = before[:-1]
            case EditKey.DELETE:
                after = after[1:]
            case EditKey.LEFT:
                before, after = before[:-1], before[-1:] + after
            case EditKey.RIGHT:
                before, after = before + after[:1], after[1:]
            case EditKey.HOME:
                before, after = "", self.text
            case EditKey.END:
                before, after = self.text, ""
            case str():
                before += without_controls(typed[: self._longest - len(self.text)])
        was, self.text, self._caret = self.text, before + after, len(before)
        if self.text != was:
            self._on_change(self.text)

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        panel.card(area, HOVERED if self.focused or hovered else FAINT)
        panel.card(area.inset(area.height / 25, area.height / 25), BUTTON)
        inner, line = area.inset(PADDING), area.height * _LINE_IN_HEIGHTS
        if shown := self._shown(panel, inner.width, line):
            panel.words(shown, inner, line)
        if not self.text:
            panel.words(self.hint, inner.inset(line / 2), line, FAINT)

    def _shown(self, panel: Panel, width: float, line: float) -> str:
        """The part of the text that fits, scrolled so that it holds the caret."""
        text, caret = "•" * len(self.text) if self._secret else self.text, self._caret
        first = max(min(self._first_shown, caret - 8), caret - _MOST_SHOWN, 0)
        while first < caret and panel.width_of(text[first:caret] + _CARET, line) > width - 2 * line:
            first += 1 + (caret - first) // 5
        self._first_shown = first
        after = text[caret : first + _MOST_SHOWN]
        return panel.fitted(text[first:caret] + _CARET * self.focused + after, width, line)
