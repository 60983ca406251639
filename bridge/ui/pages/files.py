"""The page that browses the user's own folders for worlds and models."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from worldbridge.listings.listing import Row
from worldbridge.scene_sync.address import with_home
from worldbridge.scene_sync.source.chat import without_controls
from worldbridge.ui.pages.searchable import SearchablePage
from worldbridge.ui.widgets import Caption, Choice, Widget

_LONGEST_PATH = 120


class FilesPage(SearchablePage):
    title = "Files"
    target = "worldbridge.listings.files:main"
    while_waiting = "Reading the folder…"
    when_empty = "There is nothing here that Worldbridge opens."
    _folder: Path | None = None
    """Where it was last, which is where it opens again."""

    def refresh(self) -> None:
        self._enter(self._folder or with_home("~"))

    def buttons(self) -> Sequence[Widget]:
        assert self._folder
        up, home = (partial(self._enter, path) for path in (self._folder.parent, with_home("~")))
        return [Choice("Up", up), Choice("My files", home)]

    def widgets(self, rows: Sequence[Row]) -> Sequence[Widget]:
        return [self._widget(row) for row in rows]

    def _widget(self, row: Row) -> Widget:
        if row.folder:
            return Choice(row.name, partial(self._enter, Path(os.fsdecode(row.folder))), row.detail)
        if row.address:
            return Choice(row.name, partial(self.join, row.address), row.detail)
        return Caption(row.name, row.detail)

    def _enter(self, folder: Path) -> None:
        self._folder = folder
        self.show(bytes(folder))
        path = without_controls(bytes(folder).decode(errors="replace"))
        self.remark = path if len(path) <= _LONGEST_PATH else "…" + path[-_LONGEST_PATH:]
