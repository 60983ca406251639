import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scene_sync.owf.kit import LOCATE, Shown, box, manifest
from tests.support.scenes import sync
from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.base.maths import FORWARD, rotate
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.matrices import transformed
from worldbridge.scene_sync.address import DEMO_FOLDER
from worldbridge.scene_sync.components import motion, triggers
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.components.physics import Breakable
from worldbridge.scene_sync.components.visuals import Placeholder
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.revision import revision_of


def conformance(shared, name):
    return json.loads((shared / "owf/conformance" / name).read_text())


def test_every_shape_meets_the_geometry_fixture_to_a_millimetre(shared):
    cases = conformance(shared, "geometry/shapes.json")["shapes"]
    listed = (box(i, case["name"], shape=case["shape"]) for i, case in enumerate(cases))
    shown = Shown(manifest(*listed))
    scene = shown.scene()
    assert len(cases) == 12
    for case in cases:
        slot = scene.find(case["name"])
        mesh = scene.renderables.of(slot).model.meshes[0]
        points = transformed(mesh.positions[np.unique(mesh.faces)], scene.model_matrix(slot))
        assert points.min(axis=0) == pytest.approx(case["bounds"]["min"], abs=1e-3), case["name"]
        assert points.max(axis=0) == pytest.approx(case["bounds"]["max"], abs=1e-3), case["name"]
        assert np.divide(shown[case["name"]].size, 2) == pytest.approx(case["half_extents"])
        for landmark in case["landmarks"]:
            assert np.linalg.norm(points - landmark, axis=1).min() < 1e-3, case["name"]


@pytest.mark.parametrize(
    ("beam", "tip"),
    [("case_a_beam", (0, 0, 0.5)), ("case_b_beam", (0.5, 0, 0)), ("case_c_child", (0, 0.5, 0))],
)
def test_rotated_beams_reach_their_markers(shared, beam, tip):
    scene = Shown(conformance(shared, "hierarchy_rotations.json")).scene()
    reached = transformed(np.array(tip), scene.model_matrix(scene.find(beam)))
    assert reached == pytest.approx(
        scene.position(scene.find(f"{beam[:6]}_expected_tip")), abs=1e-3
    )


def test_conformance_worlds_open_without_a_warning(shared):
    paths = list((shared / "owf/conformance").glob("*.json"))
    assert len(paths) >= 9
    for path in paths:
        assert Shown(json.loads(path.read_text())).warnings == [], path.name


def test_instances_expand_with_their_overrides(shared):
    shown = Shown(conformance(shared, "instances.json"))
    scene = shown.scene()
    assert len(shown.publisher.entities) == 20
    assert [shown[f"tree_plain/{part}"].id for part in ("trunk", "crown", "top")] == [15, 16, 17]
    assert scene.position(scene.find("tree_big/top")) == pytest.approx((-2, 5.25, 0))
    assert scene.position(scene.find("tree_tall/crown")) == pytest.approx((6, 4.6, 0))
    assert scene.find("tree_stump/top") is None
    assert shown["tree_autumn/crown"].colour[0] == pytest.approx(0.6038, abs=1e-3)


def test_parts_keep_their_keys_when_an_edit_takes_one_of_their_ids():
    watcher = box(2, "eye", behaviors=[{"LookAt": {"target": "body"}}])
    creations = [{"id": 1, "name": "owl", "parts": [box(1, "body"), watcher]}]
    shown = Shown(manifest(box(1, "owl", instance_of={"creation": 1}), creations=creations))
    assert (shown["owl/body"].key, shown["owl/eye"].key) == (2, 3)
    shown.world_sync.update(shown.document.apply([{"SpawnEntity": {"entity": box(2, "new")}}]))
    assert (shown["new"].key, shown["owl/eye"].key) == (2, 3)
    assert shown["owl/eye"].behaviours == (motion.LookAt(shown["owl/body"].key),)
    shown.world_sync.update(shown.document.apply([{"DeleteEntity": {"id": 1}}]))
    assert list(shown.publisher.entities) == [2]


