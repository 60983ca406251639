"""Values of the right type that cannot mean what was meant are named in a warning."""

import pytest

from tests.scene_sync.owf.kit import Shown, box, manifest, opened, save

BYTES = [255, 128, 0]
MODEL = {"path": "a.glb"}


def on_click(**action):
    return [{"on": {"event": "click"}, "action": {"action": "animate", **action}}]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"material": {"color": "red"}}, "material.color: expected array"),
        ({"material": {"color": BYTES}}, "material.color is far brighter than white"),
        ({"light": {"color": BYTES}}, "light.color is far brighter"),
        ({"mesh_asset": MODEL | {"node_overrides": [{"node": "n", "color": BYTES}]}}, "[0].color"),
        ({"ext-worldbridge": {"text": {"text": "a", "background": BYTES}}}, "text.background"),
        ({"ext-worldbridge": {"particles": {"colors": [BYTES]}}}, "particles.colors is far"),
        ({"material": {"alpha_mode": "Blend"}}, "alpha_mode is ignored: Blend is not one of"),
        ({"shape": {"Prism": {"sides": 12}}}, "from 3 to 8 sides, and cannot have 12"),
        ({"light": {"light_type": "area"}}, "light_type is ignored: area is not one of"),
        ({"mesh_asset": MODEL | {"fallback": "box"}}, "fallback is ignored: box is not one of"),
        ({"ext-physics": {"collider": {"box": [1, 1, 1]}}}, "collider is ignored: box is not"),
        ({"behaviors": [{"spin": {}}]}, "behaviors[0] is ignored: spin is not one of Spin"),
        ({"behaviors": [{"type": "Spin", "speed": 1}]}, "behaviors[0] is ignored: it is not"),
        ({"behaviors": [{"Orbit": {"center": "sun"}}]}, "no entity is called sun"),
        ({"triggers": on_click(property="colour", to=[1, 0, 0])}, "animate needs a property"),
        ({"triggers": on_click(property="rotation", to=90)}, "animate needs a property"),
    ],
)
def test_an_entitys_mistake_is_named(fields, said):
    (warning,) = Shown(manifest(box(1, "crate", **fields))).warnings
    assert warning.startswith("crate") and said in warning


@pytest.mark.parametrize(
    ("world", "said"),
    [
        (manifest(environment={"fog_color": BYTES}), "environment.fog_color is far brighter"),
        (manifest(meta={"name": 7}), "meta.name: expected str"),
        (manifest(box(1, 7)), "entity 1: its name is ignored"),
        (
            manifest(
                box(1, instance_of={"creation": 5, "overrides": [{"part": "lid"}]}),
                creations=[{"id": 5, "parts": [box(1, "top")]}],
            ),
            "creation 5 has no part lid",
        ),
    ],
)
def test_a_worlds_mistake_is_named(world, said):
    (warning,) = Shown(world).warnings
    assert said in warning


def test_a_format_version_in_quotes_is_named(tmp_path):
    (save(tmp_path, manifest(box(1))) / "package.json").write_text('{"format_version": "1"}')
    assert opened(tmp_path).warnings == [
        "package.json is ignored: its format_version is not a whole number"
    ]


def test_bright_colours_and_known_names_pass():
    material = {"color": [1.5, 1, 1], "emissive": [50, 0, 0], "alpha_mode": {"mask": 0.5}}
    moon = box(2, material=material, behaviors=[{"Orbit": {"center": "sun"}}, "Spin"])
    assert Shown(manifest(moon, box(1, "sun"))).warnings == []
