"""The keyboard and mouse, acting as a headset on a standing person."""

import math
from collections import deque
from typing import Any

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT, EditKey, Input, Typed
from worldbridge.base.pose import Pose
from worldbridge.xr.desktop.window import glfw
from worldbridge.xr.settings import DisplaySettings

_DRAG_PIXELS = 5
_STEEPEST = math.radians(89)
_MOST_TYPED = 2000
_MOST_NOTCHES = 20.0
_EDIT_KEYS = {
    glfw.KEY_ENTER: EditKey.ENTER,
    glfw.KEY_KP_ENTER: EditKey.ENTER,
    glfw.KEY_ESCAPE: EditKey.ESCAPE,
    glfw.KEY_BACKSPACE: EditKey.BACKSPACE,
    glfw.KEY_DELETE: EditKey.DELETE,
    glfw.KEY_LEFT: EditKey.LEFT,
    glfw.KEY_RIGHT: EditKey.RIGHT,
    glfw.KEY_HOME: EditKey.HOME,
    glfw.KEY_END: EditKey.END,
}


def read_clipboard() -> str:
    """The desktop's clipboard, less a line break at its end. It needs a window to be open."""
    no_window: Any = None
    pasted: Any = glfw.get_clipboard_string(no_window) or b""
    return str(pasted.decode(errors="replace").rstrip("\r\n"))


