"""A real mouse, from the X server to the input."""

import pytest

from tests.end_to_end.test_mirror import window, xdotool
from tests.support.daemon import eventually
from worldbridge.base import maths
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.desktop.mirror import Mirror
from worldbridge.xr.desktop.window import WindowContext
from worldbridge.xr.settings import DisplaySettings

pytestmark = pytest.mark.rig


@pytest.mark.parametrize("on_a_thing", [True, False])
def test_a_drag_turns_the_view_unless_the_world_takes_it(on_a_thing):
    with WindowContext((200, 200)) as context:
        mirror, inputs = Mirror(context, DisplaySettings()), []

        def frame():
            mirror.poll("Worldbridge")
            inputs.append(input := mirror.keyboard.read(mirror.settings, 1))
            mirror.end(None, FrameState(owns_drag=on_a_thing and input.press))
            return input

        frame()
        xdotool("mousemove", "--window", window(), "100", "100", "mousedown", "1")
        xdotool("mousemove_relative", "40", "0", "click", "4")
        eventually(lambda: frame().drag and sum(input.wheel for input in inputs) == 1)
        xdotool("mouseup", "1")
        eventually(lambda: not frame().press)
    pressed = next(input for input in inputs if input.press)
    assert maths.yaw_pitch(pressed.pointer.rotation) == pytest.approx((0, 0), abs=0.02)
    assert (maths.yaw_pitch(inputs[-1].head.rotation)[0] == 0) == on_a_thing
    assert not any(input.click for input in inputs)
