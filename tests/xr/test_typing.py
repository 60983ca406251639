"""Real key presses, from the X server to the input."""

import pytest

from tests.end_to_end.test_mirror import window, xdotool
from tests.support.daemon import eventually
from worldbridge.base.input import EditKey
from worldbridge.xr.desktop.mirror import Mirror
from worldbridge.xr.desktop.window import WindowContext, glfw
from worldbridge.xr.settings import DisplaySettings

pytestmark = pytest.mark.rig


def test_letters_edits_and_a_paste_arrive_in_order_and_change_no_view():
    with WindowContext((64, 64)) as context:
        mirror, typed = Mirror(context, DisplaySettings()), []
        mirror.keyboard.typing, mode = True, mirror.mode

        def entered():
            mirror.poll("Worldbridge")
            typed.extend(mirror.keyboard.read(mirror.settings, 1).typed)
            return EditKey.ENTER in typed

        window()
        glfw.set_clipboard_string(None, "Привет")
        xdotool("key", "v", "shift+a", "BackSpace", "ctrl+v", "Return")
        eventually(entered)
    assert (typed, mirror.mode) == (["v", "A", EditKey.BACKSPACE, "Привет", EditKey.ENTER], mode)
