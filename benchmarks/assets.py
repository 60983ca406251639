"""Model loading, beside `trimesh.load`, and the frame's CPU time while many models stream in."""

import argparse
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import trimesh
from models import terrain_glb

from frames.ours import load, running_loop
from frames.timing import eye_size
from worldbridge.cache.assets import Assets
from worldbridge.cache.child import reap
from worldbridge.cache.reference import AssetRef, Origin
from worldbridge.cache.settings import Access

TEXTURE_SIDE = 2048
REPEATS = 5


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def arrive(assets, path=None):
    """Waits until the model is mapped into this process or, without one, until all is refined."""
    if path:
        assets.drop([ref := AssetRef(path.as_uri())])
        assets.want({ref: 0.0})
    while assets.progress.loading if path else assets.busy:
        if (arrival := assets.poll()) is None:
            select.select([assets.descriptor], [], [], 1)
        elif isinstance(arrival[1], str):
            raise SystemExit(arrival[1])


def workers_peak_megabytes():
    statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in psutil.Process().children(True))
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024


def one_round(path, small):
    """With an empty cache. `cold` has its processes running, as after a world's first model."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        assets = Assets(Access(), Origin(folder=str(path.parent), local=True))
        found = {"start_processes_ms": milliseconds(lambda: arrive(assets, small))}
        found["cold_ms"] = milliseconds(lambda: arrive(assets, path))
        found["refine_ms"] = milliseconds(lambda: arrive(assets))
        found["warm_ms"] = milliseconds(lambda: arrive(assets, path))
        found["worker_peak_mb"] = workers_peak_megabytes()
        assets.close()
        reap(wait=True)
    found["trimesh_ms"] = milliseconds(lambda: trimesh.load(path))
    # trimesh leaves the texture undecoded until someone asks for its pixels.
    found["trimesh_with_pixels_ms"] = milliseconds(lambda: with_pixels(trimesh.load(path)))
    fresh = [sys.executable, "-c", "import sys, trimesh; trimesh.load(sys.argv[1])", path]
    found["trimesh_fresh_process_ms"] = milliseconds(lambda: subprocess.run(fresh, check=True))
    return found


def with_pixels(scene):
    for mesh in scene.geometry.values():
        mesh.visual.material.baseColorTexture.load()


def loading(folder, triangles):
    (path := folder / "large.glb").write_bytes(terrain_glb(triangles, TEXTURE_SIDE))
    (small := folder / "small.glb").write_bytes(terrain_glb(8, 16))
    rounds = [one_round(path, small) for _ in range(REPEATS)]
    found = {key: statistics.median(one[key] for one in rounds) for key in rounds[0]}
    return found | {
        "warm_times_faster": found["trimesh_ms"] / found["warm_ms"],
        "cold_times_slower": found["cold_ms"] / found["trimesh_ms"],
    }


def frame(loop):
    """This thread's CPU time by the end of the world's step, and by the end of drawing.

    A software renderer draws on this thread, so only the first means anything without a GPU.
    """
    display, began, spent = loop.unseen, time.thread_time(), []

    def noting(method):
        return lambda *arguments: spent.append(time.thread_time() - began) or method(*arguments)

    display.view, display.end = noting(display.view), noting(display.end)
    loop.turn()
    del display.view, display.end
    return np.multiply(spent, 1000)


def in_the_loop(folder, models, eye):
    """Through the real frame loop and renderer, at no more than 90 frames a second."""
    (folder / "assets").mkdir()
    entities = [{"id": 0, "name": "sun", "light": {"intensity": 10_000}}]
    for number in range(1, models + 1):
        (folder / f"assets/{number}.glb").write_bytes(terrain_glb(5000, 512, seed=number))
        place = {"position": [number % 15 - 7.5, 0, -number // 15]}
        mesh = {"path": f"{number}.glb"}
        entities.append({"id": number, "name": str(number), "transform": place, "mesh_asset": mesh})
    camera = {"position": [0, 2, 3], "look_at": [0, 0, -6]}
    world = {"version": 3, "meta": {"name": "Models"}, "camera": camera, "entities": entities}
    (folder / "manifest.json").write_text(json.dumps(world))

    (folder / "small.glb").write_bytes(terrain_glb(8, 16))
    (folder / "large.glb").write_bytes(terrain_glb(1_000_000, TEXTURE_SIDE))
    with running_loop(eye, shadows=False) as (app, loop, _):
        load(app, loop, str(folder / "small.glb"))  # compiles the shaders and kernels

        def frames_until(address, loaded):
            old, times, began = app.world, [], time.perf_counter()
            app.join(str(address))
            while app.world is old or not loaded(app.world) or loop.graphics.renderer().pending:
                if app.error or app.world.warnings:
                    raise SystemExit(app.error or next(iter(app.world.warnings)))
                due = time.perf_counter() + 1 / 90
                times.append(frame(loop))
                time.sleep(max(due - time.perf_counter(), 0))
            return times, time.perf_counter() - began

        def is_whole(world):
            return len(world.scene.forms.assets) == models and not (world.busy or world.assets.busy)

        times, seconds = frames_until(folder, is_whole)
        _, first_picture = frames_until(folder / "large.glb", lambda world: world.arrived)
        return {
            "cpu_p50_ms": np.median(times, axis=0)[1],
            "cpu_p99_ms": np.percentile(times, 99, axis=0)[1],
            "world_cpu_p99_ms": np.percentile(times, 99, axis=0)[0],
            "frames": len(times),
            "all_refined_s": seconds,
            "large_model_join_to_picture_ms": first_picture * 1000,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--models", type=int, default=200, help="to stream in; 0 needs no GL")
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        results = {f"{count} triangles": loading(Path(name), count) for count in options.triangles}
        if options.models:
            results["streaming"] = in_the_loop(Path(name), options.models, options.eye)
    results = {
        name: {k: round(float(v), 2) for k, v in row.items()} for name, row in results.items()
    }
    if options.json:
        print(json.dumps(results))
    else:
        for name, row in results.items():
            print(name, *(f"  {key:32}{value:10,.2f}" for key, value in row.items()), sep="\n")


if __name__ == "__main__":
    main()
