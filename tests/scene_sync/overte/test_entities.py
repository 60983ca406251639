import gzip
import json
import math

import numpy as np
import pytest
from pytest import approx

from tests.scene_sync.overte.worlds import EXPORTS, Opened, Visiting, entity, id_of
from tests.scene_sync.overte.zoo import RED, TURNED, ZOO
from tests.support.web_server import web_server
from worldbridge.cache.formats import load_model
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.scene_sync.address import normalise
from worldbridge.scene_sync.components.triggers import Teleport, Travel
from worldbridge.scene_sync.components.visuals import Placeholder
from worldbridge.scene_sync.graph.zones import Zones
from worldbridge.scene_sync.overte.material_entities import MaterialFile
from worldbridge.scene_sync.overte.protocols import ENUMS


@pytest.fixture(scope="module")
def zoo():
    return Opened(*ZOO, base="https://example.test/w/world.json")


def box_of(scene, name):
    return scene.boxes[scene.find(name)]


def coat(name, parent, priority=0, **material):
    data = json.dumps({"materials": [material]})
    return entity(
        name,
        "Material",
        parentID=id_of(parent),
        materialURL="materialData",
        materialData=data,
        priority=priority,
    )


@pytest.mark.parametrize(("name", "count"), EXPORTS.items())
def test_real_exports_load_whole(shared, name, count):
    with Visiting(shared / f"overte/worlds/{name}.json") as visit:
        assert visit.settle().state == "live"
        assert len(visit.scene) == count
        assert visit.scene.info.spawn
        assert all("offline" in text or "not shown or heard" in text for text in visit.warnings)


def test_a_gzipped_export_opens_by_url_at_a_named_spot(tmp_path):
    coated = entity("coat", "Material", parentID=id_of("wall"), materialURL="m.json#second")
    world = {
        "Entities": [entity("wall"), coated],
        "Paths": {"/": "/0,0,0", "/top": "/0,9,0/0,1,0,0"},
    }
    (tmp_path / "w.json.gz").write_bytes(gzip.compress(json.dumps(world).encode()))
    (tmp_path / "m.json").write_text('{"materials": [{}, {"name": "second", "metallic": 1}]}')
    with (
        web_server(tmp_path) as site,
        Visiting(f"http://{site}/w.json.gz?location=/top", offline=False) as visit,
    ):
        assert visit.settle().state == "live"
    assert visit.scene.info.spawn.position == approx((0, 10.7, 0))
    assert abs(visit.scene.info.spawn.rotation[1]) == approx(1)
    assert visit.scene.values["material"][visit.scene.find("wall")].metallic == 1


def test_a_saved_export_reloads_and_lifetimes_run_out(tmp_path):
    file = tmp_path / "w.json"
    file.write_text(json.dumps({"Entities": [entity("a"), entity("b")]}))
    with Visiting(file) as visit:
        visit.settle()
        file.write_text(json.dumps({"Entities": [entity("b"), entity("c", lifetime=1)]}))
        visit.until(lambda: visit.names == {"b", "c"})
        visit.until(lambda: visit.names == {"b"})


def test_a_child_may_come_first_and_outlasts_its_parents_hiding(zoo):
    scene = Opened(*ZOO).scene()
    assert scene.position(scene.find("child")) == approx((5, 0, -1), abs=1e-6)
    assert scene.shown[[scene.find("child"), scene.find("parent")]].tolist() == [True, False]
    assert zoo["parent"].body.while_hidden


@pytest.mark.parametrize(
    "shape", sorted(set(ENUMS["EntityShape"]) - {"triangle", "hexagon", "quad", "circle"})
)
def test_shapes_fill_their_box_about_the_registration_point(shape):
    placed = {"position": [10, 0, 0], "dimensions": [2, 4, 6], "registrationPoint": [0, 1, 0.5]}
    scene = Opened(entity("it", "Shape", shape=shape.title(), **placed)).scene()
    assert box_of(scene, "it") == approx(np.array([(10, -4, -3), (12, 0, 3)]), abs=1e-3)


@pytest.mark.parametrize(("pivot", "low"), [(False, (-1, -2, -3)), (True, (2, 0, 0))])
def test_a_model_is_stretched_to_its_dimensions(pivot, low):
    world = Opened(
        entity("it", "Model", modelURL="m.glb", dimensions=[2, 4, 6], useOriginalPivot=pivot)
    )
    scene = world.scene()
    mesh = make_mesh([(100, 0, 0), (200, 50, 0), (100, 0, 10)], [0, 1, 2])
    scene.assets.provide(world["it"].geometry.asset, model_of((mesh, Material())))
    scene.update()
    assert box_of(scene, "it") == approx(np.array([low, np.add(low, (2, 4, 6))]), abs=1e-4)


