import math
import subprocess

import pytest
from PIL import Image

from tests.end_to_end import watching as see
from tests.end_to_end.watching import GREEN, RED, card
from tests.rig import remote
from tests.support.daemon import eventually, write_world
from worldbridge.control import client
from worldbridge.settings import change_setting

pytestmark = pytest.mark.rig


def xdotool(*arguments):
    return subprocess.run(
        ["xdotool", *map(str, arguments)], capture_output=True, text=True
    ).stdout.strip()


def window():
    found = eventually(lambda: xdotool("search", "--onlyvisible", "--name", "Worldbridge"))
    xdotool("windowmove", found, 0, 0, "windowfocus", found)
    return found


def near(colour, place, within=3):
    return eventually(lambda: (seen := see.on_desktop(colour)) and math.dist(seen, place) < within)


@pytest.fixture
def world(tmp_path, strict_runtime):
    change_setting("discovery.browse", False)
    change_setting("display.window", [400, 300])
    click = {"on": {"event": "click"}, "action": {"action": "hide"}}
    things = [see.floor(), card(1, RED), card(2, GREEN, x=0.8, triggers=[click])]
    return write_world(tmp_path / "test.world", things, camera=see.CAMERA)


def test_the_mirror_alone_by_keyboard_and_mouse(tmp_path, world):
    remote.service("stop")
    with see.clean_daemon(tmp_path, world, "--mirror", cwd=tmp_path) as daemon:
        mirror = window()
        near(RED, (200, 150))
        xdotool("windowsize", mirror, 600, 320)
        near(RED, (300, 160))

        xdotool("mousemove", *map(round, see.on_desktop(GREEN)), "click", 1)
        eventually(lambda: not see.on_desktop(GREEN))
        xdotool("mousemove", 100, 50, "mousedown", 3, "mousemove", 200, 50, "mouseup", 3)
        near(RED, (300 - 160 * 3**0.5 * math.tan(math.radians(15)), 160))

        xdotool("key", "F12")
        saved = eventually(
            lambda: "Saved" in daemon.log and daemon.log.partition("Saved ")[2].splitlines()[0]
        )
        assert Image.open(saved).size == (400, 300)
        (tmp_path / saved).unlink()

        xdotool("keydown", "s")
        try:
            eventually(lambda: client.status().worlds[0].position[2] > 0.5)
        finally:
            xdotool("keyup", "s")


def test_the_mirror_shows_each_eye_and_hiding_it_leaves_the_headset_running(tmp_path, world):
    with see.wearing(), see.clean_daemon(tmp_path, world, "--mirror"):
        mirror = window()
        left, right = (
            see.projected((0, 0, -2), side, fov=see.FOV)[0] * 400 / 480 for side in (0, 1)
        )
        near(RED, (left, 150))
        xdotool("key", "v")
        near(RED, (right, 150))
        xdotool("key", "v")
        near(RED, (200, 150), within=1.5)  # once in each half
        xdotool("key", "v")
        near(GREEN, (200 + 0.4 * 150 * 3**0.5, 150))

        xdotool("windowunmap", mirror)
        eventually(lambda: not see.on_desktop(RED))
        frames = client.status().frames
        eventually(lambda: client.status().frames > frames + 10)
        assert all(see.in_eyes(RED))
