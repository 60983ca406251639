"""glTF's lights, from the file to the pixel. Expected values follow KHR_lights_punctual."""

import math

import pytest
from msgspec.structs import replace

from tests.cache.kit import Gltf
from tests.xr.render.studio import DARK, gl_calls, make_scene, quad, view_of
from worldbridge.cache.disk import baked
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import srgb_bytes
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Sky
from worldbridge.scene_sync.components.visuals import ModelRef, NodeOverride

REF = AssetRef("http://models.test/lamp.glb")
WALL = quad((0.5, 0.5, 0.5, 1), Material(roughness=1.0, reflectance=0.0))
BULB = {"type": "point", "intensity": 40_000}
"""It gives 10,000 lux at two metres, which shows the wall's colour in full."""
SUN = {"type": "directional", "intensity": 10_000}
BEHIND_THE_WALL = [(5, 0, -1), (6, 0, -1), (5, 1, -1)]


def turned(degrees):
    """About +Y."""
    half = math.radians(degrees) / 2
    return 0, math.sin(half), 0, math.cos(half)


def spot(inner, outer):
    return BULB | {"type": "spot", "spot": {"innerConeAngle": inner, "outerConeAngle": outer}}


def lamp(light, copies=1, **node):
    file = Gltf(extensions={"KHR_lights_punctual": {"lights": [light]}}).show(BEHIND_THE_WALL)
    place = {"translation": (0, 0, 2), "extensions": {"KHR_lights_punctual": {"light": 0}}} | node
    bulbs = [file.add("nodes", **place) for _ in range(copies)]
    file.add("nodes", name="fitting", children=bulbs)
    return file.load()


def lit_by(model, *entities, environment=DARK):
    entities = entities or [Entity(key=1, geometry=ModelRef(REF))]
    return make_scene(WALL, *entities, environment=environment, assets={REF: model})


def showing(*shares):
    """The wall's pixel under these shares of 10,000 lux."""
    rgb = [0.5 * share for share in (shares * 3)[:3]]
    return pytest.approx(srgb_bytes(rgb).tolist(), abs=2)


@pytest.mark.parametrize(
    ("light", "node", "shares"),
    [
        (SUN, {}, [1]),
        (SUN, {"rotation": turned(60), "scale": (3, 3, 3)}, [0.5]),
        (BULB | {"color": (1, 0.5, 0)}, {}, [1, 0.5, 0]),
        (BULB, {"translation": (0, 0, 4), "scale": (9, 9, 9)}, [0.25]),
        (BULB | {"intensity": 1e8}, {"translation": (0, 0, 100)}, [1]),
        (BULB | {"range": 1.9}, {"scale": (9, 9, 9)}, [0]),
        (spot(0.4, 0.5), {"rotation": turned(15)}, [1]),
        (spot(0.4, 0.5), {"rotation": turned(35)}, [0]),
        (BULB | {"type": "spot"}, {"rotation": turned(50)}, [0]),
    ],
)
def test_each_light_gives_its_photometric_value(studio, light, node, shares):
    assert studio.middle(lit_by(lamp(light, **node))) == showing(*shares)


def test_lights_survive_baking_and_add_up_in_the_grid(studio, tmp_path):
    with (tmp_path / "baked").open("wb") as file:
        baked.write(file, lamp(BULB | {"intensity": 2000}, copies=10))
    twins = [Entity(geometry=ModelRef(REF))] * 2
    assert studio.middle(lit_by(baked.read(tmp_path / "baked"), *twins)) == showing(1)


@pytest.mark.parametrize(("light", "farther"), [(spot(0.4, 0.5), 0.25), (SUN, 1)])
def test_a_light_follows_its_entity(studio, light, farther):
    model = lamp(light)
    scene = lit_by(model)
    for change, share in [
        ({"position": (0, 0, 2)}, farther),
        ({"position": (0, 0, 0), "scale": (2, 2, 2)}, farther),
        ({"scale": (1, 1, 1), "position": (0, 0, 4), "rotation": turned(180)}, 0),
        ({"position": (0, 0, 0), "rotation": turned(0)}, 1),
        ({"visible": False}, 0),
        ({"visible": True}, 1),
        ({"geometry": ModelRef(REF, nodes=(NodeOverride("fitting", visible=False),))}, 0),
        ({"geometry": ModelRef(REF, node="fitting")}, 1),
        ({"geometry": None}, 0),
        ({"geometry": ModelRef(REF)}, 1),
    ]:
        scene.write(scene.slots[1], **change)
        scene.update()
        assert studio.middle(scene) == showing(share), change
    for loaded, share in ((None, 0), (model, 1)):
        scene.assets.provide(REF, loaded)
        scene.update()
        assert studio.middle(scene) == showing(share)


def test_a_light_is_fitted_to_the_box_with_its_model(studio):
    model = lamp(BULB, translation=(6, 0.5, 1))  # at the right edge, two metres before the mesh
    fitted = Entity(geometry=ModelRef(REF, "box"), size=(8, 1, 1), position=(-4, 0, -0.5))
    assert studio.middle(lit_by(model, fitted)) == showing((2 / 1.5) ** 2)


def test_the_nearest_of_very_many_lights_shine(studio):
    far = [Entity(geometry=ModelRef(REF), position=(0, 500 + n, 0)) for n in range(200)]
    scene = lit_by(
        lamp(BULB | {"intensity": 1000}, copies=40), *far, Entity(geometry=ModelRef(REF))
    )
    assert studio.middle(scene) == showing(1)


def test_a_dim_sun_in_a_model_does_not_put_out_the_daylight(studio):
    noon = replace(DARK, sky=Sky(hour=12.0))
    alone = studio.middle(make_scene(WALL, environment=noon))
    assert min(alone) > 100
    scene = lit_by(lamp(SUN | {"intensity": 1}), environment=noon)
    assert studio.middle(scene) == pytest.approx(alone, abs=1)


def test_lights_at_rest_cost_no_gl_calls(studio):
    def calls(model):
        studio.shoot(scene := lit_by(model))
        studio.draw(scene)
        return gl_calls(lambda: studio.draw(scene, view_of()))

    assert calls(lamp(BULB, copies=10)) == calls(Gltf().show(BEHIND_THE_WALL).load())


@pytest.mark.parametrize(
    ("light", "node", "warning"),
    [
        ({"type": "ambient"}, {}, "lights[0] is not a directional, point or spot light"),
        (BULB, {"extensions": {"KHR_lights_punctual": {"light": 7}}}, "lights[7], which is not"),
        (BULB | {"color": "red"}, {}, "lights[0].color is not valid"),
        (BULB, {"copies": 1025}, "only its first 1,024 lights shine"),
    ],
)
def test_a_bad_light_costs_only_a_warning(light, node, warning):
    model = lamp(light, **node)
    assert model.triangles == 1
    assert [warning in text for text in model.warnings] == [True]
