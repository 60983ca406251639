import json
import math
import os
import subprocess
import sys

import pytest

from tests.end_to_end import watching as see
from tests.end_to_end.watching import BLUE, GREEN, RED, card, projected
from tests.rig import remote
from tests.rig.desktops import desktop
from tests.support.daemon import PROGRAM, eventually, write_world
from worldbridge.control import client
from worldbridge.settings import change_setting

pytestmark = pytest.mark.rig
AHEAD = [projected((0, 0, -2), side) for side in (0, 1)]
HIDE = {"on": {"event": "click", "max_distance": 9}, "action": {"action": "hide"}}


@pytest.fixture(autouse=True)
def light_settings(strict_runtime):
    """`test_main_job.py` and `test_desktops.py` draw with the defaults."""
    change_setting("discovery.browse", False)
    change_setting("render.samples", 1)
    change_setting("render.shadows", False)


def world_of(folder, *things):
    return write_world(folder / "test.world", [see.floor(), *things], camera=see.CAMERA)


def test_egl_with_no_desktop_asymmetric_canted_eyes_and_a_frozen_runtime(tmp_path):
    fovs = (-0.85, 0.6, 0.7, -0.8), (-0.6, 0.85, 0.7, -0.8)
    with (
        desktop("none") as (environment, *_),
        see.wearing(fovs, cant=8),
        see.clean_daemon(tmp_path, world_of(tmp_path, card(1, RED)), env=environment),
    ):
        places = [projected((0, 0, -2), side, yaw=8 - 16 * side) for side in (0, 1)]
        see.wait_to_see(RED, places)
        remote.service("freeze")
        try:
            eventually(lambda: client.status().headset == "stalled")
        finally:
            remote.service("thaw")
        eventually(lambda: client.status().headset == "running")


def test_the_stick_walks_and_turns_and_a_tracked_hand_pinches(tmp_path):
    wall = card(1, RED, z=-6, side=12, triggers=[HIDE])
    with (
        see.wearing() as rig,
        see.clean_daemon(tmp_path, world_of(tmp_path, wall, card(2, BLUE, z=-5))),
    ):
        see.wait_to_see(BLUE, [projected((0, 0, -5), side) for side in (0, 1)])
        rig.left.thumbstick[:] = 0, 0.6
        rig.send()
        eventually(lambda: client.status().worlds[0].position[2] < -0.5)
        rig.left.thumbstick[:], rig.right.thumbstick[:] = (0, 0), (1, 0)
        rig.send()
        eventually(lambda: (left := see.in_eyes(BLUE)[0]) and left[0] < 120)

        rig.right.thumbstick[:] = 0, 0
        rig.right.pose.set((0.15, 1.5, -0.4), remote.yaw(0))
        rig.right.active, rig.right.hand_tracked = False, True
        for curl in [0.0, 0.5, 0.6, 0.7, 0.8, 1.0]:
            rig.right.curl[:] = 0, 0, 0, curl, curl
            rig.send()
            frames = client.status().frames
            eventually(lambda frames=frames: client.status().frames > frames + 3)
        eventually(lambda: not any(see.in_eyes(RED)))


def test_an_overlay_shows_over_another_program(tmp_path):
    below = world_of(tmp_path / "below", card(1, GREEN, z=-4, side=2))
    (tmp_path / "run").mkdir(mode=0o700)
    (tmp_path / "run" / "monado_comp_ipc").symlink_to(
        f"{os.environ['XDG_RUNTIME_DIR']}/monado_comp_ipc"
    )
    apart = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path / "run")}
    with (
        see.wearing(),
        subprocess.Popen([*PROGRAM, "view", below, "--no-mirror"], env=apart) as other,
    ):
        try:
            eventually(lambda: all(see.in_eyes(GREEN)))
            with see.clean_daemon(tmp_path, world_of(tmp_path, card(1, RED)), "--overlay"):
                see.wait_to_see(RED, AHEAD)
                assert all(see.in_eyes(GREEN))
        finally:
            other.kill()


def test_the_runtime_takes_the_bindings_of_every_controller_and_a_haptic_pulse():
    script = """
import json, time
from worldbridge.base.input import Haptic
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.headset.headset import Headset
from worldbridge.xr.settings import DisplaySettings
headset = Headset(lambda context=OffscreenContext(): context, overlay=False, see_through=True)
while not headset.session:
    headset.poll(DisplaySettings(), 1.0)
    assert not headset.failure
    time.sleep(0.02)
for _ in range(30):
    headset.poll(DisplaySettings(), 1.0)
    if frame := headset.begin():
        headset.end(None, FrameState(haptics=(Haptic("left", 0.5, 0.02),)))
print("RESULT", json.dumps([headset.session.controllers.profiles, frame.input.left.aim.position]))
headset.close()
"""
    with see.wearing():
        result = subprocess.run(
            [sys.executable, "-P", "-c", script], capture_output=True, text=True
        )
    assert "VALID_ERROR" not in result.stdout + result.stderr
    assert "offers no passthrough" in result.stderr
    profiles, left_hand = json.loads(result.stdout.partition("RESULT")[2].splitlines()[0])
    assert len(profiles) == 4
    assert math.dist(left_hand, (0, 1, 1)) < 0.2
