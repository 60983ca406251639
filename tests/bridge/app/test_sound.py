"""The audio process, heard through real sound servers."""

import os
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from tests.rig.sound import KINDS, SoundServer, loudness
from tests.support.daemon import eventually, has_ended
from tests.support.sounds import bake, noise
from worldbridge.app import sound
from worldbridge.app.sound import SoundOutput
from worldbridge.app.world import World
from worldbridge.base.process import reap
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.graph.audible import Audible, OneShot, Playing
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.settings import Settings
from worldbridge.system.doctor.checks import check_sound
from worldbridge.xr.settings import SoundSettings


class Visit:
    """Shows frames of a world with a noise on the right."""

    def __init__(self, world, folder):
        self.world, self.output, self.settings = world, SoundOutput(), SoundSettings()
        world.arrived = True
        playing = Playing(0, Sound(bake(noise(), folder, world.scene.assets)))
        self.audible = Audible(sounds=(playing,), positions=np.array([[1.0, 0, 0]]))

    def frame(self):
        state = FrameState(time.monotonic(), audible=self.audible)
        self.output.play(self.world, state, self.settings)

    def until(self, condition, seconds=60):
        return eventually(lambda: self.frame() or condition(), seconds, pause=0.02)

    def hears(self, server, sink, condition, seconds=60):
        with server.listen(sink) as ears:
            self.until(lambda: len(last := ears.heard[-4800:]) == 4800 and condition(last), seconds)


def on_the_right(samples):
    left, right = loudness(samples)
    return right > 2 * left > 0.01


def silence(samples):
    return not samples.any()


@contextmanager
def visiting(folder, monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with World(None, Settings()) as world:
        visit = Visit(world, folder)
        try:
            yield visit
        finally:
            visit.output.close()


@pytest.mark.parametrize("kind", KINDS)
def test_it_follows_the_default_device_and_outlasts_the_server(kind, tmp_path, monkeypatch, caplog):
    with SoundServer(kind) as server, visiting(tmp_path, monkeypatch, server.environment) as visit:
        visit.hears(server, "ears", on_the_right)
        server.set_default("headset")
        visit.hears(server, "headset", on_the_right)
        visit.hears(server, "ears", silence)
        server.restart()
        visit.hears(server, "ears", on_the_right)
        server.set_default("headset")
        visit.hears(server, "headset", on_the_right)
        assert visit.output.process.starts == 1
        assert len(caplog.messages) <= 1


def test_sound_from_a_late_server_to_the_last_frame(tmp_path, monkeypatch, caplog):
    with SoundServer() as server, visiting(tmp_path, monkeypatch, server.environment) as visit:
        assert check_sound(Settings()).detail.endswith("with HRTF")
        server.stop()
        visit.until(lambda: caplog.messages)
        server.start()
        visit.hears(server, "ears", on_the_right)
        assert caplog.messages == ["There is no sound: neither PipeWire nor PulseAudio answers"]

        visit.settings = SoundSettings(world=0)
        visit.hears(server, "ears", silence)
        visit.settings = SoundSettings()
        psutil.Process(visit.output.process.pid).kill()
        visit.hears(server, "ears", on_the_right)

        visit.output.enter_world()
        visit.audible = None
        visit.hears(server, "ears", silence)

        process = psutil.Process(visit.output.process.pid)
        monkeypatch.setattr(sound, "_UNWATCHED_SECONDS", 0.0)
        visit.output.idle()
        eventually(lambda: reap() or has_ended(process))


def test_a_missing_library_is_one_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "libopenal.so.1").write_bytes(b"not a library")
    folders = os.pathsep.join([str(tmp_path), os.environ.get("LD_LIBRARY_PATH", "/none")])
    environment = {"LD_LIBRARY_PATH": folders, "WORLDBRIDGE_NO_SOUND": ""}
    with visiting(tmp_path, monkeypatch, environment) as visit:
        visit.until(lambda: caplog.messages)
        finding = check_sound(Settings())
        visit.frame()
        assert visit.output.process.starts == 1
    assert caplog.messages == [f"There is no sound: {finding.detail}"]
    assert finding.result == "warning"
    assert "apt install libopenal1" in finding.detail


def test_no_process_starts_until_there_is_something_to_hear(tmp_path, monkeypatch):
    with visiting(tmp_path, monkeypatch, {"WORLDBRIDGE_NO_SOUND": ""}) as visit:
        visit.settings = SoundSettings(enabled=False)
        visit.frame()
        visit.settings, visit.audible = SoundSettings(), Audible()
        visit.frame()
        assert visit.output.process.starts == 0


@pytest.mark.parametrize(("variable", "cause"), [("", "sound.enabled"), ("1", "NO_SOUND")])
def test_with_sound_off_the_microphone_names_the_cause(tmp_path, monkeypatch, variable, cause):
    with visiting(tmp_path, monkeypatch, {"WORLDBRIDGE_NO_SOUND": variable}) as visit:
        visit.settings = SoundSettings(enabled=bool(variable))
        visit.output.microphone.open()
        visit.frame()
        assert cause in visit.output.microphone.failure


def test_the_one_shot_that_starts_the_process_is_heard(tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "_SHOT_WAIT_SECONDS", 60.0)
    with SoundServer() as server, visiting(tmp_path, monkeypatch, server.environment) as visit:
        long = Sound(bake(noise(20), tmp_path, visit.world.scene.assets), positional=False)

        def is_heard():
            """A second with no frame, as on a busy machine, ends a shot. So it may take a few."""
            visit.output.close()
            visit.audible = Audible(shots=(OneShot(long),))
            visit.frame()
            visit.audible = None
            with suppress(TimeoutError):
                visit.hears(server, "ears", lambda samples: loudness(samples).min() > 0.05, 20)
                return True

        eventually(is_heard, 120)
        assert 'application.name = "Worldbridge"' in server.pactl("list", "sink-inputs")
