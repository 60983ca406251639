"""The page that takes a typed or pasted address."""

from collections.abc import Callable
from functools import partial

from worldbridge.app.application import App
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Choice, Layout, Note, rows_in, side_by_side

_LONGEST = 4000
_BEGINNINGS = ("hifi://", "https://", "ws://", "~/")
_HINT = "An Overte place or domain, a room, a file on the web or on this computer, or a bookmark."


class AddressPage(Page):
    title = "Address"
    field: TextField

    def __init__(self, app: App, turn_to: Callable[[Page], None]) -> None:
        super().__init__(app, turn_to)
        self.field = TextField("Address", longest=_LONGEST, for_address=True, on_enter=self.join)

    def refresh(self) -> None:
        super().refresh()
        self.field.clear()

    def lay_out(self, area: Area) -> Layout:
        entry, shortcuts, hint, *_ = rows_in(area)
        go = Choice("Go", lambda: self.join(self.field.text), current=True)
        yield from side_by_side(entry, [self.field, go], [4, 1])
        beginnings = [Choice(text, partial(self._begin_with, text)) for text in _BEGINNINGS]
        yield from side_by_side(shortcuts, [*beginnings, Choice("Clear", self.field.clear)])
        yield hint, Note(_HINT)

    def _begin_with(self, beginning: str) -> None:
        rest = self.field.text.split("://", 1)[-1].removeprefix("~/")
        self.field.clear()
        self.field.type(beginning + rest)
