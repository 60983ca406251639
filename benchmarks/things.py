"""The simulation's CPU time for a frame while hands reach and carry, and guests move things."""

import json
import math
import time

import numpy as np
from msgspec import structs

from worldbridge.base.input import Hand, Input
from worldbridge.base.pose import Pose
from worldbridge.cache.settings import Limits
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.components.entity import Entity, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.messages import OthersMoved
from worldbridge.scene_sync.source.moves import Move, MoveState, OthersMoves
from worldbridge.scene_sync.source.publisher import Publisher

GUESTS, FRAMES, WARMING, DT = 16, 900, 300, 1 / 90
CRATE = Entity(geometry=Shape("box"), size=(0.2, 0.2, 0.2), body=Body("dynamic"))
OWN_PLACE = (0.0, 0.1, -1.0)


def place_of(guest, seconds):
    angle = math.tau * guest / GUESTS + seconds / 2
    return 2.5 * math.cos(angle), 1.2, 2.5 * math.sin(angle)


def room():
    publisher, scene = Publisher(Limits()), Scene()
    publisher.describe(WorldInfo(spawn=Viewpoint((0.0, 1.7, 0.0))))
    places = [*(place_of(guest, 0) for guest in range(GUESTS)), OWN_PLACE]
    crates = [structs.replace(CRATE, key=key, position=at) for key, at in enumerate(places)]
    publisher.replace([*crates, Entity(key=99, geometry=Shape("plane"), size=(40, 0, 40))])
    scene.apply(publisher.cut())
    simulation = Simulation(scene)
    simulation.spawn()
    return simulation


def measure(*, guests, squeeze):
    simulation, moves, times = room(), OthersMoves(), []
    for frame in range(WARMING + FRAMES):
        for guest in range(guests):
            moves.put(Move(guest, MoveState.HELD, place_of(guest, frame * DT)))
        lift = squeeze * max(math.sin(frame / 50), 0.0) * (frame > 10)
        right = Hand(Pose((0.0, 0.1 + lift, -1.0)), squeeze=squeeze * (frame > 5))
        input = Input(left=Hand(Pose((-0.3, 1.2, -0.3))), right=right)
        message = OthersMoved(moves.take())
        began = time.thread_time()
        if guests:
            simulation.send(message)
        simulation.advance(DT, input)
        times.append((time.thread_time() - began) * 1000)
    assert bool(simulation.holds.by_holder) == bool(squeeze)
    median, p99 = np.percentile(times[WARMING:], (50, 99)).round(2).tolist()
    return {"median_ms": median, "p99_ms": p99}


if __name__ == "__main__":
    results = {
        "reaching": measure(guests=0, squeeze=0.0),
        "carrying": measure(guests=0, squeeze=1.0),
        "guests": measure(guests=GUESTS, squeeze=0.0),
        "guests_and_carrying": measure(guests=GUESTS, squeeze=1.0),
    }
    print(json.dumps(results, indent=2))
