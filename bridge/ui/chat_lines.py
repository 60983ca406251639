"""Draws lines of chat, for the menu's page and for the view."""

from collections.abc import Sequence
from typing import NamedTuple

from worldbridge.cache.types.material import Rgba
from worldbridge.core.chat.conversation import Line
from worldbridge.ui.panel import FAINT, Area, Panel, shorten

_NEARBY: Rgba = (0.2, 0.62, 1.0, 1.0)
_EVERYWHERE: Rgba = (1.0, 0.6, 0.15, 1.0)
_NAME_SHARE = 0.24
_SPACING = 0.2
"""Between two lines, in line heights."""


class ChatLines(NamedTuple):
    """The newest lines that fit, at the bottom of the area.

    Names have a column of their own, so that no text can pass for another person's line.
    """

    lines: Sequence[Line]
    line: float
    longest: int | None = None
    backing: Rgba | None = None

    def draw(self, panel: Panel, area: Area, *, hovered: bool = False) -> None:
        line, margin = self.line, self.line * _SPACING / 2
        name_width = area.width * _NAME_SHARE
        text_left, text_width = area.left + name_width + line / 2, area.width - name_width - line
        bottom = area.top - area.height
        for number, said in enumerate(reversed(self.lines)):
            text = shorten(said.text, self.longest) if self.longest else said.text
            size, room = line, area.top - bottom - 2 * margin
            rows = panel.wrap(text, text_width, size)
            if len(rows) * size > room and number:
                break
            if len(rows) * size > room:  # the newest line shows whole, in smaller type if it must
                size *= (0.8 * room / (len(rows) * size)) ** 0.5
                rows = panel.wrap(text, text_width, size)
            height = len(rows) * size
            top = bottom + height + margin
            if self.backing:
                panel.card(
                    Area(area.left, top + margin, area.width, height + 2 * margin), self.backing
                )
            colour = _EVERYWHERE if said.everywhere else FAINT if said.sender is None else _NEARBY
            name = panel.fitted(said.name, name_width - line / 2, line)
            panel.words(name, Area(area.left, top, name_width, line), line, colour, "right")
            panel.rows(rows, text_left, top, size)
            bottom = top + margin
