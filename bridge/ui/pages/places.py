"""The page of Overte's places. The directory is asked each time that it opens, and only then."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import THUMBNAIL_SIZE, Origin
from worldbridge.listings.listing import Row
from worldbridge.ui.pages.searchable import SearchablePage
from worldbridge.ui.panel import ALARM, BACKGROUND, BUTTON, FAINT, HOVERED, TEXT, Area, Panel
from worldbridge.ui.thumbnails import Thumbnails
from worldbridge.ui.widgets import PADDING, ROW_HEIGHT, Layout, Note, Widget, draw_row

_NAME_HEIGHT, _LINE, _LINES = 0.054, 0.032, 2


class _PlaceCard(NamedTuple):
    row: Row
    thumbnails: Thumbnails
    act: Callable[[], object]

    def press(self, across: float) -> None:
        self.act()

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        row, hovered = self.row, hovered and bool(self.row.address)
        panel.card(area, HOVERED if hovered else BUTTON)
        frame = area._replace(width=area.height * THUMBNAIL_SIZE[0] / THUMBNAIL_SIZE[1])
        panel.card(frame.inset(0.002, 0.002), BACKGROUND)
        if rows := self.thumbnails.rows_of(row.picture):
            panel.picture(self.thumbnails.image, frame, rows)
        else:
            panel.words(row.name[:1].upper(), frame, 0.07, FAINT, "centre")
        beside = Area(area.left + frame.width, area.top, area.width - frame.width, _NAME_HEIGHT)
        draw_row(panel, beside, row.name, row.detail, bright=hovered)
        lines = panel.wrap(row.description, beside.width - 2 * PADDING, _LINE)
        if len(lines) > _LINES:
            lines = [*lines[: _LINES - 1], lines[_LINES - 1].rstrip()[:-1] + "…"]
        top, colour = area.top - _NAME_HEIGHT, TEXT if hovered else FAINT
        panel.rows(lines, beside.left + PADDING, top, _LINE, colour)


class PlacesPage(SearchablePage):
    title = "Overte"
    target = "worldbridge.listings.places:main"
    row_height = 0.129
    while_waiting = "Asking Overte's directory…"
    when_empty = "No place is online."
    _thumbnails: Thumbnails | None = None

    def refresh(self) -> None:
        super().refresh()
        app, settings = self.app, self.app.settings
        if not app.offline:
            self.show(settings.overte.directory.encode())
            access = Access(limits=settings.limits, cache=settings.cache)
            origin = _origin_of(settings.overte.directory)
            self._thumbnails = Thumbnails(access, origin, app.asset_process)

    def leave(self) -> None:
        super().leave()
        if self._thumbnails:
            self._thumbnails.close()
        self._thumbnails = self.field = None

    def lay_out(self, area: Area) -> Layout:
        if self._thumbnails:
            return super().lay_out(area)
        note = Note("The directory is not asked: Worldbridge was told to stay offline.", ALARM)
        return iter([(area._replace(height=ROW_HEIGHT), note)])

    def widgets(self, rows: Sequence[Row]) -> Sequence[Widget]:
        assert self._thumbnails
        self._thumbnails.follow([row.picture for row in rows])
        return [_PlaceCard(row, self._thumbnails, partial(self._visit, row)) for row in rows]

    def _visit(self, row: Row) -> None:
        if row.address:
            self.join(row.address)
        else:
            self.remark = f"{row.name} runs a version of Overte that Worldbridge does not speak."


def _origin_of(directory: str) -> Origin:
    """As for a remote world, the only private address within reach is the directory's own."""
    with suppress(ValueError):
        return Origin(hosts=(urlsplit(directory).hostname or "",))
    return Origin()
