"""Real models, through the real cache, coming and going as the visitor moves."""

import json
from pathlib import Path

import psutil
import pytest

from tests.cache.kit import Gltf, plain_image
from tests.support.daemon import eventually, model, write_ball, write_world
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.streaming import size_of
from worldbridge.app.world import World
from worldbridge.base.budget import FrameBudget
from worldbridge.cache.settings import CacheSettings
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.settings import Settings, StreamingSettings


def street(tmp_path, places, *, subdivisions=1, radii=None, workers=0, **streaming):
    entities = []
    for number, x in enumerate(places):
        radius = radii[number] if radii else 0.5 + number / 100
        write_ball(tmp_path / f"s.world/assets/{number}.glb", subdivisions, radius)
        entities.append(model(number, f"{number}.glb", (x, 0, 0)))
    cache = CacheSettings(workers=workers)
    settings = Settings(streaming=StreamingSettings(**streaming), cache=cache)
    return World(
        OpenOptions().request(write_world(tmp_path / "s.world", entities), settings), settings
    )


def loaded_from(world, x):
    world.settle((x, 0.0, 0.0), timeout=120)
    scene = world.scene
    return [scene.values["id"][s] for s in scene.served_slots() if scene.renderables.of(s).solid]


def test_far_things_go_and_come_back_but_not_at_the_boundary(tmp_path):
    with street(tmp_path, [0, 1000], distance=100) as world:
        assert loaded_from(world, 0) == [0]
        assert loaded_from(world, 110) == [0]
        assert loaded_from(world, 990) == [1]
        assert len(world.scene.assets.loaded) == world.assets.progress.wanted == 1
        assert loaded_from(world, 110) == []
        assert loaded_from(world, 90) == [0]


def test_a_mountain_is_seen_from_afar_and_returns_though_its_placeholder_is_small(tmp_path):
    with street(tmp_path, [2000, 2000], radii=[0.5, 100], distance=100) as world:
        assert loaded_from(world, 0) == [1]
        assert loaded_from(world, -90_000) == []
        assert loaded_from(world, 0) == [1]


def overte_world(tmp_path, entities, **streaming):
    (path := tmp_path / "world.json").write_text(json.dumps({"Version": 133, "Entities": entities}))
    settings = Settings(streaming=StreamingSettings(**streaming))
    return World(OpenOptions().request(str(path), settings), settings)


def zone(sky, x=0, side=2):
    box = {"position": {"x": x, "y": 0, "z": 0}, "dimensions": dict.fromkeys("xyz", side)}
    return {"type": "Zone", "skyboxMode": "enabled", "skybox": {"url": sky}, **box}


def emitter(texture, x=0):
    return {"type": "ParticleEffect", "textures": texture, "position": {"x": x, "y": 0, "z": 0}}


def test_the_images_of_zones_and_emitters_load_by_their_places_with_nothing_drawn(tmp_path):
    for name in ("room", "smoke", "land"):
        (tmp_path / f"{name}.png").write_bytes(plain_image("red", (8, 4)))
    entities = [zone("room.png"), emitter("smoke.png", 9000), zone("land.png", 20_000, 50_000)]
    with overte_world(tmp_path, entities, distance=100) as world:
        for x, names in ((0, ["land", "room"]), (9000, ["land", "smoke"])):
            world.settle((x, 0.0, 0.0), timeout=120)
            assert sorted(Path(ref.url).stem for ref in world.scene.assets.loaded) == names


def test_a_broken_sky_or_particle_image_gives_a_warning_with_nothing_drawn(tmp_path):
    with overte_world(tmp_path, [zone("sky.png", 9000), emitter("smoke.png")]) as world:
        world.settle(timeout=120)
        assert sorted(world.warnings) == [
            f"{name}.png: there is no such file" for name in ("sky", "smoke")
        ]


@pytest.mark.parametrize("kind", ["avatar", "model"])
def test_a_warning_about_one_of_a_worlds_files_names_it(tmp_path, kind):
    (path := tmp_path / "clip.glb").write_bytes(Gltf().glb())
    with overte_world(tmp_path, []) as world:
        world.settle(timeout=120)  # until then it may read no local files
        world.scene.add_local(Entity(geometry=ModelRef(AssetRef(path.as_uri(), kind))))
        world.settle(timeout=120)
        assert list(world.warnings) == ["clip.glb: it holds nothing to draw"]


def test_the_budget_keeps_the_nearest(tmp_path):
    with street(tmp_path, [0, 10, 20, 30, 40, 50], subdivisions=4, megabytes=1) as world:
        near = loaded_from(world, 0)
        sizes = [size_of(asset) for asset in world.scene.assets.loaded.values()]
        assert near == list(range(len(near)))
        assert sum(sizes) <= 1 << 20 < sum(sizes) + sizes[0] * 1.1
        assert loaded_from(world, 50) == list(range(6 - len(near), 6))


def test_settling_with_no_viewer_loads_everything(tmp_path):
    with street(tmp_path, [0, 9000], distance=100) as world:
        world.settle(timeout=120)
        assert len(world.scene.assets.loaded) == 2
        assert world.scene.boxes[world.scene.find("model 1"), 1, 0] == pytest.approx(9000.51)


def test_with_no_time_and_uploads_always_waiting_it_still_ends_with_the_right_models(tmp_path):
    with street(tmp_path, [2000] * 30, radii=[0.5, 100] * 15, distance=100) as world:
        budget = FrameBudget()

        def has_finished():
            budget.begin(0.0)
            budget.scale = 1e-3
            budget.spent("upload", 0.0, more=True)
            world.sync(budget, eyes=(0.0, 0.0, 0.0))
            return world.arrived and not (world.assets.busy or world.streamer._is_outdated())

        eventually(lambda: has_finished() and world.scene.assets.loaded, pause=0.001)
        assert loaded_from(world, 0) == list(range(1, 30, 2))


def test_processes_that_start_before_the_origin_is_known_are_the_ones_that_load(tmp_path):
    with street(tmp_path, [0], workers=3) as world:
        world.expects_assets = True
        world._prepare()
        service = psutil.Process(world.assets._process.child.pid)
        eventually(lambda: len(service.children()) == 3)
        workers = service.children()
        assert loaded_from(world, 0) == [0]
        assert service.children() == workers