def test_runaway_instances_and_deep_hierarchies_are_refused_by_name():
    creations = [{"id": 1, "parts": [box(i) for i in range(2000)]}]
    copies = [box(i, instance_of={"creation": 1}) for i in range(2000)]
    with pytest.raises(LimitError, match=r"limits\.entities"):
        Shown(manifest(*copies, creations=creations))
    chain = [box(0), *(box(i, parent=i - 1) for i in range(1, 257))]
    assert len(Shown(manifest(*chain[:256])).publisher.entities) == 256
    with pytest.raises(LimitError, match=r"257 levels.*limits\.depth"):
        Shown(manifest(*reversed(chain)))
    with pytest.raises(LimitError, match=r"limits\.depth"):
        Shown(manifest(copies[0], creations=creations), Limits(depth=1))


def test_colours_are_decoded_and_materials_shared():
    half = {"color": [0.5, 0.5, 0.5, 1], "emissive": [0.5, 0, 0, 2]}
    glass = box(3, "glass", material={"color": [1, 1, 1, 0.25]})
    cut = box(4, "cut", material={"alpha_mode": {"mask": 0.3}, "normal_map_texture": "a b.png"})
    shown = Shown(
        manifest(
            box(1, "a", material=half),
            box(2, "b", material=half | {"color": [1, 0, 0]}),
            glass,
            cut,
        )
    )
    assert shown["a"].colour == pytest.approx((0.2140, 0.2140, 0.2140, 1), abs=1e-4)
    assert shown["a"].material == shown["b"].material
    assert shown["a"].material.emissive == (1, 0, 0)
    assert shown["glass"].material.alpha_mode == "blend"
    material = shown["cut"].material
    assert (material.alpha_mode, material.alpha_cutoff) == ("mask", 0.3)
    assert material.normal_map.source.url.endswith("/assets/a%20b.png")
    assert material.normal_map.source.kind == "data"


def test_ten_thousand_lux_show_a_colour_in_full():
    sun = {"id": 1, "name": "sun", "light": {"intensity": 10_000, "direction": [0, -2, 0]}}
    bulb = {
        "id": 2,
        "name": "bulb",
        "light": {"light_type": "point", "intensity": 40_000 * math.pi},
    }
    shown = Shown(manifest(sun, bulb))
    assert (shown["sun"].light.intensity, shown["sun"].light.direction) == (
        pytest.approx(math.pi),
        (0, -1, 0),
    )
    assert shown["bulb"].light.intensity == pytest.approx(math.pi)


def test_behaviours_are_in_radians_and_point_at_keys():
    listed = [{"Orbit": {"center": "hub", "speed": 180}}, {"Teleport": {}}, {"Spin": None}]
    orbit, spin = Shown(manifest(box(1, "moon", behaviors=listed), box(7, "hub")))[
        "moon"
    ].behaviours
    assert (orbit.centre, orbit.speed, spin.speed) == (7, math.pi, math.pi / 2)


def test_triggers_take_their_defaults_and_unknown_ones_are_ignored():
    def trigger(event, action="hide", **fields):
        return {"on": {"event": event}, "action": {"action": action, **fields}}

    listed = [
        trigger("proximity"),
        trigger("area_enter", "animate", property="scale", to=2),
        trigger("gaze"),
        trigger("click", "explode"),
        trigger("start", "animate", property="colour", to=[1, 1, 1]),
    ]
    near, area, start = Shown(manifest(box(1, "a", triggers=listed)))["a"].triggers
    assert (near.on, near.cooldown) == (triggers.Proximity(5), 1)
    assert (area.on.half_extents, area.action.to, area.cooldown) == ((0.5,) * 3, (2, 2, 2), 0)
    assert start.action.channel is None


def test_null_is_the_same_as_absent():
    nulls = {"parent": None, "light": None, "material": {"unlit": None, "color": None}}
    assert Shown(manifest(box(1, "a", **nulls)))["a"] == Shown(manifest(box(1, "a")))["a"]


@pytest.mark.parametrize(
    "fault",
    [
        {"transform": {"position": [math.nan, 0, 0]}},
        {"transform": {"scale": "big"}},
        {"shape": {"Sphere": {"radius": -1}}},
        {"material": {"color": [1]}},
        {"behaviors": [{"Spin": {"speed": math.inf}}]},
        {"triggers": [7]},
    ],
)
def test_a_bad_entity_costs_only_itself(fault):
    shown = Shown(manifest(box(1, "bad", **fault), box(2, "child", parent=1)))
    assert shown["bad"].geometry == Placeholder()
    assert shown["child"].kind == "cuboid"
    (warning,) = shown.warnings
    assert warning.startswith("bad ") and next(iter(fault)) in warning


