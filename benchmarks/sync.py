"""Joins an Overte domain on loopback, then follows a flood of edits, at 90 frames a second."""

import argparse
import gc
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

sys.path.append(str(Path(__file__).resolve().parents[1]))  # the domain is the tests' own

FRAME = 1 / 90
BATCHES_A_SECOND = 50
PATIENCE = 120
LAST = "last edit"


def serve(pipe, count, rate, seconds):
    """All is encoded beforehand, so that the server is not what gets measured."""
    from tests.scene_sync.overte.domain.encoding import bodies
    from tests.scene_sync.overte.domain.network import Loopback
    from tests.scene_sync.overte.domain.server import Domain
    from tests.scene_sync.overte.worlds import entity

    chance, side = random.Random(0), count ** (1 / 3)

    def anywhere():
        return [chance.uniform(-side, side) for _ in range(3)]

    entities = [
        entity(
            f"thing {number}",
            chance.choice(("Box", "Sphere")),
            position=anywhere(),
            dimensions=[chance.uniform(0.2, 0.6)] * 3,
            color=[chance.randrange(256) for _ in range(3)],
        )
        for number in range(count)
    ]
    network = Loopback()
    domain = Domain(network, entities)
    domain.paths = {"/": "/0,0,0"}
    domain.packed = bodies(entities, 154, domain.microseconds)
    batches = [
        bodies(
            [
                e | {"position": anywhere()}
                for e in chance.choices(entities, k=rate // BATCHES_A_SECOND)
            ],
            154,
            domain.microseconds,
        )
        for _ in range(seconds * BATCHES_A_SECOND)
    ]
    with network:
        pipe.send(domain.url)
        pipe.recv()
        began = time.monotonic()
        for number, batch in enumerate(batches, 1):
            time.sleep(max(began + number / BATCHES_A_SECOND - time.monotonic(), 0))
            with network.lock:
                domain.entity_server.broadcast(41, batch)
        with network.lock:
            domain.put(entity(LAST))
        pipe.send(time.monotonic())
        pipe.recv()


@contextmanager
def drawing():
    """Yields a function that joins an address, and one that runs a frame and gives the world."""
    from frames.ours import load, running_loop

    with running_loop((516, 552), shadows=False) as (app, loop, folder):
        load(app, loop, f"bench://field/100{folder}")

        def frame():
            loop.turn()
            return app.world

        # A driver spins while it waits for the GPU, which would count as our CPU time.
        loop.displays.null_display.end = lambda *_: None

        yield app.join, frame


@contextmanager
def not_drawing():
    from msgspec import convert

    from worldbridge.app.open_options import OpenOptions
    from worldbridge.app.world import World
    from worldbridge.base.input import Input
    from worldbridge.settings import Settings

    settings, worlds = convert({"visitor": {"fly": True}}, Settings), []

    def frame():
        worlds[0].advance(FRAME, Input())
        return worlds[0]

    with World(None, settings) as lobby:
        lobby.simulation.warm_up()
    gc.freeze()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CACHE_HOME=folder, XDG_DATA_HOME=folder)
        yield (
            lambda url: worlds.append(World(OpenOptions().request(url, settings), settings)),
            frame,
        )
        worlds[0].close()


def run_until(frame, done):
    """The CPU milliseconds of each frame."""
    costs, deadline = [], time.monotonic() + PATIENCE
    while (began := time.monotonic()) < deadline:
        used = time.thread_time()
        world = frame()
        costs.append((time.thread_time() - used) * 1000)
        if world.status.state == "failed":
            raise SystemExit(world.status.reason)
        if done(world):
            return costs
        del world  # held, it would take a full collection to leave
        time.sleep(max(began + FRAME - time.monotonic(), 0))
    raise SystemExit(f"it did not finish within {PATIENCE} s")


def source_cpu():
    """Seconds used by the newest process that runs a source."""
    children = [p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE]
    sources = [
        p for p in children if any("scene_sync.source.process" in word for word in p.cmdline())
    ]
    return sum(max(sources, key=psutil.Process.create_time).cpu_times()[:2])


def measure(count, rate, seconds, display):
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(
        target=serve, args=(theirs, count, rate, seconds), daemon=True
    )
    server.start()
    url = ours.recv()
    with display() as (join, frame):
        began = time.monotonic()
        join(url)
        joining = run_until(frame, lambda world: world.arrived and len(world.scene) == count)
        joined, cpu_before = time.monotonic(), source_cpu()
        ours.send("flood")
        editing = run_until(frame, lambda world: len(world.scene) > count)
        caught_up = time.monotonic()
        result = {
            "entities": count,
            "join_s": joined - began,
            "join_frame_cpu_p99_ms": np.percentile(joining, 99),
            "join_source_cpu_s": cpu_before,
            "edits_per_s": rate * seconds / (caught_up - joined),
            "lag_after_last_edit_s": caught_up - ours.recv(),
            "edit_frame_cpu_p99_ms": np.percentile(editing, 99),
            "edit_frame_cpu_median_ms": np.median(editing),
            "source_us_per_edit": (source_cpu() - cpu_before) / (rate * seconds) * 1e6,
        }
    ours.send("end")
    server.join()
    return {name: round(float(value), 3) for name, value in result.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=10_000)
    parser.add_argument("--edits", type=int, default=5000, help="each second")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--no-drawing", action="store_true", help="for a machine without a GPU")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    display = not_drawing if given.no_drawing else drawing
    result = measure(given.entities, given.edits, given.seconds, display)
    print(
        json.dumps(result) if given.json else "\n".join(f"{k:28}{v:g}" for k, v in result.items())
    )


if __name__ == "__main__":
    main()
