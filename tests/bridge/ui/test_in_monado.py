"""A real daemon in a real OpenXR runtime, worked only by its controllers."""

import pytest

from tests.rig.remote import Remote
from tests.support.daemon import Daemon, eventually
from worldbridge.base import maths
from worldbridge.control import client
from worldbridge.settings import change_setting, load_settings

pytestmark = pytest.mark.rig
EYES = (0.0, 1.6, 0.0)
# Angles to the left and upwards, from the eyes.
SETTINGS_TAB, SNAP_ANGLE_ROW = (-0.41, 0.22), (0.0, -0.1)


def hold(rig, frames=4):
    """Keeps the controls as they are until the daemon has seen them."""
    rig.send()
    first = client.status().frames
    eventually(lambda: client.status().frames >= first + frames)


def tap(rig, hand, control):
    for level in (1, 0):
        setattr(hand, control, level)
        hold(rig)


def test_walking_teleporting_and_the_menu(monado, yard, tmp_path):
    change_setting("discovery.browse", False)
    change_setting("render.scale", 0.25)  # nobody looks at the picture
    change_setting("render.samples", 1)
    change_setting("render.shadows", False)
    with Remote() as rig, Daemon(tmp_path / "daemon.log", yard) as daemon:
        rig.reset()
        rig.head.set(EYES, (0, 0, 0, 1))
        rig.left.active = rig.right.active = True
        eventually(lambda: client.status().headset == "running")
        daemon.live_world()

        rig.left.thumbstick[1] = 1
        rig.send()
        eventually(lambda: daemon.live_world().position[2] < -2.2)
        hold(rig, 20)
        assert daemon.live_world().position[1:] == pytest.approx((1.6, -2.26), abs=0.05)

        rig.left.thumbstick[1] = 0
        rig.right.pose.set(EYES, maths.from_yaw_pitch(3.1416, -0.3))
        for push in (1, 0):
            rig.right.thumbstick[1] = push
            hold(rig)
        assert daemon.live_world().position[2] > 0

        tap(rig, rig.left, "b_click")
        for angles in (SETTINGS_TAB, SNAP_ANGLE_ROW):
            rig.right.pose.set(EYES, maths.from_yaw_pitch(*angles))
            tap(rig, rig.right, "trigger")
        eventually(lambda: load_settings().visitor.snap_angle == 45)
        rig.reset()
