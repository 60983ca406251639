"""A simulation of a few entities, and short ways to drive it."""

import math

from msgspec import structs

from tests.support.scenes import scene_of
from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Entity, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.visuals import Shape

FLOOR = Entity(name="floor", geometry=Shape("plane"), size=(100, 0, 100))


def box(position, size=(1, 1, 1), **fields):
    return Entity(geometry=Shape("box"), position=position, size=size, **fields)


def visit(*entities, at=(0, 1.7, 0), **settings):
    """Entities are keyed in order from 0. The simulation's `publisher` edits them."""
    keyed = [structs.replace(entity, key=key) for key, entity in enumerate(entities)]
    scene, publisher = scene_of(*keyed, info=WorldInfo(spawn=Viewpoint(at)))
    simulation = Simulation(scene, VisitorSettings(**settings))
    simulation.publisher = publisher
    simulation.spawn()
    return simulation


def run(simulation, seconds=TICK, dt=TICK, **input):
    """Returns the last frame's state."""
    for _ in range(round(seconds / dt)):
        frame_state = simulation.advance(dt, Input(**input))
    return frame_state


def fired(simulation):
    return [(e.entity, e.on, e.action) for e in simulation.take_events() if hasattr(e, "on")]


def words_shown(scene):
    return [text.text for text in scene.values["text"][scene.shown] if text]


def heading(simulation):
    return math.degrees(maths.yaw_pitch(simulation.eyes.rotation)[0])
