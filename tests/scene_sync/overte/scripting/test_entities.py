"""What scripts read of entities, and what they do to them."""

import json

import pytest
from msgspec.structs import replace

from tests.bridge.core.visits import FLOOR, run, visit
from tests.scene_sync.overte.scripting.entity_scripts import said, script
from tests.scene_sync.overte.scripting.harness import id_text, identity
from tests.scene_sync.overte.worlds import Opened
from tests.support.scenes import sync
from worldbridge.app.scene_report import report_scene
from worldbridge.scene_sync.components.entity import VISITOR_KEY
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.overte import local_layer
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.source.scripts import HIPS_HEIGHT

QUARTER_TURN = [0, 0.5**0.5, 0, 0.5**0.5]


def serve(world, number, **values):
    world.do(world.store.merge, identity(number), "Box", values, 0.0)
    world.do(world.sync.publish, 0.0)


def test_properties_come_with_defaults_groups_and_only_as_wanted(scripted):
    zone = {"type": "Zone", "description": "d", "tags": ["t"], "keyLight": {"intensity": 3}}
    code = """
        const all = get(other);
        say(all.description, all.tags, all.keyLight.intensity, all.skybox.color, all.parentID);
        say(get(other, ["keyLight.intensity", "visible", "nonsense"]), get("nothing"));
        say(get(other, "renderWithZones").renderWithZones, get(id).shape, all.entityHostType);
        all.position.x = 9;
        say(get(other).position.x);"""
    world = scripted(script(code), zone | {"renderWithZones": [id_text(1)]}).advance()
    assert said(world) == [
        ["d", ["t"], 3, {"red": 0, "green": 0, "blue": 0}, id_text(0)],
        [{"id": id_text(2), "type": "Zone", "keyLight": {"intensity": 3}, "visible": True}, {}],
        [[id_text(1)], "Cube", "domain"],
        [0],
    ]


def test_positions_are_in_the_world_and_local_ones_in_the_parent(scripted):
    code = """
        const a = Entities.addEntity(
            {type: "Box", name: "a", parentID: other, position: [10, 0, -2]});
        const b = Entities.addEntity(
            {type: "Box", name: "b", parentID: a, localPosition: [0, 1, 0]});
        say(xyz(get(a).localPosition), xyz(get(b).position), Entities.isChildOfParent(b, other));
        Entities.editEntity(b, {parentID: Uuid.NONE});
        say(xyz(get(b).localPosition), Entities.getChildrenIDs(other)[0] === a);
        say(xyz(Entities.worldToLocalPosition([10, 0, -2], other)),
            xyz(get(other).boundingBox.tfl));
    """
    parent = {"position": [10, 0, 0], "rotation": QUARTER_TURN, "dimensions": [2, 4, 6]}
    world = scripted(script(code), parent).advance()
    assert said(world) == [
        [[2, 0, 0], [10, 1, -2], True],
        [[10, 1, -2], True],
        [[2, 0, 0], [13, 2, 1]],
    ]
    assert world.entities["a"].position == pytest.approx((2, 0, 0))
    assert world.entities["b"].position == pytest.approx((10, 1, -2))


def test_every_type_is_translated_as_the_servers_would_be(scripted):
    given = {
        "dimensions": {"x": 1, "y": 2, "z": 3},
        "color": {"red": 300, "green": 2, "blue": 3},
        "modelURL": "models/a.glb",
        "imageURL": "a.png",
        "subImage": {"x": 1, "y": 2, "width": 3, "height": 4},
        "soundURL": "a.wav",
        "text": "words",
        "linePoints": [{"x": 0, "y": 0, "z": 0}, {"x": 1, "y": 0, "z": 0}],
        "materialData": json.dumps({"materials": {"albedo": [1, 0, 0]}}),
        "skyboxMode": "enabled",
        "skybox": {"url": "sky.jpg"},
        "colorStart": {"red": 9, "green": 8, "blue": 7},
    }
    kinds = protocols()[0].types[1:]
    code = f"""for (const type of {json.dumps(kinds)}) {{
        const first = Entities.addEntity({{...{json.dumps(given)}, type}});
        Entities.addEntity({{...get(first), name: "added " + type}});
    }}"""
    served = [given | {"type": kind, "name": kind} for kind in kinds]
    world = scripted(script(code), *served).advance()
    assert world.warnings == []
    for kind in kinds:
        ours, theirs = world.entities[f"added {kind}"], world.entities[kind]
        if theirs.zone:  # a script's zone has no say on flying
            theirs = replace(theirs, zone=replace(theirs.zone, flight=None))
        different = {f for f in ours.__struct_fields__ if getattr(ours, f) != getattr(theirs, f)}
        assert different == {"key", "id", "name", "scripted"}, kind


def test_a_moving_entity_is_read_where_it_is_now_and_expires(scripted):
    code = """
        const shot = Entities.addEntity(
            {type: "Box", name: "shot", velocity: [2, 0, 0], damping: 0, lifetime: 3}, "local");
        Entities.deletingEntity.connect((gone) => say(gone === shot));
        Script.setTimeout(() => Entities.editEntity(shot, {velocity: [0, 1, 0]}), 1000);
        Script.setTimeout(() => say(xyz(get(shot).position), get(shot).age,
            get(other).position.x), 2000);
    """
    world = scripted(script(code), {"velocity": [1, 0, 0], "damping": 0.5}).advance(2.9)
    assert world.entities["shot"].position == pytest.approx((2, 0, 0))
    assert world.entities["shot"].body.collider == "none"
    assert "shot" not in world.advance(0.2).entities
    assert said(world) == [[[2, 1, 0], 2, 1.082], [True]]


