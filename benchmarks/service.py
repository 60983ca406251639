"""What it costs to leave the daemon running: idle CPU, memory over ten visits, and time to stop.

.venv/bin/python benchmarks/service.py [--entities 20000] [--json]
"""

import argparse
import json
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.rig import remote
from tests.support.daemon import (
    Daemon,
    box,
    enter_rig,
    eventually,
    has_ended,
    keep_files_in,
    model,
    write_ball,
    write_world,
)
from worldbridge.control import client, messages

IDLE_SECONDS = 30
MODELS = 50
VISITS = 10


def large_world(folder, count):
    chance = random.Random(1)
    places = [[chance.uniform(-100, 100) for _ in range(3)] for _ in range(count)]
    for number in range(MODELS):
        write_ball(folder / f"assets/{number}.glb", 4, 0.5 + number / 100)
    entities = [model(number, f"{number}.glb", places[number]) for number in range(MODELS)]
    return write_world(folder, entities + [box(n, places[n]) for n in range(MODELS, count)])


def visit(address):
    def has_loaded():
        assets = client.status().worlds[0].assets
        return assets["wanted"] and not (assets["loading"] or assets["refining"])

    client.join(address, timeout=300)
    eventually(has_loaded, seconds=300)


def idle_percent(daemon):
    """Of one core, children included."""

    def seconds_used():
        return sum(sum(process.cpu_times()[:4]) for process in daemon.family())

    time.sleep(5)
    before = seconds_used()
    time.sleep(IDLE_SECONDS)
    return round((seconds_used() - before) / IDLE_SECONDS * 100, 2)


def megabytes_after_visit(daemon, address):
    visit(address)
    frames = client.status().frames
    eventually(lambda: client.status().frames > frames + 3)
    client.ask(messages.Leave(), timeout=60)
    time.sleep(2)
    return round(daemon.process.memory_info().rss / 2**20)


def measure(folder, entities):
    address = large_world(folder / "large.world", entities)
    remote.service("stop")
    with Daemon(folder / "daemon.log") as daemon:
        idle = {"no world": idle_percent(daemon)}
        for name, place in (("demo", "demo"), ("large world", address)):
            visit(place)
            idle[name] = idle_percent(daemon)
        remote.service("start")
        eventually(lambda: client.status().headset == "running", seconds=300)
        memory = [megabytes_after_visit(daemon, address) for _ in range(VISITS)]
        visit(address)
        family, began = daemon.family(), time.monotonic()
        daemon.process.terminate()
        eventually(lambda: all(map(has_ended, family)), pause=0.01)
        return {
            "idle_percent": idle,
            "megabytes_after_each_leave": memory,
            "stop_seconds": round(time.monotonic() - began, 2),
            "stop_status": daemon.process.wait(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--entities", type=int, default=20_000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    enter_rig()
    with tempfile.TemporaryDirectory() as folder:
        keep_files_in(Path(folder))
        result = measure(Path(folder), options.entities)
    lines = (f"{name}: {value}" for name, value in result.items())
    print(json.dumps(result) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
