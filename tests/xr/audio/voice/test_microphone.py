"""The microphone, from the app's state down to a real sound server."""

import os
import signal

import pytest

from tests.rig.sound import KINDS, SoundServer
from tests.scene_sync.overte.domain.audio import AudioMixer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.support.daemon import eventually
from tests.support.talker import Talker, run_until
from worldbridge.app import sound
from worldbridge.app.microphone import Microphone
from worldbridge.xr.audio.engine import Engine
from worldbridge.xr.audio.voice.capture import Capture, MicrophoneError
from worldbridge.xr.audio.voice.messages import MicrophoneReport, VoiceRequest
from worldbridge.xr.audio.voice.output import EngineOutput
from worldbridge.xr.audio.voice.service import VoiceService
from worldbridge.xr.settings import SoundSettings


@pytest.fixture
def server(request, monkeypatch):
    with SoundServer(getattr(request, "param", "pulseaudio")) as started:
        for name, value in started.environment.items():
            monkeypatch.setenv(name, value)
        yield started


def recorders(server):
    """The source that each of our recording streams is on."""
    sources = dict(row.split()[:2] for row in server.pactl("list", "short", "sources").splitlines())
    outputs = server.pactl("list", "source-outputs").split("Source Output #")
    ours = (text for text in outputs if "Worldbridge" in text)
    return [sources.get(text.split("Source: ")[1].split()[0]) for text in ours]


def test_it_shows_open_from_the_request_until_the_device_has_closed():
    microphone = Microphone()
    assert not microphone.is_open
    microphone.open()
    assert microphone.is_open
    microphone.close()
    microphone.take_report(MicrophoneReport(1, True, loudness=0.5))
    assert microphone.is_open
    microphone.take_report(MicrophoneReport(2, False))
    assert (microphone.is_open, microphone.loudness, microphone.reason) == (False, 0, "")


@pytest.mark.parametrize(
    ("push_to_talk", "expected"), [(True, [0, 1, 1, 0, 1, 0]), (False, [0, 1, 1, 1, 0, 0])]
)
def test_the_talk_button(push_to_talk, expected):
    microphone, wanted = Microphone(), []
    for held in (False, True, True, False, True, False):
        microphone.talk(held, push_to_talk=push_to_talk)
        wanted.append(microphone.wanted)
    assert wanted == expected


@pytest.mark.parametrize("server", KINDS, indirect=True)
def test_capture_follows_the_default_and_a_restart_and_then_gives_up(server):
    capture = Capture(0.0)
    try:
        eventually(lambda: capture.read(0.0))
        assert recorders(server) == ["mic"]
        server.pactl(
            "load-module", "module-remap-source", "master=mouth.monitor", "source_name=new"
        )
        server.set_default("new", "source")
        eventually(lambda: recorders(server) == ["new"])
        server.restart()
        capture.read(0.0)
        capture.read(2.0)
        eventually(lambda: capture.read(2.0))
        assert recorders(server) == ["mic"]
        server.stop()
        with pytest.raises(MicrophoneError, match="stopped delivering"):
            for seconds in range(3, 30):
                capture.read(seconds)
    finally:
        capture.close()


def test_it_closes_when_the_app_freezes_and_only_the_user_reopens_it(server):
    voice = VoiceService(EngineOutput(Engine(SoundSettings())))
    voice.apply(VoiceRequest(microphone=True, serial=1), 0.0)
    assert recorders(server) == ["mic"]
    voice.turn(16.0, shown_at=0.0)
    assert voice.reports[-1] == MicrophoneReport(1, False, "the picture froze")
    voice.apply(VoiceRequest("another world", microphone=True, serial=1), 17.0)
    eventually(lambda: not recorders(server))


def test_in_a_domain_it_outlasts_the_source_and_shows_the_truth(server, monkeypatch):
    with Loopback() as network:
        with network.lock:
            domain = Domain(network)
            mixer = domain.add_mixer(AudioMixer)
        with Talker(domain.url) as speaker:
            microphone = speaker.microphone

            def until(condition):
                run_until(condition, speaker)

            def open_microphone():
                microphone.open()
                until(lambda: microphone.settled)
                assert microphone.is_open and recorders(server) == ["mic"]

            def assert_closes(reason):
                until(lambda: not microphone.is_open)
                assert reason in microphone.reason
                eventually(lambda: not recorders(server))

            def senders():
                """A session sends frames only while the audio process is connected to it."""
                return {key for key, guest in list(mixer.guests.items()) if guest.received}

            until(senders)
            assert not recorders(server)
            open_microphone()

            first, source = senders(), speaker.world.source._child.pid
            assert os.getpriority(os.PRIO_PROCESS, source) == os.nice(0)
            os.kill(source, signal.SIGKILL)
            until(lambda: senders() - first)
            assert microphone.is_open

            microphone.close()
            assert_closes("")

            open_microphone()
            with network.lock:
                mixer.mute_around((0, 0, 0), 100)
            assert_closes("a moderator")

            open_microphone()
            os.kill(speaker.sound.process.pid, signal.SIGKILL)
            assert_closes("the audio process stopped")

            open_microphone()
            monkeypatch.setattr(sound, "_UNWATCHED_SECONDS", 0.0)
            speaker.sound.idle()
            assert_closes("no display")

            server.stop()
            microphone.open()
            until(lambda: not microphone.is_open)
            assert "offers a microphone" in microphone.failure
        assert not domain.faults
