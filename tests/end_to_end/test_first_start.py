"""A start with nothing compiled: its first seconds, and its end."""

import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from tests.end_to_end import watching as see
from tests.support.daemon import PROGRAM, eventually, has_ended, write_world
from worldbridge.control import client, messages
from worldbridge.viewer import host
from worldbridge.xr.render.splash import CARD

pytestmark = pytest.mark.rig


@pytest.fixture
def nothing_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")


def test_a_first_start_shows_progress_and_can_be_stopped(monado, nothing_compiled, tmp_path):
    with see.wearing(), (log := tmp_path / "log").open("w") as file:
        process = psutil.Popen([*PROGRAM, "view", "--offline"], stdout=file, stderr=file)
        try:
            eventually(lambda: see.on_desktop(CARD) and all(see.in_eyes(CARD)), 120, pause=0.3)
            left, right = see.in_eyes(CARD)
            expected = [see.projected((0, 0, -2), side)[0] for side in (0, 1)]
            assert left[0] - right[0] == pytest.approx(expected[0] - expected[1], abs=2)
            report = client.status()
            assert 0 <= report.compiling < 100 and report.headset == "running"
            assert [(world.address, world.state) for world in report.worlds] == [
                ("demo", "connecting")
            ]
            with pytest.raises(client.StillCompiling, match="will do this when it has finished"):
                client.ask(messages.Pause(), timeout=0.2)
            children = process.children()
            client.stop()
            assert process.wait(10) == 0
        finally:
            if process.poll() is None:
                process.kill()
    assert children and eventually(lambda: all(map(has_ended, children)))
    assert not see.complaints(log.read_text())
    assert not list(tmp_path.rglob("compiled-*"))  # so the next start goes on with it


def test_a_viewer_waits_as_long_as_the_compiling_takes(monado, nothing_compiled, monkeypatch):
    def compiling():
        with suppress(client.NotRunning):
            return client.status().compiling is not None

    with closing(host.Host("demo")) as started:
        eventually(compiling, 120)
        assert not started.has_arrived()
        monkeypatch.setattr(host, "_START_SECONDS", 1.0)
        for _ in range(6):
            assert not started.has_arrived()
            time.sleep(0.2)


def test_the_world_takes_the_displays_over(monado, tmp_path):
    world = write_world(tmp_path / "red", [see.floor(), see.card(1, see.RED)], camera=see.CAMERA)
    unstamped = "from worldbridge.startup import stamp; stamp.is_current = lambda: False"
    program = [sys.executable, "-Pc", f"{unstamped}; from worldbridge.cli import main; main()"]
    with (
        see.wearing(),
        see.clean_daemon(tmp_path, world, "--mirror", "--offline", program=program) as daemon,
    ):
        eventually(lambda: client.status().frames > 3, 240)  # Mesa compiles its shaders first
        see.wait_to_see(see.RED, [see.projected((0, 0, -2), side) for side in (0, 1)])
        eventually(lambda: see.on_desktop(see.RED))
        assert client.status().compiling is None
        assert daemon.log.count("Compiling") == daemon.log.count("Attached") == 1
