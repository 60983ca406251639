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
from contextlib import contextmanager
from pathlib import Path

import psutil
import trimesh
from models import terrain_glb, write_scans

from frames.streaming import in_the_loop
from frames.timing import eye_size
from worldbridge.base.process import reap
from worldbridge.cache.client import AssetClient
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import AssetRef, Origin

TEXTURE_SIDE = 2048
REPEATS = 5
SCAN_REPEATS = 3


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


@contextmanager
def with_empty_cache(folder):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        assets = AssetClient(Access(), Origin(folder=str(folder), local=True))
        yield assets
        assets.close()
        reap(wait=True)


def one_round(path, small):
    """With an empty cache. `cold` has its processes running, as after a world's first model."""
    with with_empty_cache(path.parent) as assets:
        found = {"start_processes_ms": milliseconds(lambda: arrive(assets, small))}
        found["cold_ms"] = milliseconds(lambda: arrive(assets, path))
        found["refine_ms"] = milliseconds(lambda: arrive(assets))
        found["warm_ms"] = milliseconds(lambda: arrive(assets, path))
        found["worker_peak_mb"] = workers_peak_megabytes()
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


def cpu_milliseconds():
    """The CPU time that this process and its children have used so far."""
    children = (child.cpu_times() for child in psutil.Process().children(True))
    return (time.process_time() + sum(used.user + used.system for used in children)) * 1000


def wall_and_cpu(name, work):
    before = cpu_milliseconds()
    return {f"{name}_ms": milliseconds(work), f"{name}_cpu_ms": cpu_milliseconds() - before}


def scan_round(path, small):
    with with_empty_cache(path.parent) as assets:
        arrive(assets, small)
        found = wall_and_cpu("cold", lambda: arrive(assets, path))
    return found | wall_and_cpu("trimesh", lambda: trimesh.load(path))


def loading_scans(folder, triangles):
    (small := folder / "small.glb").write_bytes(terrain_glb(8, 16))
    results = {}
    for name, path in write_scans(folder, triangles).items():
        rounds = [scan_round(path, small) for _ in range(SCAN_REPEATS)]
        found = {key: statistics.median(one[key] for one in rounds) for key in rounds[0]}
        results[f"{name}, {triangles} triangles"] = found | {
            "cold_times_slower": found["cold_ms"] / found["trimesh_ms"],
            "cold_cpu_times_slower": found["cold_cpu_ms"] / found["trimesh_cpu_ms"],
        }
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument(
        "--scans", type=int, nargs="*", default=[1_000_000], help="triangles of OBJ, PLY and STL"
    )
    parser.add_argument("--models", type=int, default=200, help="to stream in; 0 needs no GL")
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        results = {f"{count} triangles": loading(Path(name), count) for count in options.triangles}
        for count in options.scans:
            results |= loading_scans(Path(name), count)
        if options.models:
            results |= in_the_loop(Path(name), options.models, options.eye, TEXTURE_SIDE)
    results = {
        name: {k: round(float(v), 2) for k, v in row.items()} for name, row in results.items()
    }
    if options.json:
        print(json.dumps(results))
    else:
        for name, row in results.items():
            print(name, *(f"  {key:28}{value:10,.2f}" for key, value in row.items()), sep="\n")


if __name__ == "__main__":
    main()
