"""The parts that the menu is made of, and ways to arrange them. They are made afresh each frame."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from worldbridge.cache.types.material import Rgba
from worldbridge.scene_sync.source.chat import as_line
from worldbridge.ui.panel import ACCENT, BUTTON, FAINT, HOVERED, TEXT, Align, Area, Panel

GAP = 0.01
ROW_HEIGHT = 0.082
LINE = 0.04
PADDING = 0.025
_SMALL_LINE = 0.034
_SLIDER_STEPS = 20
_LONGEST_SENTENCE = 140


class Widget(Protocol):
    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None: ...


Layout = Iterator[tuple[Area, Widget]]


@runtime_checkable
class Pressable(Widget, Protocol):
    def press(self, across: float) -> None:
        """Takes a click, from 0 at the widget's left edge to 1 at its right."""


@runtime_checkable
class Surface(Widget, Protocol):
    def press_at(self, right: float, up: float) -> None:
        """Takes a click, measured from the widget's middle in units of its width."""


class Choice(NamedTuple):
    """A button. With a detail it reads as a row of a list."""

    label: str
    act: Callable[[], object]
    detail: str = ""
    current: bool = False

    def press(self, across: float) -> None:
        self.act()

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        panel.card(area, HOVERED if hovered else ACCENT if self.current else BUTTON)
        if self.detail:
            draw_row(panel, area, self.label, self.detail, bright=hovered or self.current)
        else:
            panel.words(self.label, area, _SMALL_LINE, TEXT, "centre")


class Caption(NamedTuple):
    """A row of a list that cannot be clicked."""

    label: str
    detail: str = ""

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        draw_row(panel, area, self.label, self.detail, bright=False)


class Note(NamedTuple):
    """A few words, which wrap."""

    text: str
    colour: Rgba = FAINT
    align: Align = "left"
    line: float = _SMALL_LINE

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        inner = area.inset(PADDING) if self.align == "left" else area
        panel.words(self.text, inner, self.line, self.colour, self.align)


class Slider(NamedTuple):
    """A value from 0 to 1, which goes to where it is clicked."""

    label: str
    value: float
    change: Callable[[float], object]

    def press(self, across: float) -> None:
        self.change(round(across * _SLIDER_STEPS) / _SLIDER_STEPS)

    def draw(self, panel: Panel, area: Area, *, hovered: bool) -> None:
        panel.card(area, BUTTON)
        panel.card(area._replace(width=area.width * self.value), HOVERED if hovered else ACCENT)
        draw_row(panel, area, self.label, f"{self.value:.0%}", bright=True)


def sentence(reason: str) -> str:
    """An error's words, fit for a page."""
    return as_line(reason[:1].upper() + reason[1:], _LONGEST_SENTENCE)


def draw_row(panel: Panel, area: Area, label: str, detail: str, *, bright: bool) -> None:
    inner = area.inset(PADDING)
    room = inner.width - panel.width_of(detail, _SMALL_LINE) - PADDING
    panel.words(panel.fitted(label, room, LINE), inner, LINE)
    if detail:
        panel.words(detail, inner, _SMALL_LINE, TEXT if bright else FAINT, "right")


def side_by_side(area: Area, widgets: Sequence[Widget], shares: Sequence[float] = ()) -> Layout:
    """Divides the area's width among the widgets, equally unless `shares` are given."""
    shares = shares or [1.0] * len(widgets)
    left, unit = area.left, (area.width + GAP) / (sum(shares) or 1)
    for widget, share in zip(widgets, shares, strict=True):
        yield Area(left, area.top, share * unit - GAP, area.height), widget
        left += share * unit


def rows_in(area: Area, height: float = ROW_HEIGHT) -> list[Area]:
    """As many rows as fit in the area, from the top."""
    count = int((area.height + GAP) / (height + GAP) + 1e-6)
    return [area._replace(top=area.top - n * (height + GAP), height=height) for n in range(count)]


class Pager:
    """Shows a long list one screen at a time."""

    def __init__(self) -> None:
        self._screen = 0

    def lay_out(self, area: Area, count: int, row: Callable[[Area, int], Layout]) -> Layout:
        """`row` lays out the item with that index, and is called only for those that show."""
        rows, first = rows_in(area), 0
        if count > len(rows):
            last_row = rows.pop()
            screens = math.ceil(count / len(rows))
            self._screen %= screens
            first = self._screen * len(rows)
            forward = Choice(f"Next ({self._screen + 1} of {screens})", lambda: self._turn(1))
            yield from side_by_side(last_row, [Choice("Previous", lambda: self._turn(-1)), forward])
        for place, index in zip(rows, range(first, count), strict=False):
            yield from row(place, index)

    def _turn(self, screens: int) -> None:
        self._screen += screens
