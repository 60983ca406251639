import json
import re
import subprocess
import sys

import openworldformat

from scripts.demo.layout import manifest
from scripts.demo.models import assets
from tests.scene_sync.owf.kit import Shown, opened
from worldbridge.scene_sync.address import DEMO_FOLDER


def test_the_demo_is_what_its_script_makes():
    saved = (DEMO_FOLDER / "manifest.json").read_text()
    assert json.loads(saved) == json.loads(json.dumps(manifest()))
    assert {path.name for path in (DEMO_FOLDER / "assets").iterdir()} == assets().keys()
    assert openworldformat.parse_manifest(saved)["version"] == 3


def test_the_demo_has_something_of_everything():
    visit = opened("demo")
    entities = visit.entities.values()
    assert visit.warnings == []
    assert {entity.surface for entity in entities} == {None, "snow", "sand", "wood", "stone"}
    assert {e.breakable.material for e in entities if e.breakable} == {
        "clay",
        "stone",
        "wood",
        "glass",
    }


def test_a_visitor_can_climb_the_steps_enter_the_cabin_teleport_and_smash(tmp_path):
    script = [
        {"t": 0, "click": "button cap"},
        {"t": 0, "grab": "vase to throw"},
        {"t": 0, "release": True},
        {"t": 0, "walk": [0, 1.7, 1]},
        {"t": 4, "walk": [0, 3.14, -13]},
        {"t": 11, "walk": [-2.5, 3.14, -16]},
        {"t": 13, "click": "door"},
        {"t": 14, "walk": [-3.8, 3.14, -19.4]},
        {"t": 16, "click": "star"},
        {"t": 17, "move": [-3, 1.7, 5]},
        {"t": 18, "walk": [-4.9, 1.7, 3.35]},
        {"t": 20, "walk": [6.0, 11.1, -18.9]},
        {"t": 22, "walk": [6.7, 11.1, -20.4]},
        {"t": 24, "strike": "vase 1"},
        {"t": 25},
    ]
    (path := tmp_path / "tour.jsonl").write_text("\n".join(map(json.dumps, script)))
    command = [sys.executable, "-m", "worldbridge", "play", "demo", "--script", path]
    events = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    assert {event.get("surface") for event in events} == {None, "sand", "snow"}
    met = dict.fromkeys(event["entity"] for event in events if event["event"] != "footprint")
    assert list(met) == [
        "vase to throw",
        "button",
        "door",
        "star",
        "teleporter",
        "way down",
        "vase 1",
    ]


def test_the_manuals_example_and_every_key_that_it_shows_are_accepted(pytestconfig):
    page = (pytestconfig.rootpath / "docs/authoring.md").read_text()
    world = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert Shown(world)["crate"].breakable.pieces == 12
    tables = page.partition("## `ext-worldbridge`")[2].split("On `environment`")
    for owner, table in zip((world["entities"][1], world["environment"]), tables, strict=True):
        rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", table, re.MULTILINE)
        assert len(rows) >= 4
        for key, examples in rows:
            for example in re.findall("`(.*?)`", examples):
                owner["ext-worldbridge"] = {key: json.loads(example)}
                assert Shown(world).warnings == [], example
