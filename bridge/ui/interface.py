"""The interface as a whole: it takes the input that is meant for it, and draws its own layer."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

from worldbridge.app.application import App
from worldbridge.base import maths
from worldbridge.base.input import EditKey, Haptic, Input
from worldbridge.base.pose import Pose
from worldbridge.core.visitor.controls import Button
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.ui import overlays
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.chat_overlay import ChatOverlay
from worldbridge.ui.control_labels import ControlLabels
from worldbridge.ui.menu import Menu
from worldbridge.ui.microphone import MicrophoneButtons, draw_sign, state_of
from worldbridge.ui.panel import Area
from worldbridge.ui.pause import Pause
from worldbridge.ui.question import TravelQuestion
from worldbridge.ui.status_line import LONG_SECONDS, SHORT_SECONDS, StatusLine
from worldbridge.ui.tabletop import Tabletop
from worldbridge.ui.tape_measure import TapeMeasure, without_clicks

_OVERLAY_DISTANCE = 1.5
_HEADSET_OVERLAY_SIZE = 0.68
_HEADSET_CORNER = (-1.1, -1.0)
"""The overlays' lower left corner: clear of the gaze, and well inside any lens."""
_SIGN_SIZE = 0.14
_CHAT_SIZE = (1.5, 0.62)


