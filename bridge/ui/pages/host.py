"""The page that hosts the current world as a room, and shows how to join it."""

from worldbridge.app.hosting import obstacle_to_hosting
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import TEXT, Area
from worldbridge.ui.widgets import (
    GAP,
    ROW_HEIGHT,
    Caption,
    Choice,
    Layout,
    Note,
    Widget,
    rows_in,
    sentence,
    side_by_side,
)

_OFFER = (
    "Hosting opens this world to your local network. Everyone on it will see the room's name, and "
    "whoever has its PIN can come in and download the world. The room ends with Worldbridge."
)
_OPEN = "The room is open to your local network. Guests find it under Home, or type the address."
_LARGE_LINE = 0.07


class HostPage(Page):
    title = "Host"
    outlasts_world = True

    def lay_out(self, area: Area) -> Layout:
        travel = self.app.travel
        if (hosting := travel.hosting) is None:
            words, below = area.split(2 * ROW_HEIGHT + GAP, GAP)
            obstacle = obstacle_to_hosting(self.app.world)
            yield words, Note(sentence(obstacle) + "." if obstacle else _OFFER, TEXT)
            if not obstacle:
                yield rows_in(below)[0], Choice("Open the room", travel.host, current=True)
            return
        name, address, pin, words, last, *_ = rows_in(area)
        buttons: list[Widget] = [Choice("Stop hosting", travel.stop_hosting)]
        yield name, Caption(hosting.name, "hosted" if hosting.serving else "starting…")
        if hosting.serving:
            yield address, Note(hosting.serving.address, TEXT, line=_LARGE_LINE)
            yield pin, Note(f"PIN {hosting.pin}", TEXT, line=_LARGE_LINE)
            yield words, Note(_OPEN)
            if not travel.in_own_room:
                buttons.append(Choice("Go to the room", travel.enter_own_room))
        yield from side_by_side(last, buttons)
