"""The test domain, with an author, entity scripts, and people who come and go and hum."""

import itertools
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from soak_parts import tones
from soak_parts.author import Author

from tests.scene_sync.overte.domain import audio, avatar_wire, server
from tests.scene_sync.overte.domain.avatar_mixer import AvatarMixer
from tests.scene_sync.overte.domain.messages_mixer import MessagesMixer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.worlds import entity

_SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.js"))
_PEOPLE = 3


class HummingMixer(audio.AudioMixer):
    """It adds a voice to each mix, and notes when it last mixed a visitor's."""

    heard_at = 0.0
    _HUM = tones.samples_of(tones.VOICES[0], audio.FRAME)[:: tones.RATE // audio.RATE]

    def send_mix(self, listener, spoken):
        if spoken:
            self.heard_at = self.network.now
        speaker = SimpleNamespace(**vars(listener) | {"id": b"", "bubble": False})
        speaker.position = listener.position + np.array((0, 0, 2))
        speaker.box = (100, 100, 100, 1, 1, 1)  # outside anybody's personal space
        super().send_mix(listener, [*spoken, (speaker, self._HUM)])


class Domain:
    name = "domain"
    victims = "source", "scripts", "assets", "audio", "sound server"
    own_victims = ("server",)
    pitches = tones.WORLD, tones.VOICES[0]
    scripts, has_baton = len(_SCRIPTS), False

    def __init__(self, chance, avatars):
        self._author, self._avatars = Author(chance), avatars
        self._network, self._serials = Loopback(), itertools.count()
        self._domain = domain = server.Domain(self._network)
        self.address, self.worn = domain.url, {}
        for kind in (AvatarMixer, HummingMixer, MessagesMixer):
            domain.add_mixer(kind)
        # Left to chance, the visitor may stand in somebody's personal space, and not see them.
        domain.paths["/"] = "/0,1,2/0,0,0,1"
        domain.assets["/tone.wav"] = tones.wav_of(tones.WORLD)
        domain.assets |= {f"/{path.name}": path.read_bytes() for path in _SCRIPTS}
        self.renew()
        self._network.__enter__()

    def close(self):
        self._network.__exit__()

    def edit(self):
        self._author.move_boxes()
        entities, domain = self._entities(), self._domain
        with self._network.lock:
            if gone := domain.entities.keys() - {found["id"] for found in entities}:
                domain.erase(*gone)
            domain.put(*(found for found in entities if found != domain.entities.get(found["id"])))

    def renew(self):
        """A new model, a new place for the leader, and a new person in place of an old one."""
        name, data = self._author.remodel()
        self._leader = self._author.somewhere()
        with self._network.lock:
            self._domain.assets[f"/{name}"] = data
            mixer = self._domain.mixers[AvatarMixer.role]
            for bot in [avatar for avatar in mixer.avatars if avatar in mixer.bots][:1]:
                mixer.kill(bot)
            self._invite()
        self.edit()

    @contextmanager
    def harmed(self, _, action):
        """Its thread stands still meanwhile. A kill also makes it forget everybody."""
        with self._network.lock:
            yield
            if action == "kill":
                self._domain.restart()
                self._invite()

    def expected(self):
        x, y, z = self._leader
        return self._author.expected() | {
            "floor": ((0, -0.5, 0), 12),
            **{path.stem: ((0, -2, 0), 12) for path in _SCRIPTS},
            "leader": ((x, y, z), 12),
            "follower": ((x, y + 1, z), 12),
            "spark": (None, 12),
            "tone.wav": (None, 0),
        }

    def people(self):
        return set(self.worn)

    def perception(self):
        with self._network.lock:
            mixers = self._domain.mixers
            unheard = self._network.now - mixers[HummingMixer.role].heard_at
            return bool(mixers[AvatarMixer.role].shown), unheard < 2

    def measure(self):
        return {}

    def complaints(self):
        return self._domain.faults

    def _entities(self):
        author, small = self._author, [0.3] * 3
        return [
            entity("floor", position=[0, -0.5, 0], dimensions=[30, 1, 30]),
            entity("leader", position=self._leader),
            *(entity(p.stem, position=[0, -2, 0], script=f"atp:/{p.name}") for p in _SCRIPTS),
            *(entity(f"box {n}", position=at, dimensions=small) for n, at in author.boxes.items()),
            *(
                entity(f"model {n}", "Model", position=at, modelURL=f"atp:/{name}")
                for n, (name, at, _) in author.models.items()
            ),
        ]

    def _invite(self):
        mixer = self._domain.mixers[AvatarMixer.role]
        while len(mixer.bots) < _PEOPLE:
            number, url = next(self._serials), self._avatars.new()
            bot = mixer.add_bot(f"Person {number}", (number % 5 - 2, 1, -4))
            bot.set_trait(avatar_wire.MODEL, url.encode())
            self.worn[bot.name] = url
        self.worn = {
            mixer.avatars[bot].name: self.worn[mixer.avatars[bot].name] for bot in mixer.bots
        }
