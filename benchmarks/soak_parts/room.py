"""A shared room with a sound, an author, and guests who talk and carry things."""

import math
import subprocess
import time
from contextlib import contextmanager

import psutil
from soak_parts import tones
from soak_parts.author import Author
from soak_parts.faults import harmed
from soak_parts.guest import BATON, FIRST_BALL, FIRST_CRATE, Guest

from tests.end_to_end import watching as see
from tests.support.daemon import PROGRAM, box, model, write_world

BATON_PLACE = 0.4, 1.2, -0.6
_PORT = 4800


class Room:
    name, address = "room", f"ws://127.0.0.1:{_PORT}"
    victims = "monado", "source", "assets", "worker", "browser", "audio", "sound server"
    own_victims = "server", "guest"
    pitches = tones.WORLD, *tones.VOICES
    scripts, has_baton = 0, True

    def __init__(self, folder, chance, avatars):
        self._folder, self._chance, self._avatars = folder / "soak.world", chance, avatars
        self._log = folder / "server.log"
        self._author = Author(chance)
        self._guests = [Guest(number, self.address) for number in range(len(tones.VOICES))]
        self._processes, self.worn = {}, {}
        (self._folder / "assets").mkdir(parents=True)
        (self._folder / "assets/tone.wav").write_bytes(tones.wav_of(tones.WORLD))
        self.renew()
        self._start_server()
        for guest in self._guests:
            self._start(guest)

    def close(self):
        for process in (self._server, *self._processes.values()):
            process.kill()

    def edit(self):
        author = self._author
        author.move_boxes()
        entities = [box(number, place, (0.3,) * 3) for number, place in author.boxes.items()]
        entities += [model(n, name, place) for n, (name, place, _) in author.models.items()]
        write_world(self._folder, entities + self._furniture(), "Soak", camera=see.CAMERA)

    def renew(self):
        """A new model, and a new place for each guest's crate."""
        name, data = self._author.remodel()
        (self._folder / "assets" / name).write_bytes(data)
        for guest in self._guests:
            guest.notes.crate[:] = self._author.somewhere()
        self.edit()

    @contextmanager
    def harmed(self, victim, action):
        guest = self._chance.choice(self._guests)
        with harmed(self._server if victim == "server" else self._processes[guest], action):
            yield
        if action == "kill" and victim == "server":
            self._server.wait()
            self._start_server()
        elif action == "kill":
            self._start(guest)

    def expected(self):
        expected = self._author.expected() | {"floor": ((0, -0.5, 0), 12), "baton": (None, 12)}
        for guest in self._guests:
            expected[f"crate {guest.number}"] = tuple(guest.notes.crate), 12
            expected[f"ball {guest.number}"] = guest.ball, 12
        return expected

    def people(self):
        return {guest.name for guest in self._guests}

    def perception(self):
        """Whether every guest has lately seen the visitor, and whether heard."""
        notes, lately = [guest.notes for guest in self._guests], time.monotonic() - 2
        return all(n.saw_at > lately for n in notes), all(n.heard_at > lately for n in notes)

    def sees_baton(self, position):
        """Whether every guest sees it held there."""
        return all(
            guest.notes.baton_is_held and math.dist(guest.notes.baton, position) < 0.002
            for guest in self._guests
        )

    def measure(self):
        return {
            "server_mb": self._server.memory_info().rss / 2**20,
            "server_descriptors": self._server.num_fds(),
        }

    def complaints(self):
        return see.complaints(self._log.read_text())

    def _furniture(self):
        grabbable, small = {"ext-worldbridge": {"grabbable": True}}, (0.2,) * 3
        sound = {"ext-worldbridge": {"sound": {"path": "tone.wav", "volume": 0.2}}}
        things = [
            see.floor() | sound | {"name": "floor"},
            box(BATON, BATON_PLACE, (0.4,) * 3, name="baton", **grabbable),
        ]
        for n, guest in enumerate(self._guests):
            loose = {"name": f"ball {n}", "ext-physics": {"body": "dynamic"}}
            things.append(box(FIRST_CRATE + n, (n, 0.1, 3), small, name=f"crate {n}", **grabbable))
            things.append(box(FIRST_BALL + n, guest.ball, small, **loose))
        return things

    def _start(self, guest):
        self.worn[guest.name] = self._avatars.new()
        self._processes[guest] = guest.start(self.worn[guest.name])

    def _start_server(self):
        command = [*PROGRAM, "serve", str(self._folder), "--shared", f"--port={_PORT}"]
        with self._log.open("a") as log:
            self._server = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
