"""Our session against Monado, with single answers changed to those that other runtimes may give."""

import math

import numpy as np
import pytest
import xr
from OpenGL import GL

from tests.end_to_end import watching as see
from tests.rig import remote
from tests.support.daemon import eventually
from worldbridge.core.body.hands import finger_angles, wrist_of
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.headset import controllers
from worldbridge.xr.headset.bindings import PROFILES
from worldbridge.xr.headset.headset import Headset
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.render.gl.target import RenderedFrame, Target
from worldbridge.xr.settings import DisplaySettings

pytestmark = pytest.mark.rig


class Wearer:
    """Makes shrunken frames: red, with a green square in the middle of each eye."""

    def __init__(self, rig, context):
        self.rig, self.view = rig, None
        self.headset = Headset(lambda: context, overlay=False, see_through=False)
        self._picture = None

    def frame(self):
        self.headset.poll(DisplaySettings(), 1.0)
        if frame := self.headset.begin():
            self.view = self.headset.view()
            self.headset.end(self.view and self._draw(self.view), FrameState())
        return frame and frame.input

    def until(self, test):
        return eventually(lambda: (input := self.frame()) and test(input) and input, pause=0.01)

    def focus(self):
        self.until(lambda input: input.left and self.view)
        return self.headset.session

    def _draw(self, view):
        if self._picture is None:
            target, width, height = Target(2 * view.width, view.height, 1), view.width // 2, 200
            GL.glClearNamedFramebufferfv(target.resolved, GL.GL_COLOR, 0, (1, 0, 0, 1))
            GL.glEnable(GL.GL_SCISSOR_TEST)
            for eye in (0, 1):
                GL.glScissor(eye * width + width // 2 - 10, height // 2 - 10, 20, 20)
                GL.glClearNamedFramebufferfv(target.resolved, GL.GL_COLOR, 0, (0, 1, 0, 1))
            GL.glDisable(GL.GL_SCISSOR_TEST)
            self._picture = RenderedFrame(target, 2, width, height)
        return self._picture


@pytest.fixture
def wearer(strict_runtime):
    with see.wearing() as rig, OffscreenContext() as context:
        made = Wearer(rig, context)
        yield made
        made.headset.close()


def fail_once(monkeypatch, name, error, when=lambda *_: True):
    real = getattr(xr, name)

    def call(*arguments):
        if not when(*arguments):
            return real(*arguments)
        monkeypatch.setattr(xr, name, real)
        raise error

    monkeypatch.setattr(xr, name, call)


def test_without_a_depth_swapchain_a_shrunken_picture_is_in_place(wearer, monkeypatch, caplog):
    def is_depth(_, description):
        return description.format == GL.GL_DEPTH_COMPONENT32F

    fail_once(monkeypatch, "create_swapchain", xr.SwapchainFormatUnsupportedError, is_depth)
    wearer.focus()
    assert "takes no depth (XR_ERROR_SWAPCHAIN_FORMAT_UNSUPPORTED)" in caplog.text
    wearer.until(lambda _: all(see.in_eyes(see.GREEN)))
    assert all(math.dist(spot, (240, 270)) < 2 for spot in see.in_eyes(see.GREEN))


def test_only_an_error_that_spoils_the_session_ends_it_and_each_is_named(
    wearer, monkeypatch, caplog
):
    session = wearer.focus()
    fail_once(monkeypatch, "wait_swapchain_image", xr.TimeoutExpired)
    for error, words in [
        (xr.PoseInvalidError, "refused a frame with XR_ERROR_POSE_INVALID"),
        (xr.LayerInvalidError, "takes no depth (XR_ERROR_LAYER_INVALID)"),
    ]:
        fail_once(monkeypatch, "end_frame", error)
        wearer.frame()
        assert words in caplog.text
        assert wearer.focus() is session
    fail_once(monkeypatch, "end_frame", xr.RuntimeFailureError)
    wearer.frame()
    assert wearer.headset.state == "absent"
    assert "failed a call with XR_ERROR_RUNTIME_FAILURE" in caplog.text


def test_the_headsets_recentre_is_followed_and_then_its_order_to_quit(wearer):
    session = wearer.focus()
    assert not wearer.frame().recentre
    remote.recentre()
    wearer.until(lambda input: input.recentre)
    assert not wearer.frame().recentre
    xr.request_exit_session(session._handle)
    eventually(lambda: not wearer.frame() and wearer.headset.dismissed)
    assert wearer.headset.state == "absent"


def test_a_position_that_is_not_valid_is_not_read(wearer, monkeypatch):
    session = wearer.focus()
    locate_views, locate_space = xr.locate_views, xr.locate_space

    def views_without_position(handle, query):
        state, views = locate_views(handle, query)
        state.view_state_flags = xr.ViewStateFlags.ORIENTATION_VALID_BIT
        return state, views

    def space_without_position(*arguments):
        location = locate_space(*arguments)
        location.location_flags = xr.SpaceLocationFlags.ORIENTATION_VALID_BIT
        return location

    monkeypatch.setattr(xr, "locate_views", views_without_position)
    monkeypatch.setattr(xr, "locate_space", space_without_position)
    wearer.rig.head.set((5, 5, 5), remote.yaw(90))
    wearer.rig.send()
    head = wearer.until(lambda input: input.head.rotation[1] > 0.7).head
    assert head.position == pytest.approx((0, see.EYE_HEIGHT, 0))
    for eye, z in zip(wearer.view.eyes, (0.5, -0.5), strict=True):
        assert math.dist(eye.pose.position, (0, see.EYE_HEIGHT, z * see.EYE_SEPARATION)) < 1e-4
    assert wearer.headset.session is session


def test_a_hand_that_passes_for_a_controller_with_no_menu_button_opens_it(wearer, monkeypatch):
    simple = {k: v for k, v in PROFILES["khr/simple_controller"].items() if k != "menu"}
    monkeypatch.setattr(controllers, "PROFILES", {"khr/simple_controller": simple})
    wearer.focus()
    hand = wearer.rig.left
    hand.hand_tracked, hand.trigger, hand.trigger_click = True, 1.0, True
    hand.pose.set((0, see.EYE_HEIGHT - 0.5, 0), remote.yaw(0))  # its palm is down
    wearer.rig.send()
    assert not wearer.until(lambda input: input.left.trigger).menu

    hand.pose.set((0, see.EYE_HEIGHT + 0.5, 0))
    wearer.rig.send()
    assert not wearer.until(lambda input: not input.left.trigger).menu
    hand.curl[:] = 0, 0, 0, 0.8, 0.8
    wearer.rig.send()
    assert not wearer.until(lambda input: input.menu).left.trigger


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_controller_has_a_grip_and_a_tracked_hands_fingers_curl(wearer, side):
    def bends(input):
        hand = getattr(input, side)
        if not (hand and hand.fingers):
            return None
        return np.reshape(finger_angles(side, hand, wrist_of(side, hand)), (5, 4))[:, 1:].sum(1)

    wearer.focus()
    device, place = getattr(wearer.rig, side), (0.1, 1.3, -0.4)
    device.pose.set(place, remote.yaw(0))
    wearer.rig.send()
    wearer.until(lambda input: math.dist(getattr(input, side).grip.position, place) < 0.15)
    device.active, device.hand_tracked = False, True
    wearer.rig.send()
    assert np.abs(bends(wearer.until(lambda input: bends(input) is not None))[1:]).max() < 0.5
    device.curl[:] = 1, 1, 1, 0, 0
    wearer.rig.send()
    _, index, *others = bends(wearer.until(lambda input: bends(input)[4] > 1))
    assert abs(index) < 0.5 and min(others) > 2
