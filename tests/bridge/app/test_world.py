import gc
import os
import signal
import weakref

import numpy as np

from tests.support.daemon import eventually
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.effects.types import Impact
from worldbridge.core.events import FractureEvent
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef, Text
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.settings import Settings

SLOW_SOURCE = """
import os, time
from worldbridge.scene_sync.components.entity import Entity

async def run(session):
    time.sleep(1.5)
    session.publisher.replace([Entity(key=os.getpid())])
"""


def test_a_frozen_source_is_replaced_even_by_one_that_is_slow_to_start(tmp_path, monkeypatch):
    (tmp_path / "slow_source.py").write_text(SLOW_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    settings = Settings(link=LinkSettings(frozen_after=1.0), sources={"slow": "slow_source:run"})
    with World(OpenOptions().request("slow://x", settings), settings) as world:
        world.settle(timeout=60)
        (first,) = world.scene.slots
        os.kill(first, signal.SIGSTOP)
        eventually(lambda: world.sync() or first not in world.scene.slots)
        assert (len(world.scene), world.status.state) == (1, "live")


def test_lettering_does_not_count_as_loading():
    with World(None, Settings()) as world:
        world.scene.add_local(Entity(text=Text("Hello")))
        world.sync()
        assert (world.assets.progress.loading, world.progress) == (1, "")
        world.scene.add_local(Entity(geometry=ModelRef(AssetRef("file:///nowhere.glb"))))
        assert eventually(lambda: world.sync() or world.progress, 10).startswith("loading")


def strike(world, slot):
    world.simulation.strike(Impact(slot, world.scene.position(slot), (0.0, 0.0, -1.0)))


def walk(world):
    world.advance(1 / 60, Input(move=(0.0, 0.0, 1.0)))


def play_in_the_demo():
    """Leaves in the middle of a fracture, and returns a weak reference to the scene."""
    settings = Settings()
    with World(OpenOptions().request("demo", settings), settings) as world:
        world.settle(timeout=120)
        first, second, *_ = np.flatnonzero(world.scene.values["breakable"].astype(bool))
        strike(world, int(first))
        eventually(lambda: walk(world) or not world.simulation.effects.busy, 200, pause=0.002)
        assert any(isinstance(event, FractureEvent) for event in world.simulation.take_events())
        strike(world, int(second))
        walk(world)
        assert world.simulation.effects.busy
        return weakref.ref(world.scene)


def test_a_world_that_was_played_in_goes_without_a_collection():
    play_in_the_demo()  # compiling a kernel leaves cycles that hold its caller's frame
    gc.collect()
    gc.disable()
    try:
        assert play_in_the_demo()() is None
    finally:
        gc.enable()
