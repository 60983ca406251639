"""The page that lists who is there, with a way to mute or ignore each."""

import math
from functools import partial

from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.chat import LONGEST_NAME, as_line
from worldbridge.ui.pages.page import ON_OFF, Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import (
    GAP,
    ROW_HEIGHT,
    Caption,
    Choice,
    Layout,
    Pager,
    Widget,
    side_by_side,
)


class PeoplePage(Page):
    title = "People"

    def refresh(self) -> None:
        super().refresh()
        self._pager = Pager()
        self._listed: dict[PeerId, str] = {}
        """Names. Nobody's row moves while the page is open, so a click finds whom it was for."""

    def lay_out(self, area: Area) -> Layout:
        switch, rest = area.split(ROW_HEIGHT, GAP)
        yield switch, self.setting("Personal space", "visitor.personal_space", ON_OFF)
        simulation = self.app.world.simulation
        eyes, details = simulation.eyes.position, {}
        distances = {p: math.dist(p.head.position, eyes) for p in simulation.people.present()}
        for person in sorted(distances, key=distances.__getitem__):
            self._listed[person.id] = person.name
            details[person.id] = "speaking" if person.speaking else f"{distances[person]:.0f} m"
        for id, name in simulation.choices.ignored.items():
            self._listed.setdefault(id, name)
            details[id] = "ignored"
        ids = list(self._listed)

        def row(place: Area, index: int) -> Layout:
            return self._row(place, ids[index], details.get(ids[index], "gone"))

        if not ids:
            yield rest._replace(height=ROW_HEIGHT), Caption("Nobody else is here.")
        yield from self._pager.lay_out(rest, len(ids), row)

    def _row(self, area: Area, id: PeerId, state: str) -> Layout:
        choices = self.app.world.simulation.choices
        name = as_line(self._listed[id], LONGEST_NAME) or "anonymous"
        muted, ignored = id in choices.muted, id in choices.ignored
        mute, ignore = partial(choices.toggle_muted, id), partial(choices.toggle_ignored, id, name)
        widgets: list[Widget] = [
            Caption(name, state),
            Choice("Unmute" if muted else "Mute", mute, current=muted),
            Choice("Unignore" if ignored else "Ignore", ignore, current=ignored),
        ]
        return side_by_side(area, widgets, [3.4, 1, 1])
