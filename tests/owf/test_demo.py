import json

import openworldformat

from scripts.demo.layout import manifest
from scripts.demo.models import assets
from tests.owf.kit import opened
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
    assert {entity.surface for entity in entities} == {None, "snow", "sand"}
    assert {e.breakable.material for e in entities if e.breakable} == {"stone", "wood", "glass"}
