"""Writes the demo world: `.venv/bin/python -m scripts.demo`."""

import json

from scripts.demo.layout import manifest
from scripts.demo.models import assets
from worldbridge.scene_sync.address import DEMO_FOLDER


def main():
    (DEMO_FOLDER / "assets").mkdir(parents=True, exist_ok=True)
    for name, data in assets().items():
        (DEMO_FOLDER / "assets" / name).write_bytes(data)
    world = manifest()
    # One entity to a line keeps the file short, and its changes easy to review.
    lines = ",\n".join(f"    {json.dumps(entity)}" for entity in world.pop("entities"))
    header = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in world.items())
    (DEMO_FOLDER / "manifest.json").write_text(f'{{\n{header}  "entities": [\n{lines}\n  ]\n}}\n')


if __name__ == "__main__":
    main()
