"""What lies over the view: the help, the frame times, and a line of news.

Their panel is 2 units high, with its origin in the middle of the view.
"""

from collections.abc import Mapping

from worldbridge.ui.panel import ACCENT, BACKGROUND, FAINT, TEXT, Area, Panel, shorten
from worldbridge.xr.desktop.keys import HELP

_MARGIN = 0.05
_ROW = 0.075
_LINE = 0.055
_FULL_BAR = 1000 / 90
_NEWS = Area(-0.92, -0.63, 1.84, 0.24)


def draw_help(panel: Panel, aspect: float) -> None:
    area = Area(_MARGIN - aspect, 1 - _MARGIN, 1.5, _ROW * (len(HELP) + 1))
    panel.card(area, BACKGROUND)
    for index, (keys, meaning) in enumerate(HELP):
        top = area.top - _ROW * (index + 0.5)
        panel.words(keys, Area(area.left + 0.04, top, 0.46, _ROW), _LINE)
        panel.words(meaning, Area(area.left + 0.52, top, 0.98, _ROW), _LINE, FAINT)


def draw_keys_hint(panel: Panel, aspect: float) -> None:
    area = Area(2 * _MARGIN - aspect, 1 - _MARGIN, 1.5, _ROW)
    panel.words("F1 lists the keys. Tab opens the menu.", area, _LINE, backing=BACKGROUND)


def draw_timings(panel: Panel, aspect: float, timings: Mapping[str, float]) -> None:
    """Shows each stage's milliseconds. A full bar is one frame at 90 Hz."""
    area = Area(aspect - _MARGIN - 0.7, 1 - _MARGIN, 0.7, _ROW * (len(timings) + 2))
    panel.card(area, BACKGROUND)
    row = Area(area.left + 0.03, area.top - _ROW / 2, area.width - 0.06, _ROW)
    panel.words("ms", row.inset(0.015), _LINE, FAINT, "right")
    for stage, milliseconds in timings.items():
        row = row._replace(top=row.top - _ROW)
        length = row.width * min(max(milliseconds / _FULL_BAR, 0.002), 1)
        panel.card(row._replace(width=length).inset(0, 0.005), ACCENT)
        panel.words(stage.replace("_", " "), row.inset(0.015), _LINE)
        panel.words(f"{milliseconds:.2f}", row.inset(0.015), _LINE, TEXT, "right")


def draw_news(panel: Panel, text: str) -> None:
    panel.words(shorten(text, 240), _NEWS, 0.06, TEXT, "centre", backing=BACKGROUND)
