"""Attaching and the mirror, on each kind of desktop. The other tests here run on X11."""

import configparser
import select
import shlex
import subprocess
from contextlib import contextmanager

import pytest

from tests.end_to_end import watching as see
from tests.end_to_end.watching import RED, card, projected
from tests.rig import remote
from tests.rig.desktops import desktop
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.worlds import entity
from tests.support.daemon import Daemon, eventually, run, write_world
from worldbridge.control import client
from worldbridge.settings import change_setting
from worldbridge.system import service

pytestmark = pytest.mark.rig
AHEAD = [projected((0, 0, -2), side) for side in (0, 1)]


@pytest.fixture
def world(tmp_path, strict_runtime):
    change_setting("discovery.browse", False)
    change_setting("display.window", [400, 300])
    return write_world(tmp_path / "test.world", [see.floor(), card(1, RED)], camera=see.CAMERA)


@contextmanager
def launched(log, environment, *more):
    """The launcher entry's command as WiVRn runs it: split into words, with no field codes."""
    list(service.install(enable=False))
    entry = configparser.RawConfigParser()
    entry.read(service.launcher_path())
    command = [*shlex.split(entry["Desktop Entry"]["Exec"]), *more]
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
            print(log.read_text())


def overte_box(name, position, size, colour, **more):
    colour = dict(zip(("red", "green", "blue"), colour, strict=True))
    return entity(name, position=position, dimensions=size, color=colour, **more)


def test_launched_under_wayland_before_the_headset_it_shows_a_domain_in_both_eyes(tmp_path, world):
    log, network = tmp_path / "view.log", Loopback()
    ground = overte_box("ground", [0, -0.5, 0], [30, 1, 30], (90, 130, 90))
    sign = overte_box("sign", [0, see.EYE_HEIGHT, -2], [0.3, 0.3, 0.001], RED, unlit=True)
    pillars = [overte_box(f"at {x}", [x, 1.5, -5], [0.6, 3, 0.6], (220, 200, 160)) for x in (-2, 2)]
    domain = Domain(network, [ground, sign, *pillars])
    domain.paths = {"/": "/0,1,0/0,0,0,1"}
    change_setting("overte.directory", "http://127.0.0.1:1")
    with (
        network,
        desktop("xwayland") as session,
        remote.only_listening() as listener,
        launched(log, session.environment) as view,
    ):
        assert select.select([listener], [], [], 60)[0], "nothing has called the runtime"
        joined = run("join", domain.url)
        assert joined.returncode == 0, joined.stderr
        eventually(lambda: see.on_desktop(RED, session.screen))
        eventually(lambda: "the OpenXR runtime does not answer" in log.read_text())
        assert client.status().headset == "absent"

        listener.close()
        remote.service("start")
        with see.wearing():
            see.wait_to_see(RED, AHEAD)
            remote.screenshot().save(tmp_path / "eyes.png")
        status = client.status()
        assert (status.headset, status.worlds[0].address) == ("running", domain.url)
        view.terminate()
        assert view.wait(10) == 0
    assert not see.complaints(log.read_text())
    assert not domain.faults


@pytest.mark.parametrize("kind", ["x11", "wayland"])
def test_the_headset_and_the_mirror_show_the_world_until_log_out(tmp_path, world, kind):
    with (
        desktop(kind) as session,
        see.wearing(),
        see.clean_daemon(tmp_path, world, "--mirror", env=session.environment),
    ):
        see.wait_to_see(RED, AHEAD)
        eventually(lambda: see.on_desktop(RED, session.screen))
        session.server.kill()
        session.server.wait()


def test_losing_the_x_server_with_no_order_to_stop_is_a_failure_that_is_named(tmp_path, world):
    with (
        desktop("x11") as (environment, server, _),
        Daemon(tmp_path / "log", "--mirror", "--no-headset", env=environment) as daemon,
    ):
        server.kill()
        assert daemon.process.wait(30) == 1
        assert "error: the X server has gone" in daemon.log


def test_with_no_desktop_an_earlier_entry_starts_and_stops_beside_a_silent_runtime(tmp_path, world):
    with (
        desktop("none") as (environment, *_),
        remote.only_listening() as listener,
        launched(tmp_path / "log", environment, "%u") as view,
    ):
        assert select.select([listener], [], [], 60)[0], "nothing has called the runtime"
        eventually(lambda: [w for w in client.status().worlds if w.address == "demo"])
        view.terminate()
        assert view.wait(10) == 0
        assert "no desktop for the mirror" in run("daemon", "--mirror", env=environment).stderr
