"""The people and the places of a meeting. Each person has a daemon, folders and a sound server."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
from PIL import Image

from tests.end_to_end import watching as see
from tests.rig import remote
from tests.rig.sound import SoundServer
from tests.scene_sync.overte.domain.audio import AudioMixer
from tests.scene_sync.overte.domain.avatar_mixer import AvatarMixer
from tests.scene_sync.overte.domain.messages_mixer import MessagesMixer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.worlds import entity
from tests.support import slow_mirror
from tests.support.daemon import PROGRAM, box, eventually, keep_files_in, write_world
from worldbridge.control import client, messages
from worldbridge.settings import change_setting
from worldbridge.system.bookmarks import Bookmark, add_bookmark

SETTINGS = {
    "discovery.browse": False,
    "display.window": [64, 64],
    "render.scale": 0.25,
    "render.samples": 1,
    "render.shadows": False,
    "link.longest_retry": 0.5,
}
WALL, FLOOR = (20, 30, 90), (110, 110, 110)
_BOXES = {WALL: ((0, 5, -6), (30, 10, 1)), FLOOR: ((0, -0.5, 0), (30, 1, 30))}


class Guest:
    def __init__(self, name, folder, eyes, *options):
        self.name, self._folder, self._eyes, self._options = name, folder, eyes, options
        self._closing, self._running, self._daemon = ExitStack(), ExitStack(), None

    def __enter__(self):
        self.sound = self._closing.enter_context(SoundServer())
        self._closing.enter_context(self._running)
        self._folder.mkdir(mode=0o700)
        runtime = "monado_comp_ipc"
        (self._folder / runtime).symlink_to(f"{os.environ['XDG_RUNTIME_DIR']}/{runtime}")
        with self._at_home():
            for key, value in (SETTINGS | {"link.name": self.name}).items():
                change_setting(key, value)
        return self

    def __exit__(self, *error):
        with self._at_home():
            return self._closing.__exit__(*error)

    @property
    def process(self):
        return self._daemon.process

    def go_to(self, address):
        with self._at_home():
            add_bookmark(Bookmark("meeting", address, self._eyes))
        if self._daemon:
            self.ask(messages.Join("meeting"))
        else:
            self._start()

    def restart(self):
        self._running.close()
        self._start()

    def ask(self, command):
        with self._at_home():
            return client.ask(command, timeout=180)

    def company(self):
        """The names of those who are there."""
        worlds = self.ask(messages.Status())["worlds"]
        return [person["name"] for world in worlds for person in world["people"]]

    def picture(self, size):
        self.ask(messages.Screenshot(str(path := self._folder / "picture.png"), size=size))
        return np.asarray(Image.open(path).convert("RGB"))

    def _start(self):
        self.chat = []
        """Who said what, since it started."""
        with self._at_home():
            program = [sys.executable, "-P", slow_mirror.__file__]
            daemon = see.clean_daemon(self._folder, "meeting", *self._options, program=program)
            self._daemon = self._running.enter_context(daemon)
            events = client.events()
        threading.Thread(target=self._read_chat, args=(events, self.chat), daemon=True).start()

    @staticmethod
    def _read_chat(events, lines):
        for event in events:
            if event["event"] == "chat":
                lines.append((event["from"], event["text"]))

    @contextmanager
    def _at_home(self):
        own = self.sound.environment | {"XDG_RUNTIME_DIR": str(self._folder)}
        with mock.patch.dict(os.environ, own):
            keep_files_in(self._folder)
            yield


class Headset(ExitStack):
    """The simulated headset, with somebody in it."""

    def __enter__(self):
        self.rig = self.enter_context(see.wearing())
        return self

    def restart_if_stalled(self, wearer):
        """If a busy machine makes one frame take many seconds, Monado gives almost no more."""
        if wearer.ask(messages.Status())["headset"] == "stalled":
            before = self.rig
            self.close()
            # The daemon waits, or it would take a moment's other pose for where its wearer stands.
            wearer.process.suspend()
            remote.service("kill")
            remote.service("start")
            rig = self.__enter__().rig
            rig.head, rig.left, rig.right = before.head, before.left, before.right
            rig.send()
            wearer.process.resume()
            eventually(lambda: wearer.ask(messages.Status())["headset"] == "running", 180)


class ServedRoom:
    def __init__(self, folder):
        boxes = [
            box(number, *place, material=see.unlit(colour))
            for number, (colour, place) in enumerate(_BOXES.items(), 1)
        ]
        self._world = write_world(
            folder / "room.world", boxes, environment={"ambient_intensity": 800}
        )

    def __enter__(self):
        self._serve(0)
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()

    def restart(self):
        self.__exit__()
        self._serve(self.address.split(":")[2].partition("/")[0])

    def _serve(self, port):
        command = [*PROGRAM, "serve", self._world, f"--port={port}", "--no-announce"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self._process.stdout.readline().split()[-1]


class ServedDomain:
    def __init__(self):
        boxes = [
            entity(str(colour), position=position, dimensions=size, color=colour, unlit=True)
            for colour, (position, size) in _BOXES.items()
        ]
        self._network = Loopback()
        self._domain = Domain(self._network, boxes)
        for kind in (AvatarMixer, AudioMixer, MessagesMixer):
            self._domain.add_mixer(kind)
        self.address = self._domain.url

    def __enter__(self):
        self._network.__enter__()
        return self

    def __exit__(self, *_):
        self._network.__exit__()
        assert not self._domain.faults

    def restart(self):
        with self._network.lock:
            self._domain.restart()
