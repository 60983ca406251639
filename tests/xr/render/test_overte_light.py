"""Overte's zones and lamps, from their properties to pixels. The formulas are its shaders'."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.scene_sync.overte.worlds import Opened, Visiting, entity, id_of
from tests.xr.render.studio import texture, view_of
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.graph.zones import Zones
from worldbridge.scene_sync.overte.lighting import DAYLIGHT
from worldbridge.settings import Settings

CASES = Path(__file__).parent / "overte"
AHEAD = view_of((0, 1.7, 5), (0, 1.7, 0), (128, 72))
NO_LIGHT = dict.fromkeys(("keyLightMode", "ambientLightMode", "skyboxMode"), "disabled")
HALF_TURN = [0, 1, 0, 0]


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())["Entities"]


def zone(name="zone", side=50, **properties):
    return entity(name, "Zone", dimensions=[side] * 3, **properties)


def wall(**properties):
    return entity("wall", "Box", position=[0, 1.7, -0.05], dimensions=[4, 4, 0.1], **properties)


def inside(*entities, spawn=None):
    scene = Opened(*entities).scene()
    scene.info = replace(scene.info, environment=DAYLIGHT, spawn=spawn)
    Zones(scene).update((0, 1.7, 5))
    return scene


def shown(light):
    light = min(light, 1)
    return approx(255 * max(1.055 * light ** (1 / 2.4) - 0.055, min(12.92 * light, 0.04)), abs=3)


def test_red_neon_stays_red(studio):
    assert studio.middle(inside(*case("red-glow")), AHEAD) == (255, 0, 0)


def test_a_dim_room_is_not_crushed(studio):
    greys = studio.shoot(inside(*case("dim-room")), AHEAD)[36, [26, 51, 76], 0]
    assert greys == approx([19, 32, 54], abs=3)


def test_a_zone_from_before_the_modes_gives_its_light_and_sky(studio):
    with Visiting(CASES / "old-zone.json") as visit:
        scene = visit.settle() and visit.scene
    Zones(scene).update((0, 1.7, 5))
    assert scene.environment.sun.intensity == approx(0.02 * math.pi)
    assert tuple(studio.shoot(scene, AHEAD)[0, 0, :3]) == (shown(40 / 255), 0, 0)


def test_haze_left_at_its_old_altitude_is_moved_with_a_warning(studio):
    scene = inside(*case("rebased-haze"))
    red, green, _ = studio.middle(scene, AHEAD)
    assert red > 2 * green
    assert len(scene.warnings) == 1 and scene.warnings[0].startswith("mist: its haze")


def test_a_sea_of_cloud_below_the_spawn_stays_where_it_is():
    scene = inside(*case("rebased-haze"), spawn=Viewpoint((0, 4000, 0)))
    assert (scene.environment.fog.base_height, scene.warnings) == (3920, [])


def test_a_failed_models_outline_goes_and_its_warning_stays(studio):
    settings = Settings()
    with World(OpenOptions().request(str(CASES / "dead-model.json"), settings), settings) as world:

        def after(seconds):
            world.advance(seconds, Input())
            world.settle(timeout=60)
            return studio.shoot(world.scene, AHEAD)

        world.settle(timeout=60)
        early, late = after(4), after(2)
        assert (early != late).any()
        assert not len(world.scene.renderables.of(world.scene.find("vases")).model.parts)
        assert any("gone.glb" in text for text in world.warnings)


@pytest.mark.parametrize(
    ("curve", "light"),
    [
        ("srgb", 0.4),
        ("rgb", 0.4**2.2),
        ("reinhard", 0.4 / 1.4),
        ("filmic", (0.396 * (6.2 * 0.396 + 0.5) / (0.396 * (6.2 * 0.396 + 1.7) + 0.06)) ** 2.2),
    ],
)
def test_a_zones_curve_and_exposure_change_all_but_unlit_colours(studio, curve, light):
    toned = zone(
        tonemappingMode="enabled",
        tonemapping={"curve": curve, "exposure": 1},
        keyLightMode="disabled",
        skyboxMode="enabled",
        skybox={"color": [51] * 3},
        ambientLightMode="enabled",
        ambientLight={"ambientIntensity": 0.2, "ambientColor": [255] * 3},
    )
    pixels = studio.shoot(inside(toned, wall()), AHEAD)
    assert (pixels[0, 0, 0], pixels[36, 64, 0]) == (shown(light), shown(light))
    unlit = wall(unlit=True, color=[10, 120, 250])
    assert studio.middle(inside(toned, unlit), AHEAD) == (10, 120, 250)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("inherit", (0.5, "filmic", 4)),
        ("disabled", (0, "linear", 1)),
        ("enabled", (0.25, "linear", 1)),
    ],
)
def test_the_zone_with_the_smaller_box_decides_unless_it_inherits(mode, expected):
    outer = zone(
        "outer",
        55,
        shapeType="sphere",
        bloomMode="enabled",
        bloom={"bloomIntensity": 0.5},
        tonemappingMode="enabled",
        tonemapping={"curve": "filmic", "exposure": 2},
    )
    around = inside(outer, zone(bloomMode=mode, tonemappingMode=mode)).environment
    assert (around.bloom.intensity, around.tone_map, around.exposure) == expected


def test_a_zone_that_sets_only_a_sky_keeps_the_sun(studio):
    floor = entity("floor", "Box", dimensions=[50, 0.1, 50])
    assert studio.shoot(inside(zone(skyboxMode="enabled"), floor), AHEAD)[70, 64, 0] > 180


@pytest.mark.parametrize("sky_mode", ["enabled", "disabled"])
@pytest.mark.parametrize(("rotation", "behind", "ahead"), [([0, 0, 0, 1], 0, 2), (HALF_TURN, 2, 0)])
def test_a_zones_image_lights_it_and_turns_with_its_parent(
    studio, sky_mode, rotation, behind, ahead
):
    modes = NO_LIGHT | {"ambientLightMode": "enabled", "skyboxMode": sky_mode}
    lit = zone(parentID=id_of("hub"), skybox={"url": "sky.png"}, **modes)
    scene = inside(entity("hub", "Empty", rotation=rotation), lit, wall())
    red_towards_z = [[(0, 0, 255), (255, 0, 0), (255, 0, 0), (0, 0, 255)]]
    scene.assets.provide(scene.environment.ambient.texture, texture(red_towards_z, sharp=True))
    pixels = studio.shoot(scene, AHEAD)
    assert pixels[36, 64, behind] > 170 and pixels[36, 64, ahead] < 60
    assert pixels[0, 0, ahead] == (255 if sky_mode == "enabled" else 0)


@pytest.mark.parametrize(("exponent", "cutoff"), [(None, 90), (0, 30), (1, 75), (10, 60)])
def test_a_lamp_falls_off_as_overtes_does(studio, exponent, cutoff):
    beam = {"isSpotlight": exponent is not None, "exponent": exponent, "cutoff": cutoff}
    lamp = entity(
        "lamp", "Light", position=[0, 1.7, 2], dimensions=[6.6] * 3, falloffRadius=8, **beam
    )
    row = studio.shoot(inside(zone(**NO_LIGHT), wall(), lamp), AHEAD)[36, :, 0]
    for column in (64, 72, 82, 87):
        away = math.hypot((column + 0.5 - 64) / 36 * math.tan(math.pi / 6) * 5, 2)
        cosine = 2 / away
        cone = cosine ** (exponent or 0) * (np.degrees(math.acos(cosine)) < cutoff)
        assert row[column] == shown(cosine * cone * min(3.3 - away, 1) / (away / 8 + 1) ** 2)
