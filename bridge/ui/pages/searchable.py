"""What the pages with a long list share: a search field, and one screen of rows at a time."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from worldbridge.app.application import App
from worldbridge.listings.listing import Listing, Row
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import ALARM, Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import (
    GAP,
    ROW_HEIGHT,
    Choice,
    Layout,
    Note,
    Widget,
    rows_in,
    sentence,
    side_by_side,
)

_LONGEST_SEARCH = 100


class SearchablePage(Page):
    target: str
    """The `module:function` of the list's process."""
    row_height = ROW_HEIGHT
    while_waiting: str
    when_empty: str

    def __init__(self, app: App, turn_to: Callable[[Page], None]) -> None:
        super().__init__(app, turn_to)
        self.listing = Listing(self.target)
        self._search = TextField(
            "Search", longest=_LONGEST_SEARCH, on_change=self._go_to_top, on_enter=self._stop_typing
        )
        self._first = 0

    def show(self, source: bytes) -> None:
        self.field, self._first = None, 0
        self._search.clear()
        self.listing.open(source)

    def leave(self) -> None:
        self.listing.close()

    @abstractmethod
    def widgets(self, rows: Sequence[Row]) -> Sequence[Widget]:
        """A widget for each of the rows on show."""

    def buttons(self) -> Sequence[Widget]:
        """What stands before the search field."""
        return ()

    def lay_out(self, area: Area) -> Layout:
        bar, below = area.split(ROW_HEIGHT, GAP)
        places, listing = rows_in(below, self.row_height), self.listing
        listing.follow(self._search.text, self._first)
        total = listing.window.total if listing.window else 0
        screens = math.ceil(total / len(places)) or 1
        screen = min(self._first // len(places), screens - 1)
        back, on = (partial(self._go_to, (screen + n) % screens * len(places)) for n in (-1, 1))
        counter = Note(f"{screen + 1} / {screens}", align="centre")
        pager: list[Widget] = [Choice("<", back), counter, Choice(">", on)] if screens > 1 else []
        buttons = self.buttons()
        shares = [*[1.9] * len(buttons), 4, *[1, 2, 1][: len(pager)]]
        yield from side_by_side(bar, [*buttons, self._search, *pager], shares)

        shown = range(screen * len(places), (screen + 1) * len(places))
        yield from zip(places, self.widgets([*filter(None, map(listing.row, shown))]), strict=False)
        if listing.failure:
            yield places[0], Note(sentence(listing.failure), ALARM)
        elif listing.window is None:
            yield places[0], Note(self.while_waiting)
        elif not total:
            yield places[0], Note("Nothing matches." if self._search.text else self.when_empty)

    def _go_to(self, first: int) -> None:
        self._first = first

    def _go_to_top(self, _: str) -> None:
        self._first = 0

    def _stop_typing(self, _: str) -> None:
        self.field = None
