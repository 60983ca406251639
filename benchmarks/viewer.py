"""How soon a Python program's changes are on screen, and what they cost the frames.

The real frame loop runs here at 90 frames a second. The program runs in a process of its own.
"""

import argparse
import json
import multiprocessing
import shutil
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import trimesh

from frames.ours import running_loop
from frames.streaming import PERIOD, frame
from frames.timing import eye_size

_PARTS, _MOVES = 100, 100
_WARM_UP_SECONDS = 2.0


def move_parts(pipe):
    """Moves every part to the same height, over and over, and reports when each round ran."""
    from worldbridge.api import show

    scene, matrices = trimesh.Scene(), np.tile(np.eye(4), (_PARTS, 1, 1))
    matrices[:, [0, 2], 3] = np.mgrid[:10, :10].reshape(2, -1).T
    for number, matrix in enumerate(matrices):
        scene.add_geometry(trimesh.creation.icosphere(2, 0.3), f"part {number}", transform=matrix)
    with show(scene) as viewer:
        time.sleep(_WARM_UP_SECONDS)
        rounds = []
        for number in range(1, _MOVES + 1):
            matrices[:, 1, 3], began = number / 100, time.monotonic()
            for part, matrix in enumerate(matrices):
                viewer.move(f"part {part}", matrix)
            rounds.append((number, began, time.monotonic()))
            time.sleep(0.0713)  # out of step with the frames
        time.sleep(0.5)
        pipe.send(rounds)
        pipe.recv()


def replace_mesh(pipe, triangles, rate, seconds):
    """Replaces a rippling grid, and reports when each `add` began and what it took."""
    from worldbridge.api import show

    side = round((triangles / 2) ** 0.5) + 1
    x, z = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    corners = np.arange(side**2).reshape(side, side)[:-1, :-1].ravel()
    faces = (corners[:, None] + (0, 1, side, side, 1, side + 1)).reshape(-1, 3)

    def grid(phase):
        return trimesh.Trimesh(np.c_[x, 0.1 * np.sin(9 * x + phase), z], faces, process=False)

    with show(grid(0)) as viewer:
        adds, began = [], time.monotonic()
        while (now := time.monotonic()) < began + _WARM_UP_SECONDS + seconds:
            mesh, cpu = grid(now), time.thread_time()
            viewer.add("mesh", mesh)
            adds.append((now, time.thread_time() - cpu))
            time.sleep(max(began + len(adds) / rate - time.monotonic(), 0))
        pipe.send([add for add in adds if add[0] > began + _WARM_UP_SECONDS])
        pipe.recv()


@contextmanager
def running(app, loop, program, *arguments):
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(target=program, args=(theirs, *arguments))
    child.start()
    theirs.close()
    while not (app.world.arrived and app.world.request) and child.is_alive():
        loop.turn()
        time.sleep(PERIOD)
    try:
        yield ours
    finally:
        ours.send(None)
        while child.is_alive() or app.world.request:
            loop.turn()
            time.sleep(PERIOD)


def frames_until_report(loop, pipe, probe):
    """A row for each frame: its start and end, its CPU time, and what the probe then gives."""
    rows = []
    while not pipe.poll():
        began = time.monotonic()
        world_cpu, cpu, _ = frame(loop, lambda: None)
        rows.append((began, time.monotonic(), world_cpu, cpu, *probe()))
        time.sleep(max(began + PERIOD - time.monotonic(), 0))
    return np.array(rows), np.array(pipe.recv())


def moving(app, loop):
    with running(app, loop, move_parts) as pipe:
        scene = app.world.scene
        slots = scene.served_slots()
        rows, rounds = frames_until_report(loop, pipe, lambda: [scene.world[slots, 1, 3].min()])
    starts, ends, _, cpu, heights = rows.T
    numbers, began, returned = rounds.T
    shown = np.searchsorted(np.round(heights * 100), numbers)
    frames = shown - np.searchsorted(starts, returned) + 1
    return {
        "frames_p50": np.median(frames),
        "frames_most": frames.max(),
        "calls_ms": np.median(returned - began) * 1000,
        "first_call_to_drawn_p50_ms": np.median(ends[shown] - began) * 1000,
        "first_call_to_drawn_most_ms": (ends[shown] - began).max() * 1000,
        "cpu_p99_ms": np.percentile(cpu, 99),
    }


def bytes_in(folder, pattern):
    """The size of some of Worldbridge's files. The cache and the viewers' share one folder here."""
    total = 0
    for path in Path(folder, "worldbridge").glob(pattern):
        with suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def replacing(app, loop, folder, triangles, rate, seconds):
    def probe():
        renderable = app.world.scene.renderables.of(app.world.scene.find("mesh"))
        uploaded = not loop.displays.graphics.renderer().pending
        version = int(renderable.asset.url.partition(":")[2])
        memory = psutil.Process().memory_info().rss
        whole = renderable.model.triangles > 0.9 * triangles
        return version if uploaded else -1, whole, memory, bytes_in(folder, "viewer-*/*")

    with running(app, loop, replace_mesh, triangles, rate, seconds) as pipe:
        cache_before = bytes_in(folder, "v[0-9]*/**/*")
        rows, adds = frames_until_report(loop, pipe, probe)
        cache_growth = bytes_in(folder, "v[0-9]*/**/*") - cache_before
    _, _, world_cpu, cpu, versions, whole, memory, files = rows[rows[:, 0] > adds[0, 0]].T
    early, late = np.array_split(memory, 2)
    return {
        "added_a_second": len(adds) / seconds,
        "drawn_a_second": len(set(versions) - {-1}) / seconds,
        "add_cpu_ms": np.median(adds[:, 1]) * 1000,
        "cpu_p50_ms": np.median(cpu),
        "cpu_p99_ms": np.percentile(cpu, 99),
        "world_cpu_p99_ms": np.percentile(world_cpu, 99),
        "frames": len(cpu),
        "frames_without_it": int((whole == 0).sum()),
        "cache_bytes_written": cache_growth,
        "memory_growth_mb": (late.max() - early.max()) / 2**20,
        "files_most_mb": files.max() / 2**20,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=10.0, help="for each row that replaces")
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    # A desktop's runtime folder is in memory, so the one that stands in for it should be too.
    if shutil.disk_usage("/dev/shm").free > 1 << 29:
        tempfile.tempdir = "/dev/shm"
    with running_loop(options.eye, shadows=True) as (app, loop, folder):
        loop.turn()
        results = {f"move {_PARTS} parts": moving(app, loop)}
        for label, rate in (("20 times a second", 20), ("as fast as it can", float("inf"))):
            found = replacing(app, loop, folder, options.triangles, rate, options.seconds)
            results[f"replace {options.triangles:,} triangles {label}"] = found
        gpu = loop.displays.graphics.context().description
    results = {
        name: {k: round(float(v), 2) for k, v in row.items()} for name, row in results.items()
    }
    if options.json:
        print(json.dumps(results | {"gpu": gpu}))
        return
    print(gpu)
    for name, row in results.items():
        print(f"{name}:", ", ".join(f"{key} {value:g}" for key, value in row.items()))


if __name__ == "__main__":
    main()
