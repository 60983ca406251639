"""The command line of a frame-rate benchmark. Each engine runs in a fresh process."""

import argparse
import json
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

ENGINES = {
    "worldbridge": ("ours", {}),
    "worldbridge_shadows": ("ours", {"shadows": True}),
    "panda3d": ("panda", {}),
    "panda3d_flattened": ("panda", {"flatten": True}),
    "panda3d_instanced": ("panda_instanced", {}),
    "pygfx": ("gfx", {}),
}
_PEER_SECONDS = 5.0


def time_frames(frame, seconds):
    for _ in range(3):
        frame()
    times, end = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < end or len(times) < 5:
        frame()
        times.append((time.perf_counter() - began) * 1000)
    return {"frame_ms": statistics.median(times), "frames": len(times)}


def eye_size(text):
    width, height = map(int, text.lower().split("x"))
    if min(width, height) < 1:
        raise ValueError(text)
    return width, height


def main(scene, entities, peer, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--entities", type=int, default=entities)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--seconds", type=float, default=5.0, help="how long to time Worldbridge")
    parser.add_argument("--no-peers", action="store_true", help="leave out Panda3D")
    parser.add_argument("--also", nargs="+", choices=ENGINES, default=[], help="more to run")
    parser.add_argument(
        "--pictures", type=Path, metavar="FOLDER", help="save each engine's last frame"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = {}
    for name in ("worldbridge", *([] if options.no_peers else [peer]), *options.also):
        picture = options.pictures and str(options.pictures / f"{scene}-{name}.png")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds = (
                options.seconds if name == "worldbridge" else min(options.seconds, _PEER_SECONDS)
            )
            found = pool.submit(
                _run, name, scene, options.entities, options.eye, seconds, picture
            ).result()
        results[name] = {
            key: round(float(v), 3) if isinstance(v, float) else v for key, v in found.items()
        }
        if not options.json:
            print(
                f"{name:20}",
                ", ".join(f"{key} {value}" for key, value in results[name].items()),
                flush=True,
            )
    if options.json:
        print(json.dumps(results))


def _run(name, *arguments):
    module, options = ENGINES[name]
    return import_module(f"frames.{module}").measure(*arguments, **options)