def test_a_models_overrides(zoo):
    model = zoo["model"].geometry
    assert model.asset.url == "https://example.test/w/house.fst"
    assert [(name, ref.kind) for name, ref in model.textures] == [
        ("wall", "colour"),
        ("wall_normal", "data"),
    ]
    assert [layer.target for layer in model.materials] == [1, "roof"]
    assert model.materials[0].material.colour_map.transform == (4, 0, 0, 0, 2, 0)
    assert (zoo["model"].playback.speed, zoo["model"].body.collider) == (0.5, "hull")


def test_material_entities_stack_move_and_go():
    over = coat("over", "a", 2, metallic=1, defaultFallthrough=True)
    world = Opened(
        over, coat("under", "a", 1, albedo=[0, 1, 0]), entity("a", color=RED), entity("b")
    )
    assert (world["a"].material.colour, world["a"].material.metallic) == ((0, 1, 0, 1), 1)
    world.put(over | {"parentID": id_of("b")})
    assert (world["a"].material.metallic, world["b"].material.metallic) == (0, 1)
    world.store.erase(bytes.fromhex(id_of("under")[1:-1].replace("-", "")))
    world.store.publish()
    assert (world["a"].colour, world["a"].material.colour) == ((1, 0, 0, 1), (1, 1, 1, 1))


def test_a_material_file_is_asked_for_once():
    world = Opened(*(entity(name, "Material", materialURL="m.json") for name in "ab"))
    assert world.store.wanted == ["atp:/m.json"]
    world.store.provide(
        "atp:/m.json", MaterialFile('{"materials": {"unlit": true}}', "atp:/m.json")
    )
    world.store.publish()
    assert world["a"].material.unlit and world["b"].geometry.kind == "sphere"


def test_a_light_is_as_bright_as_overtes(zoo):
    light = zoo["lamp"].light
    for distance in (0, 1, 3):
        ours = light.intensity / (distance + light.radius) ** 2 / math.pi
        assert ours == approx(4 / (distance / 0.5 + 1) ** 2)
    assert (light.kind, light.range, light.outer_angle) == ("spot", 4, approx(math.pi / 6))


@pytest.mark.parametrize(("red", "tint"), [(255, (1, 0, 0)), (0, (1, 1, 1))])
def test_an_ambient_colour_tints_the_skyboxs_light_unless_it_is_black(red, tint):
    light = {"ambientIntensity": 1, "ambientColor": {"red": red, "green": 0, "blue": 0}}
    zone = entity(
        "zone", "Zone", ambientLightMode="enabled", ambientLight=light, skybox={"url": "sky.jpg"}
    )
    scene = Opened(zone).scene()
    ambient = scene.values["zone"][scene.find("zone")].ambient
    assert (ambient.colour, ambient.from_sky, ambient.tint) == ((0, 0, 0), 1, tint)


def test_a_zone_lights_the_world_from_inside():
    scene = Opened(*ZOO).scene()
    Zones(scene).update((0, 0, 0))
    around = scene.environment
    assert around.sun.direction == approx((-1, 0, 0), abs=1e-6)
    assert (around.sky.texture.url, around.sky.colour) == ("atp:/sky.jpg", (1, 1, 1))
    assert around.ambient.colour == (0, 0, 0)
    assert (math.exp(-around.fog.density * 100), around.fog.sky_blend) == approx((0.05, 0.75))


def test_a_scripted_zone_puts_the_lights_out_only_if_scripts_run():
    zone = entity("zone", "Zone", keyLightMode="disabled", script="sun.js")
    assert Opened(zone)["zone"].zone.sun is None
    assert Opened(zone, runs_scripts=True)["zone"].zone.sun.intensity == 0


