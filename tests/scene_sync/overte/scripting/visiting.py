"""A simulation joined to a `ScriptedWorld` in lockstep, with no source process between them."""

import asyncio

from tests.scene_sync.overte.scripting.harness import on_preload
from worldbridge.app.lockstep import keep_up, start_scripts
from worldbridge.app.scripts import ScriptLink
from worldbridge.base.input import Input
from worldbridge.core.events import TeleportEvent, TravelEvent
from worldbridge.core.playback import Step, perform
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.messages import ConnectionStatus, Warned
from worldbridge.scene_sync.source.scripts import FromScripts

FLOOR = {"name": "floor", "position": [0, -0.5, 0], "dimensions": [60, 1, 60]}


def area(script, at=(0, 1, -4), size=(2, 2, 2), **more):
    """An entity that the visitor can walk into."""
    shape = {"position": list(at), "dimensions": list(size), "collisionless": True}
    return {"name": "area", "script": script, **shape, **more}


def on(**methods):
    """A script with these methods, in which `id` is the entity and `event` the pointer's event."""
    listed = ", ".join(f"{name}(id, event) {{ {code} }}" for name, code in methods.items())
    return f"({{ {listed} }})"


def after(seconds, code):
    return on_preload(f"Script.setTimeout(() => {{ {code} }}, {seconds * 1000})")


class Visiting:
    """It stands in for both the `World` and its `SourceClient`. The visitor starts at 0, 0, 0."""

    status = ConnectionStatus("live")

    def __init__(self, scripted, *entities, **options):
        entities = [
            area(one, at=(0, -9, 0), name="") if isinstance(one, str) else one for one in entities
        ]
        self.source = source = scripted(FLOOR, *entities, **options)
        self.printed, self.events, self.warnings, self.exchanges = source.printed, [], [], 0
        self.scene = Scene()
        self.simulation = Simulation(self.scene)
        self.visitor, self.consent = self.simulation.visitor, self.simulation.scripts.consent
        self.scripts = ScriptLink(self.simulation.scripts, self)
        source.sync.spawn_at(Viewpoint((0, 1.7, 0)))
        source.session.publisher.complete()
        self.settle()
        self.simulation.spawn()
        start_scripts(self)

    def send(self, message):
        self.source.do(self.source.session.receive, message)

    def flush(self):
        self.exchanges += 1

    def wait(self, timeout):
        self.source.do(asyncio.sleep, 0.0005)

    def sync(self):
        delta = self.source.session.publisher.cut()
        self.scene.apply(delta)
        for message in delta.messages:
            if isinstance(message, FromScripts):
                self.scripts.receive(message)
            elif isinstance(message, Warned):
                self.warnings.append(message.text)

    def settle(self):
        self.sync()
        self.scene.update()

    def run(self, seconds, **input):
        for _ in range(round(seconds / TICK)):
            keep_up(self)
            self.shown = self.simulation.advance(TICK, Input(**input))
            self.events += self.simulation.take_events()
        return self

    def play(self, **step):
        """Takes a step of `play` now, and lets a moment pass."""
        self.events += perform(self.simulation, [Step(0, **step)], lambda: keep_up(self))
        return self.run(0.2)

    @property
    def feet(self):
        return self.visitor.character.feet

    @property
    def journeys(self):
        return [event.address for event in self.events if isinstance(event, TravelEvent)]

    @property
    def teleports(self):
        return [event.position for event in self.events if isinstance(event, TeleportEvent)]
