"""Mouth to ear between two visitors on loopback, and what packet loss does to speech.

Each has its own source and audio process. Speech goes into a private sound server's microphone,
and one stereo recording holds it on the left and the listener's output on the right. A sound
card's own delay comes on top.
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.rig.sound import SoundServer
from tests.scene_sync.overte.domain.audio import AudioMixer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.support.daemon import PROGRAM, box, enter_rig, write_world
from tests.support.speech import FRAME, RATE, match
from tests.support.talker import Talker, run_until

TEXT = "Hello everybody, and welcome to the island. The sea is calm today, and the fire is burning."
WINDOW, REACH = RATE // 2, RATE // 2
SPEECH_PACKETS = b"\x08", b"\x09"


@contextmanager
def studio():
    """A sound server whose sink `both` has the mouth on its left, and an ear on its right."""
    with SoundServer() as server, mock.patch.dict("os.environ", server.environment):
        for module in (
            "null-sink sink_name=both rate=48000 norewinds=1",
            "remap-sink sink_name=lips master=both remix=no channels=1 channel_map=mono "
            "master_channel_map=front-left",
            "remap-sink sink_name=ear master=both remix=no channels=2 "
            "channel_map=front-left,front-right master_channel_map=front-right,aux0",
            "remap-source source_name=near master=both.monitor remix=no channels=1 "
            "channel_map=mono master_channel_map=front-left",
        ):
            server.pactl("load-module", *f"module-{module}".split())
        server.set_default("ear")
        server.set_default("near", "source")
        yield server


@contextmanager
def room(folder):
    world = write_world(Path(folder, "room.world"), [box(1, (0, -0.5, 0), (20, 1, 20))])
    serve = [*PROGRAM, "serve", world, "--port=0", "--no-announce"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().split()[-1].decode()
        finally:
            server.terminate()


@contextmanager
def domain(loss):
    """The test domain, which loses that share of the speech on its way up, and again down."""
    chance = random.Random(1).random
    with Loopback() as network:
        with network.lock:
            served = Domain(network)
            served.add_mixer(AudioMixer)
        network.blocked = lambda datagram: datagram[4:5] in SPEECH_PACKETS and chance() < loss
        yield served.url


def record(server, address, path):
    with Talker(address, (-2, 1.6, 0)) as speaker, Talker(address) as listener:
        pair = speaker, listener
        run_until(
            lambda: all(one.world.arrived and one.world.link.voice_address for one in pair), *pair
        )
        speaker.microphone.open()
        run_until(lambda: speaker.microphone.settled, *pair)
        if speaker.microphone.failure:
            raise SystemExit(speaker.microphone.failure)
        settled = time.monotonic() + 5
        run_until(lambda: time.monotonic() > settled, *pair)
        with server.listen("both") as ears:
            playing = subprocess.Popen(["paplay", "--device=lips", "--latency-msec=40", path])
            run_until(lambda: playing.poll() is not None, *pair)
            ears.take(0.6)
        return ears.heard.T


def levels(samples):
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return np.sqrt(np.square(frames).mean(axis=1))


def judge(mouth, ear):
    """Aligns each half second of speech by itself, since the delay may change."""
    if not ear.any():
        return {"heard": "nothing"}
    gain, delays, loud, broken = np.linalg.norm(ear) / np.linalg.norm(mouth), [], 0, 0
    for start in range(0, len(mouth) - WINDOW - REACH, WINDOW):
        said = mouth[start : start + WINDOW]
        if (speaking := levels(said) > levels(mouth).max() / 4).sum() < 10:
            continue
        late = max(match(said, ear[start : start + WINDOW + REACH])[1], 0)
        heard = levels(ear[start + late : start + late + WINDOW])
        delays.append(1000 * late / RATE)
        loud += speaking.sum()
        broken += (heard < gain * levels(said) / 10)[speaking[: len(heard)]].sum()
    return {
        "mouth to ear, median ms": round(np.median(delays)),
        "worst ms": round(max(delays)),
        "loud frames that fell by 20 dB": f"{broken} of {loud}",
    }


def measure():
    """Yields each way that speech took, and its figures."""
    with tempfile.TemporaryDirectory() as folder, studio() as server:
        path = f"{folder}/speech.wav"
        subprocess.run(["espeak-ng", "-w", path, TEXT], check=True)
        places = {"room": room(folder), "domain": domain(0), "domain, 5% lost": domain(0.05)}
        for name, place in places.items():
            with place as address:
                yield name, judge(*record(server, address, path))


def main():
    for name, figures in measure():
        print(f"{name}: " + "; ".join(f"{key} {value}" for key, value in figures.items()))


if __name__ == "__main__":
    enter_rig()
    main()