class Keyboard:
    def __init__(self, window: Any) -> None:
        self._window = window
        self._held: set[int] = set()
        self.pressed: set[int] = set()
        """Keys and buttons that went down since the last `read`, however briefly."""
        self._yaw = self._pitch = 0.0
        self._cursor: tuple[float, float] | None = None
        self._dragged = [0.0, 0.0]
        self._travel = 0.0
        self._clicked = False
        self._left_dragged = [0.0, 0.0]
        self._pressed_at: tuple[float, float] | None = None
        self._scrolled = 0.0
        self.world_owns_drag = False
        """Set it after each frame: whether the left button is carrying something."""
        self._typed: deque[Typed] = deque(maxlen=_MOST_TYPED)
        self.typing = False
        """Set it while a text field has the keys, so that letters are only letters."""
        glfw.set_key_callback(window, self._on_keyboard)
        glfw.set_char_callback(window, lambda _, point: self._typed.append(chr(point)))
        glfw.set_mouse_button_callback(
            window, lambda _, button, action, mods: self._on_key(button, action)
        )
        glfw.set_cursor_pos_callback(window, self._on_cursor)
        glfw.set_scroll_callback(window, self._on_scroll)

    def level(self) -> None:
        """Looks straight ahead again, as on arriving in a world."""
        self._yaw = self._pitch = 0.0

    def read(self, settings: DisplaySettings, halves: int) -> Input:
        """`halves` is how many pictures the window shows side by side."""
        pressed, down = self.pressed, self._held | self.pressed
        # A new press turns nothing until the world has had a frame to say what it is on.
        fresh = glfw.MOUSE_BUTTON_LEFT in pressed
        looked = not (fresh or self.world_owns_drag)
        across, downward = (
            math.radians((right + left * looked) * settings.mouse_degrees)
            for right, left in zip(self._dragged, self._left_dragged, strict=True)
        )
        self._yaw -= across
        self._pitch = max(-_STEEPEST, min(self._pitch - downward, _STEEPEST))
        head = Pose((0.0, STANDING_EYE_HEIGHT, 0.0), maths.from_yaw_pitch(self._yaw, self._pitch))

        def axis(positive: set[int], negative: set[int]) -> float:
            return float(bool(down & positive) - bool(down & negative))

        shift = bool(down & {glfw.KEY_LEFT_SHIFT, glfw.KEY_RIGHT_SHIFT})
        control = bool(down & {glfw.KEY_LEFT_CONTROL, glfw.KEY_RIGHT_CONTROL})
        cursor = self._pressed_at if fresh else self._cursor
        result = Input(
            head=head,
            menu=glfw.KEY_TAB in down,
            recentre=glfw.KEY_R in down,
            move=(
                axis({glfw.KEY_D, glfw.KEY_RIGHT}, {glfw.KEY_A, glfw.KEY_LEFT}),
                axis({glfw.KEY_SPACE}, {glfw.KEY_C}),
                axis({glfw.KEY_W, glfw.KEY_UP}, {glfw.KEY_S, glfw.KEY_DOWN}),
            ),
            run=shift,
            jump=glfw.KEY_SPACE in down,
            toggle_flight=glfw.KEY_F in pressed,
            turn=(glfw.KEY_E in pressed) - (glfw.KEY_Q in pressed),
            pointer=self._pointer(cursor, head, math.radians(settings.fov_degrees), halves),
            click=self._clicked,
            press=glfw.MOUSE_BUTTON_LEFT in down,
            drag=glfw.MOUSE_BUTTON_LEFT in down and self._travel > _DRAG_PIXELS,
            wheel=self._scrolled * (not (shift or control)),
            twist=(self._scrolled * shift, self._scrolled * control),
            strike=bool(pressed & {glfw.KEY_X, glfw.MOUSE_BUTTON_MIDDLE}),
            teleport=glfw.KEY_T in down,
        )
        self._dragged, self._clicked, self._scrolled = [0.0, 0.0], False, 0.0
        if not fresh:
            self._left_dragged = [0.0, 0.0]
        return self.add_to(result)

    def add_to(self, input: Input) -> Input:
        """Adds the typing and the microphone's keys, which work beside a headset too."""
        down, typed = self._held | self.pressed, tuple(self._typed)
        self._typed.clear()
        self.pressed = set()
        return structs.replace(input, typed=typed, mute=glfw.KEY_M in down, talk=glfw.KEY_G in down)

    def _pointer(
        self, cursor: tuple[float, float] | None, head: Pose, fov: float, halves: int
    ) -> Pose:
        width, height = glfw.get_window_size(self._window)
        if cursor is None or not width * height:
            return head
        share = width / halves
        x, y = cursor[0] - share / 2, height / 2 - cursor[1]
        x -= share * (halves > 1 and cursor[0] >= share)
        direction = maths.rotate(head.rotation, (x, y, -height / 2 / math.tan(fov / 2)))
        return Pose(head.position, maths.looking(direction))

    def _on_keyboard(self, _: Any, key: int, code: int, action: int, modifiers: int) -> None:
        self._on_key(key, action)
        edit = _EDIT_KEYS.get(key)
        if action == glfw.RELEASE or (action == glfw.REPEAT and edit is EditKey.ENTER):
            return
        if edit:
            self._typed.append(edit)
        elif self.typing and _is_paste(key, code, modifiers):
            self._typed.append(read_clipboard())

    def _on_key(self, key: int, action: int) -> None:
        if action == glfw.PRESS:
            self._held.add(key)
            self.pressed.add(key)
            if key == glfw.MOUSE_BUTTON_LEFT:
                self._travel, self._pressed_at = 0.0, self._cursor
        elif action == glfw.RELEASE:
            self._held.discard(key)
            self._clicked |= key == glfw.MOUSE_BUTTON_LEFT and self._travel <= _DRAG_PIXELS

    def _on_cursor(self, _: Any, x: float, y: float) -> None:
        if self._cursor and self._held & {glfw.MOUSE_BUTTON_LEFT, glfw.MOUSE_BUTTON_RIGHT}:
            self._travel += math.dist(self._cursor, (x, y))
            right = glfw.MOUSE_BUTTON_RIGHT in self._held
            if right or self._travel > _DRAG_PIXELS:
                dragged = self._dragged if right else self._left_dragged
                dragged[0] += x - self._cursor[0]
                dragged[1] += y - self._cursor[1]
        self._cursor = x, y

    def _on_scroll(self, _: Any, across: float, away: float) -> None:
        # Some desktops turn the wheel sideways while Shift is down.
        self._scrolled = max(-_MOST_NOTCHES, min(self._scrolled + (away or across), _MOST_NOTCHES))


def _is_paste(key: int, code: int, modifiers: int) -> bool:
    """Shift+Insert, or Control with the layout's own V. A layout without one uses V's place."""
    if key == glfw.KEY_INSERT:
        return bool(modifiers & glfw.MOD_SHIFT)
    if not modifiers & glfw.MOD_CONTROL:
        return False
    name = glfw.get_key_name(key, code) or ""
    return bool(name == "v" if name.isascii() else key == glfw.KEY_V)
