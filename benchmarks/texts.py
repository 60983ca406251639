"""The CPU time, in all processes, to open a world of signs that each say something different."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from worldbridge.api import Entity, Settings, open_world
from worldbridge.base.process import reap
from worldbridge.scene_sync.components.visuals import Text

LETTERS = list("eeettaaooiinnsshhrrdlcumwfgypbvk")


async def signs(session):
    count, random = int(os.environ["SIGNS"]), np.random.default_rng(0)
    vocabulary = ["".join(random.choice(LETTERS, random.integers(2, 10))) for _ in range(5000)]
    session.publisher.replace(
        [
            Entity(
                key=key,
                position=(key % 100 * 3, 1.5, key // 100 * -3),
                size=(2, 1, 0.01),
                text=Text(f"No. {key}: {' '.join(words).capitalize()}", line_height=0.2),
            )
            for key, words in enumerate(random.choice(vocabulary, (count, 4)).tolist())
        ]
    )


def cpu_seconds():
    """Of this process, and of the children that it has now."""
    children = (child.cpu_times() for child in psutil.Process().children(True))
    return np.array([time.process_time(), sum(used.user + used.system for used in children)])


def load(count):
    os.environ["SIGNS"] = str(count)
    before, began = cpu_seconds(), time.perf_counter()
    with open_world("signs:", source=signs, settings=Settings()) as visit:
        wall, (own, children) = time.perf_counter() - began, cpu_seconds() - before
        models = (visit.scene.renderables.of(slot).model for slot in visit.scene.served_slots())
        assert sum(any(m.glyphs for m in model.materials) for model in models) == count
    reap(wait=True)
    return {"cpu_s": own + children, "own_cpu_s": own, "wall_s": wall}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=10_000)
    parser.add_argument("--json", action="store_true")
    options, results = parser.parse_args(), {}
    for count in (1, 1, options.texts):  # the first loads the kernels
        with tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache
            results[f"{count} texts"] = load(count) | {
                "cache_mb": sum(path.stat().st_size for path in Path(cache).rglob("*")) / 1e6
            }
    if options.json:
        print(json.dumps(results))
        return
    for name, figures in results.items():
        print(f"{name:12}", "  ".join(f"{key} {value:.2f}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
