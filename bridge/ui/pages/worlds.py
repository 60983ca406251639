"""The pages that list worlds to go to, and the one that asks for a room's PIN."""

from collections.abc import Callable
from functools import partial

from worldbridge.app.application import App
from worldbridge.scene_sync.address import DEMO, LONGEST_PIN, PIN_RULE, is_pin, without_secret
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.scene_sync.source.chat import as_line
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.recent import load_recent
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Caption, Choice, Layout, Note, Pager, rows_in, side_by_side

_LONGEST_DETAIL = 28


class WorldsPage(Page):
    title = "Home"

    def refresh(self) -> None:
        super().refresh()
        self._pager, self._bookmarks = Pager(), self.app.bookmarks

    def lay_out(self, area: Area) -> Layout:
        choices = self._destinations()
        return self._pager.lay_out(area, len(choices), lambda row, n: iter([(row, choices[n])]))

    def _destinations(self) -> list[Choice]:
        here = self.app.world.address
        rooms = [
            Choice(
                room.name,
                partial(self._enter, room),
                "nearby, needs a PIN" if room.locked else "nearby",
                without_secret(room.address) == here,
            )
            for room in self.app.found
        ]
        marks = [Choice(m.name, partial(self.join, m.name), "bookmark") for m in self._bookmarks]
        return [*rooms, *marks, Choice("Demo", partial(self.join, DEMO), "built in", here == DEMO)]

    def _enter(self, room: DiscoveredWorld) -> None:
        hosting = self.app.travel.hosting
        if hosting and hosting.serving and hosting.serving.address == room.address:
            self.app.travel.enter_own_room()
        elif room.locked:
            self.turn_to(PinPage(self.app, self.turn_to, room, self))
        else:
            self.join(room.address)


class RecentPage(WorldsPage):
    title = "Recent"

    def refresh(self) -> None:
        super().refresh()
        self._recent = load_recent()

    def lay_out(self, area: Area) -> Layout:
        if self._recent:
            return super().lay_out(area)
        return iter([(rows_in(area)[0], Note("The worlds that you visit will be listed here."))])

    def _destinations(self) -> list[Choice]:
        here = self.app.world.address
        return [
            Choice(
                place.name,
                partial(self._return_to, place),
                _end_of(place.address),
                place.address == here,
            )
            for place in self._recent
        ]

    def _return_to(self, place: Bookmark) -> None:
        """A room's PIN is not kept, so it is asked for again."""
        if room := next((r for r in self.app.found if r.address == place.address), None):
            self._enter(room)
        else:
            self.app.travel.revisit(place)


def _end_of(address: str) -> str:
    return as_line(address if len(address) <= _LONGEST_DETAIL else "…" + address[-_LONGEST_DETAIL:])


class PinPage(Page):
    title = "PIN"
    field: TextField

    def __init__(
        self, app: App, turn_to: Callable[[Page], None], room: DiscoveredWorld, worlds: WorldsPage
    ) -> None:
        super().__init__(app, turn_to)
        self._room, self._worlds = room, worlds
        self.field = TextField(PIN_RULE, longest=LONGEST_PIN, secret=True, on_enter=self._try)

    def lay_out(self, area: Area) -> Layout:
        name, entry, *_ = rows_in(area)
        yield name, Caption(self._room.name, "needs a PIN")
        join = Choice("Join", lambda: self._try(self.field.text), current=True)
        cancel = Choice("Cancel", partial(self.turn_to, self._worlds))
        yield from side_by_side(entry, [self.field, join, cancel], [2.5, 1, 1])

    def _try(self, pin: str) -> None:
        if is_pin(pin):
            self.turn_to(self._worlds)
            self._worlds.join(f"{self._room.address}#pin={pin}")
        else:
            self.remark = f"A PIN is {PIN_RULE}."