def test_words_pictures_lines_and_particles(zoo):
    assert (zoo["sign"].text.align, zoo["sign"].text.margins) == ("centre", (0, 0.25, 0, 0))
    assert zoo["picture"].geometry.keep_aspect and zoo["picture"].material.unlit
    scene = Opened(*ZOO).scene()
    assert box_of(scene, "line") == approx(np.array([(0, 0, 0), (1, 1, 0)]))
    assert box_of(scene, "ribbon") == approx(np.array([(0, -0.25, 0), (1.25, 1, 0)]))
    assert box_of(scene, "grid") == approx(np.array([(-5, -2, 0), (5, 2, 0)]))
    sparks = zoo["sparks"].emitter
    assert (sparks.count, sparks.colours) == (200, ((1, 0, 0, 1), (1, 1, 1, 1), (1, 1, 1, 0)))


def test_what_cannot_be_shown_has_a_placeholder_and_one_summary(zoo):
    assert (zoo["PolyVox"].geometry, zoo["Sound"].geometry, zoo["Empty"].geometry) == (
        Placeholder(),
        None,
        None,
    )
    assert "1 Canvas, 1 Gizmo, 1 PolyVox" in zoo.store.summary()
    assert not zoo.warnings


def test_a_web_entity_shows_its_address_and_needs_nothing_from_it():
    world = Opened(entity("page", "Web", sourceUrl="https://example.test/news?token=1"))
    assert world["page"].text.text == "Web page\nhttps://example.test/news"
    assert {ref.kind for ref in world.scene().assets.owners} == {"words"}
    assert world.store.summary() is None


def test_user_data_carries_our_extension(zoo):
    assert (zoo["snow"].surface, zoo["snow"].breakable.material) == ("snow", "glass")


@pytest.mark.parametrize(
    ("href", "action"),
    [
        ("hifi://elsewhere/1,2,3", Travel("hifi://elsewhere/1,2,3")),
        ("elsewhere", Travel("hifi://elsewhere")),
        ("/1,2,3", Teleport((1, 3.7, 3))),
        ("/known", Teleport((0, 1.7, 0))),
        ("/attic", Travel("hifi://here/attic")),
        ("https://example.test/w.json.gz", Travel("https://example.test/w.json.gz")),
        ("https://example.test/page", None),
        ("file:///home/w.json", None),
    ],
)
def test_links(href, action):
    triggers = Opened(entity("door", href=href), paths={"/known": "/0,0,0"})["door"].triggers
    assert (triggers[0].action if triggers else None) == action


@pytest.mark.parametrize(
    ("given", "collider"),
    [
        ({}, "drawn"),
        ({"ignoreForCollisions": True}, "none"),
        ({"collidesWith": "static,dynamic,"}, "none"),
        ({"type": "Model", "modelURL": "m"}, "none"),
        ({"type": "Model", "modelURL": "m", "shapeType": "static-mesh"}, "drawn"),
        ({"type": "Web"}, "none"),
    ],
)
def test_colliders(given, collider):
    assert Opened(entity("it") | given)["it"].body.collider == collider


def test_acceleration_is_turned_into_the_parents_frame():
    moving = entity("it", parentID=id_of("p"), velocity=[1, 0, 0], acceleration=[0, 0, -2])
    world = Opened(entity("p", rotation=TURNED), moving, entity("still", acceleration=[0, -9, 0]))
    assert world["it"].motion.acceleration == approx((2, 0, 0), abs=1e-6)
    assert world["still"].motion is None


def test_a_bad_value_costs_only_itself():
    world = Opened(
        entity("a", position="here", color={"red": 47430, "green": 0, "blue": 256}),
        entity("b", dimensions=[math.nan, 1, 1], position=[1, 2, 3]),
        {"type": "Box", "name": "no id"},
        entity("b") | {"name": "same id"},
        7,
    )
    assert len(world.publisher.entities) == 4
    assert world["a"].colour == approx((0.0612, 0, 0, 1), abs=1e-4)
    assert (world["b"].position, world["b"].size) == ((1, 2, 3), (0.1, 0.1, 0.1))
    assert len(world.warnings) == 3


def test_the_blender_add_ons_materials_do_not_glow(shared):
    """It writes a white emissive colour on every material, with a flag that cancels it."""
    file = shared / "overte/worlds/inertia-assets/nowhereIsland/decks/DESCK_ELEMENT_1.fbx"
    model = load_model(file.read_bytes(), file.as_uri(), LoadContext(Limits(), {}))
    assert {material.emissive for material in model.materials} == {(0, 0, 0)}


def test_a_relative_path_may_name_a_spot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.json").write_text('{"Entities": []}')
    with Visiting(normalise("w.json?location=/1,2,3")) as visit:
        assert visit.settle().state == "live"
        assert visit.scene.info.spawn.position == approx((1, 3.7, 3))
