"""The menu's panel: where it is, what each pointer is on, and where the typing goes."""

import math
from collections import defaultdict
from functools import partial

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import EditKey, Haptic, Input, Side, Typed
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Quat
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.keyboard import OnScreenKeyboard
from worldbridge.ui.microphone import draw_sign, state_of
from worldbridge.ui.pages.account import AccountPage
from worldbridge.ui.pages.address import AddressPage
from worldbridge.ui.pages.chat import ChatPage
from worldbridge.ui.pages.comfort import ComfortPage
from worldbridge.ui.pages.files import FilesPage
from worldbridge.ui.pages.host import HostPage
from worldbridge.ui.pages.map import MapPage
from worldbridge.ui.pages.page import Page, Request
from worldbridge.ui.pages.people import PeoplePage
from worldbridge.ui.pages.places import PlacesPage
from worldbridge.ui.pages.quality import QualityPage
from worldbridge.ui.pages.scripts import ScriptsPage
from worldbridge.ui.pages.sound import SoundPage
from worldbridge.ui.pages.tools import ToolsPage
from worldbridge.ui.pages.worlds import RecentPage, WorldsPage
from worldbridge.ui.panel import ALARM, BACKGROUND, FAINT, TEXT, Area, intersect, shorten
from worldbridge.ui.pointers import pointers_of
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Choice, Layout, Pressable, Surface, Widget, rows_in, side_by_side

TABS: dict[str, tuple[type[Page], ...]] = {
    "Worlds": (WorldsPage, PlacesPage, RecentPage, FilesPage, AddressPage, HostPage),
    "Map": (MapPage,),
    "Chat": (ChatPage,),
    "People": (PeoplePage,),
    "Tools": (ToolsPage,),
    "Settings": (ComfortPage, SoundPage, QualityPage, ScriptsPage, AccountPage),
}
"""A tab that has several pages lists them down its left side."""

_PANEL = Area(-0.61, 0.56, 1.22, 1.06)
_TITLE = Area(-0.57, 0.548, 1.06, 0.07)
_MICROPHONE = Area(0.5, 0.548, 0.07, 0.07)
_TABS = Area(-0.57, 0.468, 1.14, 0.066)
_STATUS = Area(-0.57, 0.395, 1.14, 0.1)
_BODY = Area(-0.57, 0.285, 1.14, 0.64)
_SIDE = _BODY._replace(width=0.19)
_BODY_BESIDE = Area(-0.35, 0.285, 0.92, 0.64)
_FOOTER = Area(-0.57, -0.39, 1.14, 0.07)
# The keyboard takes the footer's place, and some of the body's.
_PANEL_WHILE_TYPING = _PANEL._replace(height=1.19)
_BODY_HEIGHT_WHILE_TYPING = 0.45
_KEYBOARD_TOP, _KEYBOARD_HEIGHT = -0.18, 0.42
_DISTANCE = 1.2
_HEADSET_SIZE = 1.1
_HEADSET_DIP = 0.15
_FARTHEST = 2.5
"""If the user walks farther than this from it, it comes back in front of them."""


