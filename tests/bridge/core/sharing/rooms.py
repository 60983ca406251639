"""Simulations joined through a real room, with wires that a test can hold up."""

from collections import deque

import numpy as np
from msgspec import json, msgpack

from tests.scene_sync.owf.kit import LIMITS, LOCATE, manifest
from worldbridge.base.input import Input
from worldbridge.cache.types.reference import Origin
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.owf.client import RoomClient
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.revision import revision_of
from worldbridge.scene_sync.owf.room import GuestConnection, Room
from worldbridge.scene_sync.owf.shared.frames import write_moves
from worldbridge.scene_sync.owf.shared.guest import SharedGuest
from worldbridge.scene_sync.owf.shared.host import SharedHost
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.source import messages
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.session import Request, Session
from worldbridge.scene_sync.source.sharing import Blow, Fire

FLOOR = {
    "id": 1000,
    "name": "floor",
    "transform": {"position": [0, -0.5, 0]},
    "shape": {"Cuboid": {"x": 60, "y": 1, "z": 60}},
}


def click(action, **gates):
    return {"on": {"event": "click", "max_distance": 50}, "action": action, **gates}


def host(name, **args):
    return {"action": "host", "name": name, "args": args}


def act(entity, action):
    return host("act", entity=entity, action=action)


def breakable(pieces=None):
    return {"ext-worldbridge": {"breakable": {"material": "stone", "pieces": pieces}}}


def _revision(entities):
    world = manifest(FLOOR, *entities, avatar={"spawn_position": [0, 1.7, 6]})
    return revision_of(WorldDocument.read(world, LIMITS, print), Expander(), LOCATE, print)


class Party:
    def __init__(self, *entities, shared=True):
        self.time, self.guests, revision = 0.0, [], _revision(entities)
        self.room = Room(revision, shared=SharedHost(revision, self.clock) if shared else None)

    def clock(self):
        return self.time

    def join(self, **options):
        self.guests.append(guest := Guest(self, **options))
        guest.connect()
        self.run(3 * TICK + guest.lag)
        return guest

    def save(self, *entities):
        self.room.publish(_revision(entities))

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.time += TICK
            for guest in self.guests:
                guest.step()

    def settle(self):
        """Runs until nothing has moved, or been on a wire, for half a second."""
        for _ in range(60):
            before = [guest.state() for guest in self.guests]
            self.run(0.5)
            if before == [guest.state() for guest in self.guests]:
                return
        raise AssertionError("the world does not come to rest")

    def assert_alike(self):
        first, *rest = (guest.state() for guest in self.guests)
        for other in rest:
            assert other.keys() == first.keys()
            for key, values in first.items():
                np.testing.assert_allclose(other[key], values, atol=0.002, err_msg=str(key))


class Guest:
    """`lag` is in seconds, each way. A guest with a `stride` draws only every so many ticks."""

    def __init__(self, party, lag=0.0, stride=1, effects=None):
        self.party, self.lag, self._stride, self._steps = party, lag, stride, 0
        self.scene, self.session = Scene(), Session(Request(address="ws://127.0.0.1"))
        self.simulation = simulation = Simulation(self.scene, effects=effects)
        self._shared = SharedGuest(self.session, lambda: None, party.clock)
        self._sync, self._arrived = WorldSync(self.session.publisher, self.session.warn), False
        self.events, self.shots = [], []
        for kind in (messages.Taken, messages.OwnMoves, messages.Released, messages.Rested):
            simulation.subscribe(kind, self._send)
        for kind in (Fire, Blow):
            simulation.subscribe(kind, lambda asked: self._send(messages.RoomRequest(asked)))

    def connect(self):
        self._up, self._down, warn = deque(), deque(), self.session.warn
        self._client = RoomClient(self._sync, "", Origin(), LIMITS, warn, self._shared.receive)
        self._connection = GuestConnection(
            lambda data: self._down.append((self.party.time + self.lag, data.decode())),
            "http://world.test/",
        )
        hello = json.encode(self._client.hello("guest", None)).decode()
        self.party.room.receive(self._connection, hello)

    def disconnect(self):
        self.party.room.leave(self._connection)
        self._shared.disconnect()
        self._up.clear()
        self._down.clear()

    def step(self):
        now = self.party.time
        self._up += ((now + self.lag, frame) for frame in self._shared.take())
        while self._up and self._up[0][0] <= now:
            self.party.room.receive_live(self._connection, self._up.popleft()[1], now)
        if moves := self._connection.live.take_moves():
            self._down.append((now + self.lag, write_moves(moves)))
        while self._down and self._down[0][0] <= now:
            frame = self._down.popleft()[1]
            (self._client.receive if isinstance(frame, str) else self._shared.receive_moves)(frame)
        self._steps += 1
        if self._steps % self._stride == 0:
            self._draw()

    def click(self, name):
        self.simulation.click(self.scene.find(name))

    def strike(self, name, strength=1.0, source=(0, 1.7, 6)):
        self.simulation.strike(impact_at(self.scene, self.scene.find(name), source, strength))

    def sees(self, name):
        return bool(self.scene.shown[self.scene.find(name)])

    def position(self, name):
        return self.scene.position(self.scene.find(name))

    def saw(self, kind):
        return [event for event in self.events if type(event).__name__ == kind]

    def pieces(self):
        """Each piece's slot, by its shared key."""
        keys = self.simulation._context.get(ThingKeys)
        return {keys.key_of(slot): slot for slot in self.simulation.physics.debris}

    def marks(self):
        layer = self.simulation.effects.layer
        return sorted(decal.box.centre for decal in layer.groups[2])

    def state(self):
        """All that guests should agree on."""
        scene, remnants = self.scene, self.simulation.effects.breaker.remnants
        state = {"marks": np.ravel(self.marks()).tolist()}
        for slot in scene.served_slots().tolist():
            name, shown = scene.values["name"][slot], scene.shown[slot]
            state[name] = [shown, *(self._look(slot) if shown else ())]
            if remnant := remnants.of(slot):
                state[f"remains of {name}"] = self._look(remnant.slot)
        return state | {key: self._look(slot) for key, slot in self.pieces().items()}

    def _look(self, slot):
        model = self.scene.renderables.of(slot).model
        return [model.triangles, *self.scene.boxes[slot].ravel().round(3).tolist()]

    def _send(self, message):
        self.session.receive(msgpack.decode(msgpack.encode(message), type=messages.ToSource))

    def _draw(self):
        publisher, simulation = self.session.publisher, self.simulation
        if publisher.pending:
            delta = msgpack.decode(msgpack.encode(publisher.cut(1 << 30)), type=Delta)
            self.scene.apply(delta)
            for message in delta.messages:
                for event in getattr(message, "events", [message]):
                    simulation.send(event)
        if len(self.scene) and not self._arrived:
            self._arrived = True
            self.scene.update()
            simulation.spawn()
        audible = simulation.advance(TICK * self._stride, Input()).audible
        self.shots += audible.shots if audible else ()
        self.events += simulation.take_events()