class Interface:
    """In each frame call `before`, advance the app with the input that it returns, then `after`."""

    def __init__(self, app: App, *, tabletop: bool = False) -> None:
        self._app = app
        self.canvas = Canvas()
        self.menu = Menu(app)
        self._status = StatusLine(app)
        self._question = TravelQuestion(app)
        self._chat = ChatOverlay(app, self.tell)
        self._microphone_buttons = MicrophoneButtons(app.microphone)
        self._pause, self._tape, self._labels = Pause(app), TapeMeasure(), ControlLabels()
        self._input = Input()
        """The frame's input, less what pausing withholds."""
        self.tabletop = Tabletop() if tabletop else None
        self.aspect = 16 / 9
        """The mirror's width over its height, so that overlays keep to its corners."""
        self._menu_button = Button()
        self._help = self._timings = self._capturing_input = False
        self._haptics: list[Haptic] = []
        self._offered = self._loading = False
        self._set_out_for: object = None

    @property
    def is_typing(self) -> bool:
        return self.menu.is_typing or self._chat.field.focused

    def toggle_help(self) -> None:
        self._help = not self._help
        self._labels.note_keys_seen()

    def toggle_timings(self) -> None:
        self._timings = not self._timings

    def tell(self, text: str, seconds: float = SHORT_SECONDS) -> None:
        """Shows a line of news near the bottom of the view."""
        self._status.tell(text, seconds)

    def before(self, dt: float, input: Input) -> Input:
        """Gives the menu its input, and returns the input that the world is to get."""
        self._status.advance(dt)
        menu, input = self.menu, self._pause.filter(dt, input)
        self._input = input
        if self._labels.follow(input, in_menu=menu.is_open):
            self.tell("Look at a hand to see its controls.", LONG_SECONDS)
        self._open_or_close_menu(input)
        was_open, typing = menu.is_open, self.is_typing
        for typed in input.typed:
            (menu if menu.is_open else self._chat).type(typed)
            typing |= self.is_typing
        self._chat.field.focused &= not menu.is_open
        self._haptics = menu.point(input) + self._pause.haptics
        self._serve_request(input)
        answering = self._question.point(dt, input, hidden=was_open)
        push_to_talk = self._app.settings.voice.push_to_talk
        self._microphone_buttons.read(input, push_to_talk=push_to_talk, typing=typing)
        # The click that closed the menu must not reach what lay behind it.
        held = input.click or menu.click_is_down
        self._capturing_input = was_open or answering or (self._capturing_input and held)
        if typing and not self._capturing_input:
            input = Input(input.head, input.in_headset, input.left, input.right)
        elif self._capturing_input:
            recentre, menu.wants_recentring = input.recentre or menu.wants_recentring, False
            input = Input(input.head, input.in_headset, recentre=recentre)
        if self._tape.is_out:
            input = without_clicks(input)
        if self.tabletop:
            self._handle_tabletop(self.tabletop, input, dt)
        return input

    def after(self, state: FrameState, timings: Mapping[str, float]) -> None:
        """Draws the interface's layer, and adds its haptics to the world's."""
        if self._status.follow_app():
            self.menu.clear_remark()
        input, in_menu = self._input, self.menu.is_open
        news = self._status.news
        if self._tape.is_out:
            self._haptics += self._tape.point(self._app.world.scene, state.rig, input)
            self._tape.draw(self.canvas, state.rig, input.head)
            news = self._tape.prompt(input)
        self.menu.draw(self.canvas, input, news or self._status.progress)
        self._question.draw(self.canvas, input)
        self._labels.draw(self.canvas, input, in_menu=in_menu)
        self._draw_overlays(input, news, timings)
        self.canvas.finish()
        state.haptics += self._app.settings.visitor.scale_haptics(self._haptics)

    def release_buttons(self) -> None:
        """Call it when no display gives input, so that a held button leaves no microphone open."""
        self._app.microphone.talk(False, push_to_talk=True)

    def enter_world(self) -> None:
        self._offered = False
        self.menu.enter_world()
        self._tape.put_away()

    def _open_or_close_menu(self, input: Input) -> None:
        menu, pressed = self.menu, self._menu_button.pressed(input.menu)
        if self._app.paused and input.in_headset:  # where nothing could work the menu or the tape
            self._tape.put_away()
            if menu.is_open:
                self._offered = False
                menu.close()
            return
        if self._tape.is_out:
            if pressed or menu.is_open or (EditKey.ESCAPE in input.typed and not self.is_typing):
                self._tape.put_away()
        elif pressed:
            (menu.close if menu.is_open else menu.open)()
        self._offer_menu()

    def _serve_request(self, input: Input) -> None:
        match self.menu.take_request():
            case "measure":
                self._tape.take_out()
            case "show controls":
                self._labels.show_again()
                self._help = not input.in_headset
            case "hide controls":
                self._labels.dismiss()
                self._help = False
            case "pause":
                self._app.paused = True
            case "resume":
                self._app.paused = False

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
        was_loading, self._loading = self._loading, bool(self._status.progress)
        loaded = was_loading and not self._loading
        if input.recentre or situation != self._set_out_for or (loaded and not tabletop.moved):
            self._set_out_for = situation
            tabletop.set_out(world.scene, input.head)
        tabletop.handle(input, dt)
        world.simulation.rig_override = tabletop.rig

    def _draw_overlays(self, input: Input, news: str, timings: Mapping[str, float]) -> None:
        head, fov = input.head, math.radians(self._app.settings.display.fov_degrees)
        ahead = maths.rotate(head.rotation, maths.FORWARD)
        pose = Pose(maths.add(head.position, ahead, _OVERLAY_DISTANCE), head.rotation)
        unit = _HEADSET_OVERLAY_SIZE if input.in_headset else _OVERLAY_DISTANCE * math.tan(fov / 2)
        aspect = 1.2 if input.in_headset else self.aspect
        left, bottom = _HEADSET_CORNER if input.in_headset else (0.03 - aspect, -0.97)

        news, lines = news or self._status.lasting_progress, self._chat.lines()
        if self.menu.is_open:  # it has places of its own for these
            news, lines = "", []
        if news or lines or self._chat.field.focused or self._help or self._timings:
            panel, (width, height) = self.canvas.panel(pose, unit), _CHAT_SIZE
            width = min(width, -2 * left - _SIGN_SIZE)
            self._chat.draw(panel, Area(left + _SIGN_SIZE, bottom + height, width, height), lines)
            if self._help:
                overlays.draw_help(panel, aspect)
            if self._timings:
                overlays.draw_timings(panel, aspect, timings)
            if news:
                overlays.draw_news(panel, news)

        if input.in_headset and self._pause.shows:
            self._pause.draw(self.canvas.panel(pose, unit))
        elif input.pointer and self._labels.offers_keys and not (self._help or self.menu.is_open):
            overlays.draw_keys_hint(self.canvas.panel(pose, unit), aspect)

        sign = Area(left, bottom + _SIGN_SIZE, _SIGN_SIZE, _SIGN_SIZE)
        if self.menu.is_open and any(map(self.menu.covers, _aims_at_corners(sign, head, unit))):
            return  # the menu has a sign of its own
        state = state_of(self._app.microphone)
        self.canvas.sign((sign, state), pose, unit, lambda panel: draw_sign(panel, sign, state))


def _aims_at_corners(area: Area, head: Pose, unit: float) -> Iterator[Pose]:
    """The rays from the eyes through the corners of an area of the overlays' panel."""
    for x, y in product((area.left, area.left + area.width), (area.top, area.top - area.height)):
        way = maths.rotate(head.rotation, (x * unit, y * unit, -_OVERLAY_DISTANCE))
        yield Pose(head.position, maths.looking(way))
