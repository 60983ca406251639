"""What lies over the view: the help, the frame times, and a line of news.

Their sheet is 2 units high, with its origin in the middle of the view.
"""

from collections.abc import Mapping

from worldbridge.cache.types.material import Rgba
from worldbridge.core.hud.captions import label
from worldbridge.ui.panel import ACCENT, FAINT, INK, PAPER, Area, Sheet, cut
from worldbridge.xr.desktop.keys import HELP

_MARGIN = 0.05
_ROW = 0.075
_LINE = 0.055
_DIGIT_WIDTH = 0.027
_FULL_BAR = 1000 / 90
_UNSEEN: Rgba = (0.0, 0.0, 0.0, 0.0)


def draw_help(sheet: Sheet, aspect: float) -> None:
    panel = Area(_MARGIN - aspect, 1 - _MARGIN, 1.5, _ROW * (len(HELP) + 1))
    sheet.card("help", panel, PAPER)
    for index, (keys, meaning) in enumerate(HELP):
        top = panel.top - _ROW * (index + 0.5)
        sheet.words((index, "keys"), keys, Area(panel.left + 0.04, top, 0.46, _ROW), _LINE)
        sheet.words((index, "use"), meaning, Area(panel.left + 0.52, top, 0.98, _ROW), _LINE, FAINT)


def draw_timings(sheet: Sheet, aspect: float, timings: Mapping[str, float]) -> None:
    """Milliseconds by stage. A full bar is one frame at 90 Hz."""
    panel = Area(aspect - _MARGIN - 0.7, 1 - _MARGIN, 0.7, _ROW * (len(timings) + 2))
    sheet.card("timings", panel, PAPER)
    row = Area(panel.left + 0.03, panel.top - _ROW / 2, panel.width - 0.06, _ROW)
    sheet.words("unit", "ms", row, _LINE, FAINT, "right")
    # Figures are set a digit at a time from these, so that a new number needs no new text laid out.
    for digit in "0123456789":
        sheet.words(("type", digit), digit, row._replace(width=_ROW), _LINE, _UNSEEN, "centre")
    for stage, milliseconds in timings.items():
        row = row._replace(top=row.top - _ROW)
        length = row.width * min(max(milliseconds / _FULL_BAR, 0.002), 1)
        sheet.card((stage, "bar"), row._replace(width=length).inset(0, 0.005), ACCENT)
        sheet.words((stage, "name"), stage.replace("_", " "), row.inset(0.015), _LINE)
        for place, digit in enumerate(reversed(f"{min(milliseconds, 9999):.2f}")):
            middle = row.left + row.width - _DIGIT_WIDTH * (place + 0.6)
            cell = Area(middle - _ROW / 2, row.top, _ROW, _ROW)
            sheet.words((stage, place), digit, cell, _LINE, INK, "centre")


def draw_news(sheet: Sheet, text: str) -> None:
    sheet.lay("news", label(cut(text, 240), line=0.06, width=1.9, lines=4), Area(0, -0.75, 0, 0))
