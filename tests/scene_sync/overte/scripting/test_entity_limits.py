"""What scripts may not do with entities."""

import json

import msgspec
import pytest

from tests.scene_sync.overte.scripting.entity_scripts import said, script
from tests.scene_sync.overte.scripting.harness import identity, on_preload
from worldbridge.scene_sync.overte.protocols import protocols


def test_a_script_cannot_write_our_extension_or_link_to_a_file(scripted):
    extension = json.dumps({"worldbridge": {"link": {"address": "hifi://away", "on": "enter"}}})
    code = f"""
        const forbidden = {{userData: {json.dumps(extension)}, href: "file:///world.json"}};
        const added = Entities.addEntity({{type: "Box", name: "added", ...forbidden}});
        Entities.editEntity(other, forbidden);
        say(get(added).userData === forbidden.userData);"""
    snow = {"name": "edited", "userData": json.dumps({"worldbridge": {"surface": "snow"}})}
    world = scripted(script(code), snow, {"name": "served", "userData": extension}).advance()
    assert said(world) == [[True]]
    assert [name for name, entity in world.entities.items() if entity.triggers] == ["served"]
    assert world.entities["edited"].surface == "snow"


def test_what_a_person_wears_is_not_a_scripts_to_change(scripted):
    code = """Script.setTimeout(() => Entities.editEntity(other, {name: "x"}), 100);
        Script.setTimeout(() => Entities.deleteEntity(other), 200);
        Script.setTimeout(() => say(get(other).name), 300);"""
    world = scripted(script(code), {"name": "hat"})
    world.store.worn.add(identity(2))
    assert said(world.advance(0.4)) == [["hat"]]
    assert "hat" in world.entities


def test_odd_values_cost_only_their_own_property(scripted):
    code = f"""
        const odd = [NaN, Infinity, -1, 0, 1e30, -1e11, "", "x", "\\ud800", null, true, [], {{}},
            [NaN, 1, 2], [[1e30, 0, 0], [0, 0, 0]], {{x: 1e11}}, id, () => 1];
        const pick = (list) => list[Math.floor(Math.random() * list.length)];
        const spoil = (good) => Object.fromEntries(
            Object.keys(good).filter(() => Math.random() < 0.3).map((key) => [key, pick(odd)]));
        for (const type of {json.dumps(protocols()[0].types[1:])}) {{
            for (let n = 0; n < 5; n++) {{
                const added = Entities.addEntity({{type}}), good = get(added);
                const groups = ["keyLight", "haze", "bloom", "animation"].filter((g) => g in good);
                const spoilt = Object.fromEntries(groups.map((g) => [g, spoil(good[g])]));
                Entities.editEntity(added, {{...spoil(good), ...spoilt, script: ""}});
                Script.setTimeout(() => get(added), 100);
            }}
        }}
        Script.setTimeout(() => print("done"), 200);"""
    world = scripted(script(code)).advance(0.3)
    msgspec.msgpack.encode(world.session.publisher.cut())
    assert world.printed == ["done"]
    assert [text for text in world.warnings if "failed" in text or "stopped" in text] == []


BYSTANDER = script("""Script.setTimeout(() => {
    Entities.addEntity({type: "Box", name: "bystander"});
    say(Entities.findEntitiesByName("flood", Vec3.ZERO, 9).length);
}, 900);""")
ADD = 'Entities.addEntity({type: "Text", name: "flood", text: "x".repeat(%d)})'


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (f"Script.update.connect(() => {ADD % 0})", "10 entities (scripts.entities)"),
        (f"for (let n = 0; n < 3; n++) {ADD % 40_000}", "(scripts.entity_text)"),
        (
            "for (const n of '1234') Entities.addEntity({type: 'Image', imageURL: n + '.png'})",
            "(scripts.entity_files)",
        ),
        (ADD % 70_000, "a text over the limit of 65,535 characters"),
        (
            f"const e = {ADD % 0}; for (let n = 99; n--;) Entities.editEntity(e, {{alpha: 1}})",
            "(scripts.commands)",
        ),
    ],
)
def test_a_flood_stops_that_script_alone_and_its_entities_go(scripted, code, reason):
    limits = {"entities": 10, "entity_text": 100_000, "entity_files": 3, "commands": 50}
    files = {"flood.js": on_preload(code)}
    world = scripted("flood.js", BYSTANDER, files=files, **limits).advance(1.0)
    (warning,) = world.warnings
    assert warning.startswith("the script flood.js was stopped") and reason in warning
    assert world.entities.keys() == {"", "bystander"}
    assert world.printed == ["[0]"]


def test_scripts_that_add_scripts_share_one_limit(scripted):
    code = 'for (const n of [1, 2]) Entities.addEntity({type: "Box", script: "fork.js"});'
    files = {"fork.js": on_preload(code)}
    world = scripted("fork.js", BYSTANDER, files=files, entities=10).advance(1.0)
    assert "fork.js was stopped" in world.warnings[0]
    assert "bystander" in world.entities and len(world.store.items) <= 13


def test_all_scripts_together_have_a_limit_that_stops_none(scripted):
    code = f"const e = {ADD % 0}; Script.setTimeout(() => say(Entities.isAddedEntity(e)), 100);"
    world = scripted(*[script(code)] * 5, entities=1).advance(0.2)
    assert world.printed == ["[true]"] * 4 + ["[false]"]
    (warning,) = world.warnings
    assert warning.endswith("all scripts together may have only 4 entities")
