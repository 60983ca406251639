"""Inflicts one fault at a time, and waits until all is well again."""

import math
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

from soak_parts import tones
from soak_parts.avatars import Avatars
from soak_parts.domain import Domain
from soak_parts.faults import harmed
from soak_parts.room import BATON_PLACE, Room
from soak_parts.visitor import Visitor

from tests.end_to_end import watching as see
from tests.support.daemon import eventually
from worldbridge.control import client, messages

_EDIT_SECONDS = 0.25
_GRAB_SECONDS, _NOTE_SECONDS = 5.0, 15.0


class Run(ExitStack):
    def __init__(self, folder, chance, patience):
        super().__init__()
        self._chance, self._patience = chance, patience
        self._avatars = self.enter_context(Avatars(chance))
        self.room = self.enter_context(closing(Room(folder, chance, self._avatars)))
        self.domain = self.enter_context(closing(Domain(chance, self._avatars)))
        self.visitor = self.enter_context(Visitor(folder))
        self.place, self.edits = None, 0

    def go_to(self, place):
        self.place = place
        client.ask(messages.Join(place.address, wait=False), timeout=3 * self._patience)
        self.converge(3 * self._patience)  # kernels and shaders may have to be compiled

    def edit_for(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.place.edit()
            self.edits += 1
            time.sleep(_EDIT_SECONDS)

    def inflict(self, action, victim):
        """Returns once the fault is over. The daemon's own children are for it to replace."""
        self.place.renew()
        time.sleep(self._chance.uniform(0, 0.5))
        with self._harmed(victim, action):
            self.edit_for(self._chance.uniform(0.3, 3.0) if action == "freeze" else 0.5)

    def converge(self, patience=None):
        """Returns the seconds that it took. In the room, the baton is left in the hand."""
        began, frames, noted = time.monotonic(), client.status().frames, 0
        checks = [
            partial(self._status_fault, frames),
            self._scene_fault,
            partial(self._hearing_fault, {*self.place.pitches}),
            self._presence_fault,
        ]
        if self.place.has_baton:
            checks.append(self._baton_fault)
        for check in checks:
            while fault := check():
                if (waited := time.monotonic() - began) > (patience or self._patience):
                    raise TimeoutError(fault)
                if waited > noted + _NOTE_SECONDS:
                    print(f"  after {(noted := waited):.0f} s, {fault}", file=sys.stderr)
                time.sleep(0.1)
        return time.monotonic() - began

    def measure(self):
        return self.visitor.measure() | self.place.measure()

    def complaints(self):
        logged = see.complaints(self.visitor.daemon.log)
        return logged + self.room.complaints() + self.domain.complaints()

    def _harmed(self, victim, action):
        if victim in self.place.own_victims:
            return self.place.harmed(victim, action)
        if victim == "monado":
            return self.visitor.runtime_harmed(action)
        if victim == "sound server":
            return self.visitor.sound_server_harmed(action)
        deadline = time.monotonic() + self._patience
        while not (found := self.visitor.children(victim)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the daemon has no {victim} process")
            self.place.renew()
            self.edit_for(1.0)
        return harmed(self._chance.choice(found), action)

    def _status_fault(self, frames):
        status = client.status()
        if status.headset != "running" or status.frames <= frames + 1:
            return f"the headset gets no frames: {status}"
        if [(w.address.rstrip("/"), w.state) for w in status.worlds] != [
            (self.place.address, "live")
        ]:
            return f"the world is not live: {status}"
        if sorted(p.name for p in status.worlds[0].people) != sorted(self.place.people()):
            return f"the people are not {sorted(self.place.people())}: {status.worlds[0]}"
        if missing := {*self.place.worn.values()} - self._avatars.fetched:
            return f"nobody fetched {missing}"
        return None

    def _scene_fault(self):
        report = client.ask(messages.Inspect(), timeout=self._patience)
        expected = self.place.expected()
        if report["scripts"] != {"running": self.place.scripts, "failed": 0}:
            return f"the scripts are {report['scripts']}: {report['warnings']}"
        found, wanted = Counter(e["name"] for e in report["entities"]), Counter(expected.keys())
        if found != wanted:
            return f"the scene lacks {[*wanted - found]}, and has {[*found - wanted]} too"
        for entity in report["entities"]:
            place, triangles = expected[entity["name"]]
            astray = place and math.dist(place, entity["position"]) > 0.001
            if astray or triangles != entity["triangles"]:
                return f"{entity} should be at {place}, with {triangles} triangles"
        return None

    def _hearing_fault(self, unheard):
        self.visitor.talk()
        heard = self.visitor.listen(0.5)
        unheard -= {pitch for pitch in unheard if tones.holds(heard, pitch)}
        return f"the tones of {unheard} Hz are not heard" if unheard else None

    def _presence_fault(self):
        self.visitor.talk()
        seen, heard = self.place.perception()
        if not (seen and heard):
            return f"the others do not {'hear' if seen else 'see'} the visitor: {client.status()}"
        return None

    def _baton_fault(self):
        """The visitor lets go, takes it and moves it. The guests must see where it then is."""
        lies_at, (x, y, z) = self._baton(), BATON_PLACE
        goal = x + math.copysign(0.1, x - lies_at[0]), y, z
        for hand, closed in ((lies_at, False), (lies_at, True), (goal, True)):
            self.visitor.move_hand(hand, closed=closed)
            self._wait_for_frames()
        deadline = time.monotonic() + _GRAB_SECONDS
        while not self.room.sees_baton(place := self._baton()) or math.dist(place, goal) > 0.05:
            if time.monotonic() > deadline:
                return f"the guests do not see the baton held at {place}"
            time.sleep(0.1)
        return None

    def _baton(self):
        return self.visitor.daemon.entities()["baton"]["position"]

    def _wait_for_frames(self):
        frames = client.status().frames
        eventually(lambda: client.status().frames > frames + 2, self._patience)