def test_entities_are_found_by_name_type_place_and_ray(scripted):
    code = """
        const names = (ids) => ids.map((one) => get(one).name);
        say(names(Entities.findEntities([10, 0, 0], 1)),
            names(Entities.findEntities([10, 3, 0], 1)));
        say(names(Entities.findEntitiesByName("WALL", Vec3.ZERO, 99)));
        say(Entities.findEntitiesByName("WALL", Vec3.ZERO, 99, true));
        say(names(Entities.findEntitiesByType("Sphere", Vec3.ZERO, 99)));
        say(names(Entities.findEntitiesInBox([19, -1, -1], [1, 1, 1])));
        for (const skipped of [[id], [id, other]]) {
            const ray = {origin: [1, 0.6, 0], direction: [2, 0, 0]};
            const hit = Entities.findRayIntersection(ray, true, [], skipped);
            say(get(hit.entityID).name, hit.distance, xyz(hit.surfaceNormal));
        }"""
    wall = {"name": "wall", "position": [10, 0, 0], "dimensions": [8, 2, 2]}
    ball = {"name": "ball", "type": "Sphere", "position": [20, 0, 0], "dimensions": [2, 2, 2]}
    world = scripted(script(code), wall | {"rotation": QUARTER_TURN}, ball).advance()
    assert said(world) == [
        [["wall"], []],
        [["wall"]],
        [[]],
        [["ball"]],
        [["ball"]],
        ["wall", 8, [-1, 0, 0]],
        ["ball", 18.2, [-0.8, 0.6, 0]],
    ]


def test_methods_clones_and_locks(scripted):
    code = """
        Entities.callEntityMethod(other, "greet", [1, "b"]);
        Entities.editEntity(other, {name: "changed"});
        Entities.deleteEntity(other);
        say(get(Entities.cloneEntity(other)).lifetime, Entities.cloneEntity(id) === Uuid.NONE);"""
    greeter = "({greet(id, words) { print(JSON.stringify([id, words])); }})"
    other = {"name": "kept", "script": greeter, "locked": True, "cloneable": True}
    world = scripted(script(code), other).advance(0.1)
    assert said(world) == [[300, True], [id_text(2), ["1", "b"]]]
    assert "kept" in world.entities


def test_changes_survive_a_resync_and_give_way_to_the_servers(scripted):
    code = f"""
        Entities.addEntity({{type: "Box", name: "added", parentID: other}});
        Entities.editEntity(other, {{position: [5, 0, 0], visible: false}});
        Entities.deleteEntity("{id_text(3)}");
        Script.setTimeout(() => say(get(other).position.x, get(other).visible), 1000);"""
    child = {"name": "child", "parentID": id_text(3)}
    world = scripted(script(code), {"name": "edited"}, {"name": "deleted"}, child).advance()
    world.store.expect_everything_again()
    for number in (1, 2, 3, 4):
        serve(world, number, position=(0.0, 0.0, 0.0), visible=True)
    world.do(world.store.drop_unconfirmed)
    sync(world.session.publisher, scene := Scene())
    reported = {item.name: item.local for item in report_scene(scene, []).entities}
    assert reported == {"": False, "edited": True, "added": True}
    assert world.entities["edited"].position == (5, 0, 0)

    serve(world, 2, position=(1.0, 0.0, 0.0), visible=True)
    assert (world.entities["edited"].position, world.entities["edited"].visible) == (
        (1, 0, 0),
        False,
    )
    assert said(world.advance(1.0)) == [[1, False]]
    world.do(world.store.erase, identity(2))
    assert world.entities.keys() == {""}


def test_a_child_of_the_visitor_follows_them(scripted):
    code = """Entities.addEntity(
        {type: "Box", name: "lamp", parentID: MyAvatar.sessionUUID, localPosition: [0, 0, -2]});"""
    simulation = visit(FLOOR, at=(5, 1.7, 0))
    world = scripted({"id": id_text(5), "script": script(code)}).advance()
    for entity in world.session.publisher.entities.values():
        simulation.publisher.put(entity)
    sync(simulation.publisher, scene := simulation.scene)
    run(simulation, 0.5, move=(0, 0, 1))
    (lamp,) = (scene.values["name"] == "lamp").nonzero()[0]
    x, _, z = simulation.eyes.position
    assert z < -0.3 and scene.shown[lamp]
    assert scene.position(lamp) == pytest.approx((x, HIPS_HEIGHT, z - 2), abs=0.05)


def test_an_entity_with_overtes_id_for_the_visitor_is_an_ordinary_one():
    assert Opened({"id": id_text(1), "type": "Box", "name": "one"})["one"].key != VISITOR_KEY


def test_an_added_sound_plays_here_since_no_server_knows_of_it():
    world = Opened(server_mixes=True)
    local_layer.add(world.store, identity(9), "Sound", 0.0)
    local_layer.edit(world.store, identity(9), {"name": "hum", "soundURL": "hum.wav"})
    world.store.publish()
    assert world["hum"].sound.file.url == "atp:/hum.wav"


def test_a_world_whose_only_floor_comes_from_a_script(scripted, shared):
    folder = shared / "faults/overte"
    listed = json.loads((folder / "silent-script.json").read_text())["Entities"]
    files = {"build.js": (folder / "build.js").read_text()}
    assert scripted(*listed, files=files).advance().entities[""].size == (20, 1, 20)
