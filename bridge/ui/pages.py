"""What the menu offers, and what choosing it does. Nothing here draws."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from worldbridge.app.application import App
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.address import DEMO, without_secret
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld

Page = Literal["worlds", "comfort", "pin"]
ROWS = 7
_PIN_LENGTH = 6
_COMFORT: tuple[tuple[str, str, dict[object, str]], ...] = (
    ("Movement", "smooth_movement", {True: "Stick and teleport", False: "Teleport only"}),
    ("Turning", "turning", {"snap": "Snap", "smooth": "Smooth"}),
    ("Snap angle", "snap_angle", {15.0: "15°", 30.0: "30°", 45.0: "45°", 90.0: "90°"}),
    ("Vignette", "vignette", {0.0: "Off", 0.3: "Light", 0.6: "Medium", 1.0: "Strong"}),
    ("Posture", "seated", {False: "Standing", True: "Seated"}),
    ("Steer by", "steer_by", {"head": "Head", "hand": "Left hand"}),
    ("Haptics", "haptics", {0.0: "Off", 0.5: "Light", 1.0: "Full"}),
)


class Choice(NamedTuple):
    label: str
    act: Callable[[], object]
    detail: str = ""
    current: bool = False


class Pages:
    def __init__(
        self, app: App, *, close: Callable[[], None], recentre: Callable[[], None]
    ) -> None:
        self._app, self._close, self._recentre = app, close, recentre
        self.page: Page = "worlds"
        self.remark = ""
        """A line that says what the last choice did."""
        self._screen = 0
        self._bookmarks = app.bookmarks
        self._locked_address = self._pin = ""

    def turn_to(self, page: Page) -> None:
        self.page, self._screen, self.remark = page, 0, ""
        self._bookmarks = self._app.bookmarks

    def tabs(self) -> list[Choice]:
        pages: tuple[Page, ...] = ("worlds", "comfort")
        return [Choice(p.title(), partial(self.turn_to, p), current=p == self.page) for p in pages]

    def rows(self) -> list[list[Choice]]:
        """At most `ROWS` rows, each of choices side by side. A long list has several screens."""
        if self.page == "comfort":
            return [[self._setting(*option)] for option in _COMFORT]
        if self.page == "pin":
            keys = [Choice(digit, partial(self._type, digit)) for digit in "1234567890"]
            cancel = Choice("Cancel", partial(self.turn_to, "worlds"))
            return [keys[:3], keys[3:6], keys[6:9], [cancel, keys[9], Choice("Erase", self._erase)]]
        rows = [[choice] for choice in self._destinations()]
        if len(rows) <= ROWS:
            return rows
        screens = math.ceil(len(rows) / (ROWS - 1))
        screen = self._screen % screens
        shown = rows[screen * (ROWS - 1) :][: ROWS - 1]
        back = Choice("Previous", partial(self._scroll_to, screen - 1))
        forward = Choice(f"Next ({screen + 1} of {screens})", partial(self._scroll_to, screen + 1))
        return [*shown, *([] for _ in range(ROWS - 1 - len(shown))), [back, forward]]

    def footer(self) -> list[Choice]:
        always = [Choice("Recentre", self._recentre), Choice("Close", self._close)]
        if self._app.world.request is None:
            return always
        here = [Choice("Bookmark", self._bookmark), Choice("Restart", self._restart)]
        return [*here, Choice("Leave", self._app.leave), *always]

    def _destinations(self) -> list[Choice]:
        here = self._app.world.address
        rooms = [
            Choice(
                room.name,
                partial(self._enter, room),
                "nearby, needs a PIN" if room.locked else "nearby",
                without_secret(room.address) == here,
            )
            for room in self._app.found
        ]
        marks = [Choice(m.name, partial(self._join, m.name), "bookmark") for m in self._bookmarks]
        return [*rooms, *marks, Choice("Demo", partial(self._join, DEMO), "built in", here == DEMO)]

    def _setting(self, label: str, key: str, values: dict[object, str]) -> Choice:
        value, options = getattr(self._app.settings.visitor, key), list(values)
        following = options[(options.index(value) + 1) % len(options) if value in values else 0]
        change = partial(self._app.change_setting, f"visitor.{key}", following)
        return Choice(label, change, values.get(value, str(value)))

    def _scroll_to(self, screen: int) -> None:
        self._screen = screen

    def _join(self, address: str) -> None:
        self.remark = ""
        self._app.join(address)

    def _enter(self, room: DiscoveredWorld) -> None:
        if not room.locked:
            return self._join(room.address)
        self.turn_to("pin")
        self._locked_address, self._pin = room.address, ""
        return self._type("")

    def _type(self, digit: str) -> None:
        self._pin += digit
        self.remark = "PIN: " + " ".join(
            "•" * len(self._pin) + "_" * (_PIN_LENGTH - len(self._pin))
        )
        if len(self._pin) == _PIN_LENGTH:
            self.turn_to("worlds")
            self._join(f"{self._locked_address}#pin={self._pin}")

    def _erase(self) -> None:
        self._pin = self._pin[:-1]
        self._type("")

    def _bookmark(self) -> None:
        try:
            self.remark = f"Bookmarked as {self._app.add_bookmark().name}"
        except (WorldbridgeError, OSError) as error:
            self.remark = f"Not bookmarked: {error}"
        self._bookmarks = self._app.bookmarks

    def _restart(self) -> None:
        self._app.world.simulation.spawn()
        self._close()
