"""A model as an address: its units, where the visitor arrives, and what a save does."""

import math
import time

import numpy as np
import pytest
import trimesh

from tests.support.daemon import eventually
from tests.support.scenes import scene_of
from worldbridge import api
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.places import place_in, reopened
from worldbridge.app.world import World
from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.cache.disk.store import Store
from worldbridge.cli import run
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.settings import Settings
from worldbridge.system.bookmarks import load_bookmarks


def test_units_and_up_turn_and_scale_a_model_and_are_kept_with_its_place(tmp_path):
    trimesh.creation.box(bounds=[(0, 0, 0), (100, 200, 300)]).export(path := tmp_path / "part.stl")
    with api.open_world(path, units="mm", up="z") as visit:
        np.testing.assert_allclose(visit.scene.boxes[0], [(0, 0, -0.2), (0.1, 0.3, 0)], atol=1e-6)
        assert visit.warnings == []
        place = place_in(visit._world, "part")
    assert reopened(place, OpenOptions()) == place
    in_inches = reopened(place, OpenOptions(units="in"))
    assert (in_inches.opening, in_inches.eyes) == (OpenOptions(units="in", up="z"), None)
    assert run(["bookmark", "add", "part", str(path), "--units", "mm", "--up", "z"]) == 0
    assert load_bookmarks()[0].opening == place.opening


def test_units_are_refused_if_unknown_and_warned_of_in_a_world(tmp_path):
    (path := tmp_path / "manifest.json").write_text('{"version": 3, "entities": []}')
    with pytest.raises(api.WorldbridgeError, match="units must be one of mm, cm, m, in, ft"):
        api.open_world(path, units="km").__enter__()
    with api.open_world(path, up="z") as visit:
        assert visit.warnings == ["--units and --up are ignored: the address is not a model"]


@pytest.mark.parametrize("place", [(0, 0, 0), (5e5, 90, -4e6)])
@pytest.mark.parametrize("size", [(0.02, 0.01, 0.02), (0.5, 1.8, 0.3), (2000, 60, 2000)])
def test_a_visitor_arrives_facing_a_model_of_any_size_and_stays_there(size, place):
    entity = Entity(geometry=Shape("box"), size=size, position=place)
    simulation = Simulation(scene_of(entity, info=WorldInfo(sole_asset=True))[0])
    for _ in range(8):
        simulation.advance(0.25, Input())
    way, radius = maths.subtract(place, simulation.eyes.position), math.hypot(*size) / 2
    gaze = maths.rotate(simulation.eyes.rotation, (0.0, 0.0, -1.0))
    assert maths.dot(maths.unit(way), gaze) > math.cos(math.radians(15))
    assert max(2 * radius, 0.299) < math.hypot(*way) < max(3 * radius, 0.301)


def test_a_model_that_is_saved_often_or_broken_never_vanishes_and_leaves_one_baked_file(tmp_path):
    path, settings = tmp_path / "part.glb", Settings()

    def save(width):
        trimesh.creation.box((width, 1, 1)).export(draft := tmp_path / "draft.glb")
        draft.replace(path)

    def width():
        world.advance(1 / 60, Input())
        assert world.status.state == "live"
        assert world.simulation.physics.cast((0.0, 5.0, 0.0), (0.0, -1.0, 0.0), 10)
        return 2 * world.scene.boxes[0, 1, 0]

    save(1)
    with World(OpenOptions().request(str(path), settings), settings) as world:
        world.settle(timeout=60)
        seen, saves, due = set(), 1, 0.0

        def has_shown_several_saves():
            nonlocal saves, due
            if time.monotonic() > due:
                save(saves := saves + 1)
                due = time.monotonic() + 0.1
            seen.add(width())
            return len(seen) > 3

        eventually(has_shown_several_saves, pause=0.005)
        eventually(lambda: width() == saves and not world.assets.busy, pause=0.005)
        eventually(lambda: width() and Store(1).usage()["baked"][0] == 1)
        path.write_bytes(path.read_bytes()[:-40])
        eventually(lambda: width() and world.warnings, pause=0.005)
        assert width() == saves
        assert "part.glb" in next(iter(world.warnings))
        save(0.5)
        eventually(lambda: width() == 0.5, pause=0.005)
        assert Store(1).usage()["baked"][0] == 1


def test_a_terrain_is_reached_in_seconds():
    entity = Entity(geometry=Shape("box"), size=(2000, 60, 2000))
    simulation = Simulation(scene_of(entity, info=WorldInfo(sole_asset=True))[0])
    for _ in range(60):
        simulation.advance(0.25, Input(move=(0.0, 0.0, 1.0)))
        if math.hypot(*simulation.eyes.position[::2]) < 1000:
            break
    assert 2 < simulation.time < 15
