"""What the menu needs from a page, and what a page may ask of the menu."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

from worldbridge.app.application import App
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Choice, Layout

Request = Literal["nothing", "measure", "show controls", "hide controls", "pause", "resume"]
"""What a page may ask of the interface as it closes the menu."""
ON_OFF: dict[object, str] = {True: "On", False: "Off"}


class Page(ABC):
    """A page with a tab lasts as long as the menu, so it must keep nothing of a world."""

    title: str
    outlasts_world = False
    """It stays open when the world changes, which it may have asked for."""
    field: TextField | None = None
    """The field that takes the typing. The page may change it, and so does a click on another."""

    def __init__(self, app: App, turn_to: "Callable[[Page], None]") -> None:
        self.app, self.turn_to = app, turn_to
        self.remark = ""
        """A line under the title, which says what the last choice did."""
        self.request: Request | None = None

    def refresh(self) -> None:
        """Called when the page opens, and when the menu has changed what it may show."""
        self.remark = ""

    def leave(self) -> None:  # noqa: B027
        """Called when the page goes out of sight."""

    @abstractmethod
    def lay_out(self, area: Area) -> Layout:
        """The page's widgets for this frame. The area is lower while a keyboard shows."""

    def close_menu(self, request: Request = "nothing") -> None:
        self.request = request

    def join(self, address: str) -> None:
        """The remark makes way for the visit's progress."""
        self.remark = ""
        self.app.join(address)

    def setting(self, label: str, key: str, values: Mapping[object, str]) -> Choice:
        """A row that shows a setting, and moves it on to the next of its values."""
        table, name = key.split(".")
        value, options = getattr(getattr(self.app.settings, table), name), list(values)
        following = options[(options.index(value) + 1) % len(options) if value in values else 0]
        change = partial(self.app.change_setting, key, following)
        return Choice(label, change, values.get(value, str(value)))
