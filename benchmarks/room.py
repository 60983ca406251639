"""How long a served room takes to be fully shown, and a saved edit to follow."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import weakref
from pathlib import Path

from frames.ours import load, running_loop
from frames.timing import eye_size

REPEATS = 5


def field(count):
    """Cuboids, each with its own colour, nine in ten of them children."""
    chance = random.Random(1)
    entities = []
    for number in range(count):
        reach = 2 if number % 10 else count ** (1 / 3)
        entities.append(
            {
                "id": number,
                "name": f"cuboid {number}",
                "parent": number - number % 10 if number % 10 else None,
                "transform": {
                    "position": [round(chance.uniform(-reach, reach), 3) for _ in "xyz"],
                    "rotation_degrees": [0, chance.randrange(360), 0],
                },
                "shape": {"Cuboid": {"x": 0.3, "y": 0.3, "z": 0.3}},
                "material": {"color": [*(round(chance.random(), 3) for _ in "rgb"), 1]},
            }
        )
    return {"version": 3, "meta": {"name": "Field"}, "entities": entities}


def seconds_until(app, loop, condition):
    """Through the real frame loop, up to the end of the frame that shows it."""
    began = time.perf_counter()
    while not condition() or loop.displays.graphics.renderer().pending:
        loop.turn()
        if app.error:
            raise SystemExit(app.error)
    return time.perf_counter() - began


def measure(address, path, world, eye):
    count = len(world["entities"])
    with running_loop(eye, shadows=False) as (app, loop, _):
        load(app, loop, address)  # compiles the shaders and kernels

        def join():
            old = weakref.ref(app.world)
            app.join(address)
            return seconds_until(app, loop, lambda: app.world is not old() and app.world.arrived)

        def edit(name):
            world["entities"][-1]["name"] = name
            path.write_text(json.dumps(world))
            return seconds_until(app, loop, lambda: app.world.scene.find(name) is not None)

        joins = [join() for _ in range(REPEATS)]
        assert len(app.world.scene.served_slots()) == count
        edits = [edit(f"edit {number}") for number in range(REPEATS)]
    return {"shown_s": statistics.median(joins), "save_to_shown_s": statistics.median(edits)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=10_000)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    world = field(options.entities)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "manifest.json")).write_text(json.dumps(world))
        serve = [sys.executable, "-m", "worldbridge", "serve", folder, "--port=0", "--no-announce"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                address = server.stdout.readline().split()[-1].decode()
                found = measure(address, path, world, options.eye)
            finally:
                server.terminate()
    found = {"entities": options.entities} | {key: round(value, 3) for key, value in found.items()}
    print(json.dumps(found) if options.json else ", ".join(f"{k} {v}" for k, v in found.items()))


if __name__ == "__main__":
    main()