class Menu:
    def __init__(self, app: App) -> None:
        self._app = app
        self._tabs = {
            title: [kind(app, self.turn_to) for kind in kinds] for title, kinds in TABS.items()
        }
        self._page: Page
        self._reset_tabs()
        self.keyboard = OnScreenKeyboard(self.type, partial(self._focus_on, None))
        self._focus: TextField | None = None
        self.is_open = self.click_is_down = False
        self.wants_recentring = False
        self._pose: Pose | None = None
        self._size = 1.0
        self._in_headset = False
        self._buttons: defaultdict[Side | None, Button] = defaultdict(Button)
        self._panel = _PANEL
        self._layout: list[tuple[Area, Widget]] = []
        self._hovered: dict[Side | None, Area] = {}
        self._distances: dict[Side | None, float] = {}

    @property
    def is_typing(self) -> bool:
        return self._focus is not None

    def open(self) -> None:
        """Opens at the page that was last used in this world."""
        self.is_open, self._pose = True, None
        self.turn_to(self._last_used[self._tab])

    def close(self) -> None:
        self.is_open, self._layout = False, []
        self._page.leave()
        self._focus_on(None)

    def enter_world(self) -> None:
        if not (self.is_open and self._page.outlasts_world):
            self.close()
            self._reset_tabs()

    def turn_to(self, page: Page) -> None:
        """A page that no tab lists, such as a question, shows under the current one."""
        for title, pages in self._tabs.items():
            if page in pages:
                self._tab, self._last_used[title] = title, page
        self._page.leave()
        self._page = page
        page.refresh()
        self._focus_on(page.field)

    def take_request(self) -> Request | None:
        """Closes the menu if its page has asked for that, and returns what else the page wants."""
        request, self._page.request = self._page.request, None
        if request:
            self.close()
        return request

    def clear_remark(self) -> None:
        """Makes way for an error, which shows in the same place."""
        self._page.remark = ""

    def type(self, typed: Typed) -> None:
        if typed is EditKey.ESCAPE:
            self.close()
        elif self._focus:
            field = self._page.field
            self._focus.type(typed)
            if self._page.field is not field:
                self._focus_on(self._page.field)

    def point(self, input: Input) -> list[Haptic]:
        """Hovers and clicks. Call it in every frame, so that a trigger held already is no click."""
        pointers = pointers_of(input, with_mouse=bool(input.pointer) or not input.in_headset)
        clicks = {side for side, _, level in pointers if self._buttons[side].pressed(level)}
        self.click_is_down = any(self._buttons[side].down for side, _, _ in pointers)
        if not self.is_open:
            return []
        pose, self._layout = self._place(input), list(self._lay_out())
        before, self._hovered, self._distances, haptics = self._hovered, {}, {}, []
        for side, aim, _ in pointers:
            hit = intersect(pose, self._size, aim)
            if hit is None or not self._panel.holds(*hit[:2]):
                continue
            x, y, self._distances[side] = hit
            for area, widget in self._layout:
                if area.holds(x, y) and isinstance(widget, Pressable | Surface):
                    self._hovered[side] = area
                    if side in clicks:
                        self._press(widget, area, x, y)
                    if side and (side in clicks or before.get(side) != area):
                        haptics.append(Haptic(side, 0.6 if side in clicks else 0.15, 0.02))
        return haptics

    def covers(self, aim: Pose) -> bool:
        hit = self.is_open and self._pose and intersect(self._pose, self._size, aim)
        return bool(hit and self._panel.holds(*hit[:2]))

    def draw(self, canvas: Canvas, input: Input, news: str) -> None:
        if not (self.is_open and self._pose):
            return
        app, remark = self._app, self._page.remark
        panel = canvas.panel(self._pose, self._size)
        panel.card(self._panel, BACKGROUND)
        panel.words(
            panel.fitted(app.world.name or "Worldbridge", _TITLE.width, 0.056), _TITLE, 0.056
        )
        draw_sign(panel, _MICROPHONE, state_of(app.microphone))
        status = remark or app.error or news or app.world.address or "Choose a world."
        colour = TEXT if remark else ALARM if app.error else FAINT
        panel.words(shorten(status, 190), _STATUS, 0.03, colour)
        for area, widget in self._layout:
            widget.draw(panel, area, hovered=area in self._hovered.values())
        for side, hand in hands_of(input):
            distance = self._distances.get(side)
            lit = distance is not None
            draw_ray(canvas.entities, side, hand.aim, distance, 1.0, lit=lit, on_top=True)

    def _reset_tabs(self) -> None:
        self._last_used = {title: pages[0] for title, pages in self._tabs.items()}
        self._tab, self._page = next(iter(self._last_used.items()))

    def _press(self, widget: Pressable | Surface, area: Area, x: float, y: float) -> None:
        across = (x - area.left) / area.width
        if isinstance(widget, Surface):
            widget.press_at(across - 0.5, (y - area.top + area.height / 2) / area.width)
            return
        if isinstance(widget, TextField):
            self._page.field = widget
            self._focus_on(widget)
        widget.press(across)

    def _focus_on(self, field: TextField | None) -> None:
        if self._focus:
            self._focus.focused = False
        self._focus = field
        if field:
            field.focused = True

    def _place(self, input: Input) -> Pose:
        """In a headset it stays where it opened. In the mirror it follows the view."""
        head, pose = input.head, self._pose
        if not input.in_headset:
            self._size = (
                1.7 * _DISTANCE * math.tan(math.radians(self._app.settings.display.fov_degrees) / 2)
            )
            pose = _in_front_of(head, head.rotation)
        elif not (pose and self._in_headset) or math.dist(pose.position, head.position) > _FARTHEST:
            self._size = _HEADSET_SIZE
            pose = _in_front_of(
                head, maths.from_yaw_pitch(maths.yaw_pitch(head.rotation)[0], -_HEADSET_DIP)
            )
        self._pose, self._in_headset = pose, input.in_headset
        return pose

    def _lay_out(self) -> Layout:
        tabs = [
            Choice(title, partial(self.turn_to, page), current=title == self._tab)
            for title, page in self._last_used.items()
        ]
        yield from side_by_side(_TABS, tabs)
        body, pages = _BODY, self._tabs[self._tab]
        if len(pages) > 1:
            body, current = _BODY_BESIDE, self._last_used[self._tab]
            for row, page in zip(rows_in(_SIDE), pages, strict=False):
                yield row, Choice(page.title, partial(self.turn_to, page), current=page is current)
        if self._focus and self._in_headset:
            self._panel = _PANEL_WHILE_TYPING
            yield from self._page.lay_out(body._replace(height=_BODY_HEIGHT_WHILE_TYPING))
            keys = body._replace(top=_KEYBOARD_TOP, height=_KEYBOARD_HEIGHT)
            yield from self.keyboard.lay_out(keys, for_address=self._focus.for_address)
        else:
            self._panel = _PANEL
            yield from self._page.lay_out(body)
            yield from side_by_side(_FOOTER, self._footer())

    def _footer(self) -> list[Choice]:
        always = [Choice("Recentre", self._recentre), Choice("Close", self.close)]
        back = [Choice("Back", self._app.go_back)] if self._app.previous else []
        if self._app.world.request is None:
            return [*back, *always]
        here = [Choice("Bookmark", self._bookmark), Choice("Restart", self._restart)]
        return [*back, *here, Choice("Leave", self._app.leave), *always]

    def _recentre(self) -> None:
        self.wants_recentring, self._pose = True, None

    def _bookmark(self) -> None:
        try:
            remark = f"Bookmarked as {self._app.add_bookmark().name}"
        except (WorldbridgeError, OSError) as error:
            remark = f"Not bookmarked: {error}"
        self.turn_to(self._page)
        self._page.remark = remark

    def _restart(self) -> None:
        self._app.world.simulation.spawn()
        self.close()


def _in_front_of(head: Pose, facing: Quat) -> Pose:
    return Pose(maths.add(head.position, maths.rotate(facing, maths.FORWARD), _DISTANCE), facing)
