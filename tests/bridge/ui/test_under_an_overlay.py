"""A real daemon in Monado, under a second OpenXR program."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.bridge.ui.test_in_monado import EYES, hold
from tests.rig import overlay, remote
from tests.support.daemon import Daemon, box, eventually, run, write_world
from worldbridge.control import client, messages
from worldbridge.settings import change_setting
from worldbridge.system.learned_controls import load_learned

pytestmark = pytest.mark.rig
MAGENTA, GREEN, RED = (1, 0, 1), (0, 1, 0), (1, 0, 0)
_STARTING_SECONDS = 180


@pytest.fixture
def red_wall(tmp_path):
    """A world with a wall that a click hides."""
    change_setting("discovery.browse", False)
    change_setting("render.samples", 1)
    change_setting("render.shadows", False)
    hide = {"on": {"event": "click", "max_distance": 99}, "action": {"action": "hide"}}
    red = {"color": [1, 0, 0, 1], "unlit": True}
    wall = box(2, (0, 2, -3), (30, 30, 1), material=red, triggers=[hide])
    avatar = {"spawn_position": [0, 1.7, 2], "spawn_look_at": [0, 1.7, 0]}
    return write_world(
        tmp_path / "w.world", [box(1, (0, -0.5, 0), (30, 1, 30)), wall], avatar=avatar
    )


@contextmanager
def windows():
    with subprocess.Popen([sys.executable, "-P", overlay.__file__]) as program:
        try:
            yield
        finally:
            program.kill()


def colours():
    """In the middle of the left eye, and beside the quad."""
    picture = remote.screenshot()
    spots = (240, 270), (120, 220)
    return tuple(tuple(round(level / 255) for level in picture.getpixel(at)[:3]) for at in spots)


def stand(rig):
    rig.reset()
    rig.head.set(EYES, (0, 0, 0, 1))
    rig.left.active = rig.right.active = True
    rig.left.pose.set((-0.2, 1.0, -0.2), (0, 0, 0, 1))
    rig.right.pose.set((0.2, 1.0, -0.2), (0, 0, 0, 1))
    rig.send()


def test_both_programs_get_the_controllers_until_ours_is_paused(monado, red_wall, tmp_path):
    with remote.Remote() as rig, Daemon(tmp_path / "daemon.log", red_wall) as daemon:
        stand(rig)
        eventually(lambda: colours() == (RED, RED), _STARTING_SECONDS, pause=0.2)
        with windows():
            eventually(lambda: colours() == (MAGENTA, RED))
            assert run("pause").returncode == 0
            assert client.status().paused
            start = daemon.live_world().position
            rig.right.trigger = rig.left.thumbstick[1] = rig.left.a_click = rig.left.b_click = 1
            hold(rig)
            eventually(lambda: colours() == (GREEN, RED))
            assert daemon.live_world().position == start
            assert client.status().microphone == "closed"
            assert not load_learned()

            stand(rig)
            rig.left.pose.set((0.1, 1.4, -0.4))
            rig.right.pose.set((-0.1, 1.4, -0.4))
            rig.left.trigger = rig.right.trigger = 1
            rig.send()
            eventually(lambda: not client.status().paused)
            stand(rig)
            hold(rig)
            assert colours()[1] == RED

            rig.right.trigger = 1
            rig.send()
            eventually(lambda: (seen := colours())[0] == GREEN and seen[1] != RED)
            assert load_learned() == {"index click"}


@pytest.mark.parametrize("options", [(), ("--overlay",)])
def test_a_program_that_started_first_stays_on_top(monado, red_wall, tmp_path, options):
    with remote.Remote() as rig, windows():
        stand(rig)
        eventually(lambda: colours()[0] == MAGENTA)
        with Daemon(tmp_path / "daemon.log", red_wall, *options):
            eventually(lambda: colours() == (MAGENTA, RED), _STARTING_SECONDS, pause=0.2)
            for command, paused in ((messages.Pause(), True), (messages.Resume(), False)):
                client.ask(command)
                assert client.status().paused is paused
