"""The daemon under test, with the simulated headset and a sound server of its own."""

import math
import os
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
from scipy.io import wavfile
from soak_parts.faults import harmed

from tests.end_to_end import watching as see
from tests.rig import remote
from tests.rig.sound import RATE, SoundServer
from tests.support.daemon import Daemon
from tests.support.speech import speech
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import client, messages
from worldbridge.settings import change_setting

CHILDREN = {
    "source": "scene_sync.source.process",
    "assets": "cache.pipeline.service",
    "worker": "cache.pipeline.worker",
    "browser": "scene_sync.owf.mdns",
    "audio": "xr.audio.process",
    "scripts": "scene_sync.overte.scripting.sandbox",
}


class Visitor(ExitStack):
    def __init__(self, folder):
        super().__init__()
        change_setting("link.frozen_after", 2.0)  # so that some freezes outlast its patience
        change_setting("link.longest_retry", 1.0)
        change_setting("cache.megabytes", 64)
        change_setting("render.samples", 1)  # the software renderer would take all the processor
        change_setting("render.shadows", False)
        self._speech, self._speaking = folder / "speech.wav", None
        wavfile.write(self._speech, RATE, speech(30).ravel())
        self._sound = self.enter_context(SoundServer())
        self._wearing = self.enter_context(ExitStack())
        self._rig = self._wearing.enter_context(see.wearing())
        environment = os.environ | self._sound.environment
        daemon = Daemon(folder / "daemon.log", env=environment, start_new_session=True)
        self.daemon = self.enter_context(daemon)

    def move_hand(self, position, *, closed):
        self._rig.right.pose.set(position, remote.yaw(0))
        self._rig.right.squeeze = closed
        self._rig.send()

    def talk(self):
        """Keeps the microphone open and spoken into. It nods, since a still figure is not sent."""
        self._rig.head.set(orientation=remote.pitch(5 * math.sin(time.monotonic())))
        self._rig.send()
        if client.status().microphone == "closed":
            with suppress(WorldbridgeError):
                client.ask(messages.Unmute())
        if self._speaking is None or self._speaking.poll() is not None:
            self._speaking = self._sound.speak(self._speech)

    def listen(self, seconds):
        with self._sound.listen() as ears:
            return ears.take(seconds)

    def children(self, name):
        return self.daemon.running(CHILDREN[name])

    @contextmanager
    def runtime_harmed(self, action):
        remote.service(action)
        yield
        client.status()  # it must answer meanwhile
        remote.service("start" if action == "kill" else "thaw")
        if action == "kill":
            self._wearing.close()
            self._rig = self._wearing.enter_context(see.wearing())

    @contextmanager
    def sound_server_harmed(self, action):
        with harmed(psutil.Process(self._sound.pid), action):
            yield
        if action == "kill":
            self._sound.restart()

    def measure(self):
        """Workers come and go with the work, so they are left out."""
        daemon, workers = self.daemon.process, self.children("worker")
        figures = {
            "daemon_mb": daemon.memory_info().rss / 2**20,
            "descriptors": daemon.num_fds(),
            "threads": daemon.num_threads(),
            "children_mb": 0,
            "children_descriptors": 0,
            "processes": len(psutil.pids()) - len(workers),  # all in the rig, so orphans count
        }
        for child in {*self.daemon.family()} - {daemon, *workers}:
            with suppress(psutil.NoSuchProcess):
                figures["children_mb"] += child.memory_info().rss / 2**20
                figures["children_descriptors"] += child.num_fds()
        return figures
