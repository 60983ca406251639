"""What lies over the view: the help, the frame times, and a line of news.

Their sheet is 2 units high, with its origin in the middle of the view.
"""

from collections.abc import Mapping

from worldbridge.cache.types.material import Rgba
from worldbridge.core.hud.captions import label
from worldbridge.ui.panel import ACCENT, FAINT, INK, PAPER, Area, Panel, cut
from worldbridge.xr.desktop.keys import HELP

_MARGIN = 0.05
_ROW = 0.075
_LINE = 0.055
_DIGIT_WIDTH = 0.027
_FULL_BAR = 1000 / 90
_UNSEEN: Rgba = (0.0, 0.0, 0.0, 0.0)


def draw_help(panel: Panel, aspect: float) -> None:
    area = Area(_MARGIN - aspect, 1 - _MARGIN, 1.5, _ROW * (len(HELP) + 1))
    panel.card("help", area, PAPER)
    for index, (keys, meaning) in enumerate(HELP):
        top = area.top - _ROW * (index + 0.5)
        panel.words((index, "keys"), keys, Area(area.left + 0.04, top, 0.46, _ROW), _LINE)
        panel.words((index, "use"), meaning, Area(area.left + 0.52, top, 0.98, _ROW), _LINE, FAINT)


def draw_timings(panel: Panel, aspect: float, timings: Mapping[str, float]) -> None:
    """Milliseconds by stage. A full bar is one frame at 90 Hz."""
    area = Area(aspect - _MARGIN - 0.7, 1 - _MARGIN, 0.7, _ROW * (len(timings) + 2))
    panel.card("timings", area, PAPER)
    row = Area(area.left + 0.03, area.top - _ROW / 2, area.width - 0.06, _ROW)
    panel.words("unit", "ms", row, _LINE, FAINT, "right")
    # Figures are set a digit at a time from these, so that a new number needs no new text laid out.
    for digit in "0123456789":
        panel.words(("type", digit), digit, row._replace(width=_ROW), _LINE, _UNSEEN, "centre")
    for stage, milliseconds in timings.items():
        row = row._replace(top=row.top - _ROW)
        length = row.width * min(max(milliseconds / _FULL_BAR, 0.002), 1)
        panel.card((stage, "bar"), row._replace(width=length).inset(0, 0.005), ACCENT)
        panel.words((stage, "name"), stage.replace("_", " "), row.inset(0.015), _LINE)
        for place, digit in enumerate(reversed(f"{min(milliseconds, 9999):.2f}")):
            middle = row.left + row.width - _DIGIT_WIDTH * (place + 0.6)
            cell = Area(middle - _ROW / 2, row.top, _ROW, _ROW)
            panel.words((stage, place), digit, cell, _LINE, INK, "centre")


def draw_news(panel: Panel, text: str) -> None:
    panel.lay("news", label(cut(text, 240), line=0.06, width=1.9, lines=4), Area(0, -0.75, 0, 0))