def test_cycles_orphans_and_repeated_ids_are_mended():
    world = manifest(box(1, parent=2), box(2, parent=1), box(3, parent=99), box(3, "twin"), {})
    shown = Shown(world)
    assert {e.key: e.parent for e in shown.publisher.entities.values()} == {
        1: 2,
        2: NO_PARENT,
        3: NO_PARENT,
    }
    assert len(shown.warnings) == 4


@pytest.mark.parametrize("path", ["../x.glb", "/etc/x", "a/../../x", "..\\x", "C:\\x", "file:///x"])
def test_asset_paths_stay_under_assets(path):
    shown = Shown(manifest({"id": 1, "name": "a", "mesh_asset": {"path": path}}))
    assert shown["a"].geometry == Placeholder()
    assert "outside" in shown.warnings[0]


@pytest.mark.parametrize(("given_height", "eyes"), [(0, 1.7), (1.7, 1.7), (12, 12)])
def test_a_spawn_on_the_ground_is_the_feet(given_height, eyes):
    avatar = {"spawn_position": [0, given_height, 5], "spawn_look_at": [5, given_height, 5]}
    spawn = Shown(manifest(avatar=avatar)).publisher.info.spawn
    assert spawn.position == (0, eyes, 5)
    assert rotate(spawn.rotation, FORWARD) == pytest.approx((1, 0, 0))


def test_the_extension_is_applied_key_by_key():
    ours = {
        "surface": "snow",
        "breakable": {"material": "wood", "pieces": 9},
        "watr": True,
        "text": 4,
        "link": "demo",
    }
    shown = Shown(manifest(box(1, "a", **{"ext-worldbridge": ours})))
    assert (shown["a"].surface, shown["a"].breakable) == ("snow", Breakable("wood", 9))
    assert shown["a"].triggers[0].action == triggers.Travel("demo")
    assert "did you mean water?" in shown.warnings[0] and "text is ignored" in shown.warnings[1]


_junk = st.sampled_from(
    [None, True, -1, 0, 2**70, 1e300, math.nan, "", "x", [], [[]], [1], {}, {"x": {}}]
)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.lists(_junk, min_size=1, max_size=40))
def test_no_damage_to_a_world_does_worse_than_refuse_it(random, junk):
    world = json.loads((DEMO_FOLDER / "manifest.json").read_text())
    for (holder, key), value in zip(
        random.sample(list(_places(world)), len(junk)), junk, strict=True
    ):
        holder[key] = value
    try:
        shown = Shown(world)
    except WorldbridgeError as error:
        assert "\n" not in str(error)
        return
    sync(shown.publisher, scene := Scene())
    assert all(math.isfinite(sum(scene.position(slot))) for slot in scene.served_slots())
    served = revision_of(shown.document, Expander(), LOCATE, lambda _: None)
    assert served.entities.keys() == shown.publisher.entities.keys()


@pytest.mark.parametrize("in_extension", [False, True])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"target": "door"}, "triggers[0] has no key target"),
        ({"action": {"action": "hide", "entity": "door"}}, "the action hide has no key entity"),
        ({"on": {"event": "area_enter", "radius": 9}}, "the event area_enter has no key radius"),
        ({"on": {"event": "area_exit", "volume": {"shape": "box", "size": 1}}}, "no key size"),
        ({"on": {"event": "gaze"}}, "is ignored: there is no event gaze"),
        ({"action": {"action": ["hide"]}}, "is ignored: there is no action"),
    ],
)
def test_what_a_trigger_does_not_know_is_warned_of(change, said, in_extension):
    trigger = {"on": {"event": "click"}, "action": {"action": "hide"}, "ext-note": 1} | change
    keys = {"triggers": [trigger]}
    shown = Shown(manifest(box(1, "a", **({"ext-worldbridge": keys} if in_extension else keys))))
    (warning,) = shown.warnings
    assert warning.startswith("a: triggers[0]") and said in warning
    assert bool(shown["a"].triggers) == ("no key" in said)
