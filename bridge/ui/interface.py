"""The interface as a whole: it takes the input that is meant for it, and draws its own layer."""

import math
from collections.abc import Mapping

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.input import Haptic, Input
from worldbridge.base.pose import Pose
from worldbridge.core.simulation import softened
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.ui import overlays
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.menu import Menu
from worldbridge.ui.tabletop import Tabletop

_NEWS_SECONDS, _ERROR_SECONDS = 3.0, 8.0
_PROGRESS_DELAY = 1.5
"""Loading that takes fewer seconds than this shows no progress."""
_PROGRESS_INTERVAL = 0.5
"""Seconds between changes to its figures, so that they can be read."""
_OVERLAY_DISTANCE = 1.5
_HEADSET_OVERLAY_SIZE = 0.55


class Interface:
    """In each frame call `before`, advance the app with the input that it returns, then `after`."""

    def __init__(self, app: App, *, tabletop: bool = False) -> None:
        self._app = app
        self.canvas = Canvas()
        self.menu = Menu(app)
        self.tabletop = Tabletop() if tabletop else None
        self.aspect = 16 / 9
        """The mirror's width over its height, so that overlays keep to its corners."""
        self._menu_button = Button()
        self._help = self._timings = self._capturing_input = False
        self._haptics: list[Haptic] = []
        self._clock = self._news_until = self._progress_due = self._idle_at = 0.0
        self._news = self._progress = self._error = ""
        self._offered = self._loading = False
        self._set_out_for: object = None

    def toggle_help(self) -> None:
        self._help = not self._help

    def toggle_timings(self) -> None:
        self._timings = not self._timings

    def tell(self, text: str, seconds: float = _NEWS_SECONDS) -> None:
        """Shows a line of news near the bottom of the view."""
        self._news, self._news_until = text, self._clock + seconds

    def before(self, dt: float, input: Input) -> Input:
        """Gives the menu its input, and returns the input that the world is to get."""
        self._clock += dt
        menu = self.menu
        if self._menu_button.pressed(input.menu):
            menu.close() if menu.is_open else menu.open()
        self._offer_menu()
        was_open, self._haptics = menu.is_open, menu.point(input)
        # The click that closed the menu must not reach what lay behind it.
        held = input.click or any(hand.trigger > 0.1 for _, hand in hands_of(input))
        self._capturing_input = was_open or (self._capturing_input and held)
        if self._capturing_input:
            recentre, menu.wants_recentring = input.recentre or menu.wants_recentring, False
            input = Input(input.head, input.in_headset, recentre=recentre)
        if self.tabletop:
            self._handle_tabletop(self.tabletop, input, dt)
        return input

    def after(self, state: FrameState, input: Input, timings: Mapping[str, float]) -> None:
        """Draws the interface's layer, and adds its haptics to the world's."""
        self._follow_app()
        self._draw_overlays(input, timings)
        self.menu.draw(self.canvas, input, self._progress)
        self.canvas.finish()
        state.haptics += softened(self._haptics, self._app.settings.visitor)

    def enter_world(self) -> None:
        self._offered = False
        if self._app.world.request:
            self.menu.close()

    def _offer_menu(self) -> None:
        """Opens the menu, once, when there is no world to show."""
        world = self._app.world
        if not self._offered and (world.request is None or world.status.state == "failed"):
            self._offered = True
            self.menu.open()

    def _handle_tabletop(self, tabletop: Tabletop, input: Input, dt: float) -> None:
        world = self._app.world
        # It is set out again for a new world or display, and after loading if nobody moved it.
        situation = (id(world), world.arrived, input.in_headset)
        loaded, self._loading = self._loading and not self._progress, bool(self._progress)
        if input.recentre or situation != self._set_out_for or (loaded and not tabletop.moved):
            self._set_out_for = situation
            tabletop.set_out(world.scene, input.head)
        tabletop.handle(input, dt)
        world.simulation.rig_override = tabletop.rig

    def _follow_app(self) -> None:
        app = self._app
        if app.error != self._error:
            self._error = app.error
            self.tell(app.error, _ERROR_SECONDS)
        progress = app.progress
        if self._clock >= self._progress_due or not (progress and self._progress):
            self._progress_due = self._clock + _PROGRESS_INTERVAL
            self._progress = progress[:1].upper() + progress[1:]
        if not self._progress:
            self._idle_at = self._clock

    def _draw_overlays(self, input: Input, timings: Mapping[str, float]) -> None:
        waiting = self._clock - self._idle_at > _PROGRESS_DELAY
        news = self._news if self._clock < self._news_until else self._progress * waiting
        if self.menu.is_open:  # it has a line of its own for this
            news = ""
        if not (news or self._help or self._timings):
            return
        head, fov = input.head, math.radians(self._app.settings.display.fov_degrees)
        ahead = maths.rotate(head.rotation, maths.FORWARD)
        pose = Pose(maths.add(head.position, ahead, _OVERLAY_DISTANCE), head.rotation)
        unit = _HEADSET_OVERLAY_SIZE if input.in_headset else _OVERLAY_DISTANCE * math.tan(fov / 2)
        panel = self.canvas.panel(pose, unit)
        aspect = 1.2 if input.in_headset else self.aspect
        if self._help:
            overlays.draw_help(panel, aspect)
        if self._timings:
            overlays.draw_timings(panel, aspect, timings)
        if news:
            overlays.draw_news(panel, news)
