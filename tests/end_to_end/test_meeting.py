"""Two Worldbridges meet: Ada, who wears the headset, and Bob, who looks through the mirror."""

import math
import subprocess
from contextlib import suppress

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from tests.end_to_end import watching as see
from tests.end_to_end.meeting import FLOOR, WALL, Guest, Headset, ServedDomain, ServedRoom
from tests.rig import remote
from tests.rig.sound import RATE, loudness
from tests.support.daemon import eventually
from tests.support.speech import match
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.control.messages import Say, Unmute

pytestmark = [pytest.mark.rig, pytest.mark.timeout(900)]
APART, EYES = 3.5, see.EYE_HEIGHT
SIDE = 200
PATIENCE = 180

# Parts of Bob's picture, in metres where Ada stands: left, right, bottom and top.
BODY = (-0.1, 0.1, 1.0, 1.4)
RIGHT_HAND, LEFT_HAND = (-0.65, -0.35, 1.65, 1.95), (0.35, 0.65, 1.65, 1.95)
BUBBLE = (-0.1, 0.1, 2.22, 2.32)


class Meeting:
    def __init__(self, ada, bob, headset, speech):
        self.ada, self.bob, self._headset, self._speech = ada, bob, headset, speech

    def _pose(self, turn=0.0, raised=False):
        """Turns Ada's head to the left by so many degrees, and puts her right hand up or down."""
        self._headset.restart_if_stalled(self.ada)
        rig = self._headset.rig
        rig.head.set(orientation=remote.yaw(turn))
        rig.left.pose.set((-0.25, 0.9, 0), remote.pitch(-60))
        rig.right.pose.set((0.25, 0.9, 0), remote.pitch(-60))
        if raised:
            rig.right.pose.set((0.5, 1.8, -0.1), remote.pitch(45))
        rig.send()

    def shown(self, *parts):
        """Which of these parts of Bob's picture hold anything but the wall and the floor."""
        picture = self.bob.picture((SIDE, SIDE)).astype(int)
        filled = np.all([np.abs(picture - c).max(axis=2) > 12 for c in (WALL, FLOOR)], axis=0)
        scale = SIDE / 2 / math.tan(math.radians(30)) / APART
        metres = (np.arange(SIDE) + 0.5 - SIDE / 2) / scale
        x, y = np.meshgrid(metres, EYES - metres)
        return {
            (left, right, bottom, top)
            for left, right, bottom, top in parts
            if filled[(left < x) & (x < right) & (bottom < y) & (y < top)].sum() > 10
        }

    def find_each_other(self):
        ada, bob = self.ada, self.bob
        eventually(lambda: (ada.company(), bob.company()) == (["Bob"], ["Ada"]), PATIENCE)

    def raise_a_hand(self):
        def shows(raised, *parts):
            self._pose(raised=raised)
            return self.shown(BODY, LEFT_HAND, RIGHT_HAND) == {*parts}

        eventually(lambda: shows(False, BODY), PATIENCE, pause=0.2)
        eventually(lambda: shows(True, BODY, RIGHT_HAND), PATIENCE, pause=0.2)

    def chat(self, speaker, reader, text):
        """A line is refused, or reaches nobody, while either of them is still connecting."""
        reader.chat.clear()

        def arrives():
            with suppress(WorldbridgeError, TimeoutError):
                speaker.ask(Say(text))
                return eventually(lambda: (speaker.name, text) in reader.chat, seconds=2)

        eventually(arrives, PATIENCE)

    def show_a_bubble(self):
        """On a busy machine, a line's time may be over before its words have been laid out."""

        def appears():
            self.chat(self.ada, self.bob, "Hello Bob")
            with suppress(TimeoutError):
                return eventually(lambda: self.shown(BUBBLE), seconds=4, pause=0.2)

        assert not self.shown(BUBBLE)
        eventually(appears, PATIENCE)

    def speak(self, louder):
        """Ada turns one ear to Bob. He speaks, and again if a busy machine lost too much."""
        ear = ("left", "right").index(louder)
        rate, spoken = wavfile.read(self._speech)
        parts = np.array_split(signal.resample_poly(spoken.astype(float), RATE, rate), 3)

        def is_heard():
            self._pose(turn=(-90, 90)[ear])
            with suppress(WorldbridgeError):  # it closes while a busy machine freezes the picture
                self.bob.ask(Unmute())
            with self.ada.sound.listen() as ears:
                self.bob.sound.speak(self._speech).wait()
                ears.take(0.2)
            levels = loudness(ears.heard)
            likeness = max(match(part, ears.heard[:, ear])[0] for part in parts)
            return levels[ear] > 1.5 * levels[1 - ear] and likeness > 0.3

        eventually(is_heard, PATIENCE)
        self._pose()

    def greet(self, ear):
        self.chat(self.bob, self.ada, "Hello Ada")
        self.find_each_other()
        self.raise_a_hand()
        self.speak(louder=ear)


def test_they_see_hear_and_read_each_other_in_a_room_and_a_domain_through_restarts(tmp_path):
    subprocess.run(["espeak-ng", "-w", speech := tmp_path / "speech.wav", "Hello Ada"], check=True)
    with (
        Headset() as headset,
        ServedRoom(tmp_path) as room,
        ServedDomain() as domain,
        Guest("Ada", tmp_path / "ada", Pose((0, EYES, -APART), remote.yaw(180))) as ada,
        Guest("Bob", tmp_path / "bob", Pose((0, EYES, 0)), "--mirror", "--no-headset") as bob,
    ):
        meeting = Meeting(ada, bob, headset, speech)
        for server, leaver in ((room, bob), (domain, ada)):
            bob.go_to(server.address)
            ada.go_to(server.address)
            meeting.greet(ear="left")
            meeting.show_a_bubble()

            server.restart()
            meeting.greet(ear="right")

            leaver.restart()
            meeting.greet(ear="left")
