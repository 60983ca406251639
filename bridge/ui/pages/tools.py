"""The page for the tape measure, the controls' labels and pausing."""

from functools import partial

from worldbridge.ui.pages.page import Page, Request
from worldbridge.ui.panel import Area
from worldbridge.ui.pause import GESTURE
from worldbridge.ui.widgets import Choice, Layout, Note, rows_in

_Tool = tuple[str, str, Request]
_TOOLS: tuple[_Tool, ...] = (
    ("Tape measure", "Pick two points", "measure"),
    ("Show the controls", "On your hands, or as a list of keys", "show controls"),
    ("Hide the controls", "Until you ask for them here", "hide controls"),
)
_PAUSE: _Tool = ("Pause", "Leave the controllers to another program", "pause")
_RESUME: _Tool = ("Resume", "Obey the controllers again", "resume")


class ToolsPage(Page):
    title = "Tools"

    def lay_out(self, area: Area) -> Layout:
        rows, tools = rows_in(area), (*_TOOLS, _RESUME if self.app.paused else _PAUSE)
        for row, (label, detail, request) in zip(rows, tools, strict=False):
            yield row, Choice(label, partial(self.close_menu, request), detail)
        yield rows[len(tools)], Note(f"To pause or resume at any time, {GESTURE}.")
