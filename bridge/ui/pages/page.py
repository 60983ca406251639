"""What the menu needs from a page, and what a page may ask of the menu."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial

from worldbridge.app.application import App
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Choice, Layout


class Page(ABC):
    """A page with a tab lasts as long as the menu, so it must keep nothing of a world."""

    title: str
    field: TextField | None = None
    """The field that takes the typing when the page opens. Clicking another moves the focus."""

    def __init__(self, app: App, turn_to: "Callable[[Page], None]") -> None:
        self.app, self.turn_to = app, turn_to
        self.remark = ""
        """A line under the title, which says what the last choice did."""

    def refresh(self) -> None:
        """Called when the page opens, and when the menu has changed what it may show."""
        self.remark = ""

    @abstractmethod
    def lay_out(self, area: Area) -> Layout:
        """The page's widgets for this frame. The area is lower while a keyboard shows."""

    def setting(self, label: str, key: str, values: Mapping[object, str]) -> Choice:
        """A row that shows a setting, and moves it on to the next of its values."""
        table, name = key.split(".")
        value, options = getattr(getattr(self.app.settings, table), name), list(values)
        following = options[(options.index(value) + 1) % len(options) if value in values else 0]
        change = partial(self.app.change_setting, key, following)
        return Choice(label, change, values.get(value, str(value)))
