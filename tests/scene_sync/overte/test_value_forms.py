"""A value of another form than Overte writes gives the right result, or a warning that names it."""

import json

import pytest
from pytest import approx

from tests.scene_sync.overte.value_forms import READABLE, UNUSABLE
from tests.scene_sync.overte.worlds import Opened, Visiting, entity


def values_of(world):
    (item,) = world.store.items.values()
    return item.values


@pytest.mark.parametrize(("kind", "name", "given", "expected"), READABLE)
def test_other_forms_are_read(kind, name, given, expected):
    world = Opened(entity("a", kind, **{name: given}))
    assert (values_of(world)[name], world.warnings) == (approx(expected), [])


@pytest.mark.parametrize(
    ("kind", "name", "given"),
    [*UNUSABLE, ("Box", "color", [0.9, 0.2, 0.1]), ("Box", "collidesWith", ["static"])],
)
def test_an_unusable_value_is_named_and_changes_nothing(kind, name, given):
    world = Opened(entity("a", kind, **{name: given}))
    assert world.warnings == [f"a: its {name} is not usable, so the default stands in"]
    assert values_of(world) == values_of(Opened(entity("a", kind)))


def test_a_models_textures_must_be_an_object():
    world = Opened(entity("a", "Model", modelURL="a.glb", textures="wood.png"))
    assert world.warnings == ["a: its textures are not a JSON object, so they are ignored"]


@pytest.mark.parametrize(
    ("key", "given"),
    [
        ("albedo", "red"),
        ("albedo", [255, 0, 0]),
        ("emissive", "#ff0000"),
        ("opacity", "0.5"),
        ("unlit", "true"),
        ("cullFaceMode", "none"),
        ("opacityMapMode", ["blend"]),
        ("roughnessMap", 0.4),
    ],
)
def test_a_materials_unusable_value_is_named(key, given):
    data = json.dumps({"materials": {key: given, "metallic": "fallthrough"}})
    (warning,) = Opened(entity("a", "Material", materialData=data)).warnings
    assert warning.startswith(f"a: its material's {key} should be")


def test_an_exports_unusable_version_and_spots_are_named(tmp_path):
    world = {"Entities": [entity("a")], "Version": "93", "Paths": {"/": [0, 1, 0], "/b": "/1,2,3"}}
    (path := tmp_path / "w.json").write_text(json.dumps(world))
    with Visiting(path) as visit:
        visit.settle()
        version, spot = visit.warnings
    assert "Version is not a number" in version and spot.startswith("the spot / is ignored")
