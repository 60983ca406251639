"""Short scripts about entities, which report with `say`. `other` is the second entity."""

import json

from tests.scene_sync.overte.scripting.harness import id_text, on_preload

HELPERS = f"""
    const get = Entities.getEntityProperties, other = "{id_text(2)}";
    const rounded = (_, v) => typeof v === "number" ? Math.round(v * 1000) / 1000 : v;
    const say = (...values) => print(JSON.stringify(values, rounded));
    const xyz = (v) => [v.x, v.y, v.z];
"""


def script(code):
    return on_preload(HELPERS + code)


def said(world):
    assert world.warnings == []
    return [json.loads(line) for line in world.printed]
