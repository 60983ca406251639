"""How quickly Worldbridge starts: `inspect` beside trimesh, and the first start and a later one.

.venv/bin/python benchmarks/start.py [inspect] [start] [--no-rig] [--json]

In the XR rig it watches the terminal, the mirror and the headset; with --no-rig, only the terminal.
"""

import argparse
import json
import os
import pty
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.end_to_end import watching
from tests.support.daemon import PROGRAM, enter_rig, keep_files_in, write_ball
from worldbridge.control import client
from worldbridge.xr.render.splash import CARD

RUNS = 7
PAUSE = 0.1


def cost_of(command):
    """Seconds by the clock, and of CPU with its children."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, cpu() - used


def inspect_beside_trimesh(folder):
    write_ball(ball := folder / "ball.glb", 3)
    commands = (
        [*PROGRAM, "inspect", ball],
        [sys.executable, "-P", "-c", "import sys, trimesh; trimesh.load(sys.argv[1])", ball],
    )
    _filling_the_cache, *runs = ([cost_of(one) for one in commands] for _ in range(RUNS + 1))
    results = {}
    for column, kind in enumerate(("wall", "CPU")):
        ours, theirs = (statistics.median(run[who][column] for run in runs) for who in (0, 1))
        results[f"inspect, {kind} s"] = ours
        results[f"trimesh, {kind} s"] = theirs
        results[f"inspect over trimesh, {kind}"] = ours / theirs
    return results


def watch_start(sights, *, in_rig):
    """Opens the demo. Returns when each thing was first seen, and `status` as time went by."""
    terminal, theirs = pty.openpty()
    os.set_blocking(terminal, False)

    def bar_in_terminal():
        with suppress(BlockingIOError):
            return b"%" in os.read(terminal, 1 << 16)

    displays = [] if in_rig else ["--no-headset", "--no-mirror", "--frames", "1000000"]
    sights = {"terminal": bar_in_terminal} | sights
    seen, reports, began = {}, [], time.monotonic()
    with subprocess.Popen([*PROGRAM, "view", "--offline", *displays], stderr=theirs) as process:
        try:
            while "world" not in seen:
                if process.poll() is not None:
                    raise SystemExit("Worldbridge ended before it showed the world")
                time.sleep(PAUSE)
                for name, look in sights.items():
                    if (name not in seen or name == "terminal") and look():
                        seen.setdefault(name, time.monotonic() - began)
                with suppress(client.NotRunning, client.NoAnswer):
                    report, now = client.status(), time.monotonic() - began
                    seen.setdefault("status", now)
                    reports.append((now, report))
                    if report.frames and report.worlds and report.worlds[0].state == "live":
                        seen["world"] = now
        finally:
            process.terminate()
    return seen, reports


def starts(folder, *, in_rig):
    os.environ["NUMBA_CACHE_DIR"] = str(kernels := folder / "kernels")
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator"
    sights = {}
    if in_rig:
        sights["mirror"] = lambda: watching.on_desktop(CARD)
        sights["headset"] = lambda: all(watching.in_eyes(CARD))
    else:
        os.environ["XDG_RUNTIME_DIR"] = str(folder)
    seen, reports = watch_start(sights, in_rig=in_rig)
    results = {f"first start, s until {name}": seconds for name, seconds in seen.items()}
    bar = [(now, report.compiling) for now, report in reports if report.compiling is not None]
    begun, ended = bar[0][0], bar[-1][0]
    results["first start, s until compiled"] = ended
    results["the bar's worst distance from the clock, points"] = max(
        abs(percent - 100 * (now - begun) / (ended - begun)) for now, percent in bar
    )
    stamped = next(kernels.rglob("compiled-*")).stat().st_mtime
    late = [path for path in kernels.rglob("*.nbc") if path.stat().st_mtime > stamped]
    results["kernels compiled after the bar was full"] = len(late)
    results["later start, s until world"] = watch_start({}, in_rig=in_rig)[0]["world"]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["inspect", "start"], metavar="inspect|start")
    parser.add_argument("--no-rig", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if "start" in options.parts and not options.no_rig:
        enter_rig()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    results = {}
    with tempfile.TemporaryDirectory() as name:
        keep_files_in(folder := Path(name))
        if "inspect" in options.parts:
            results |= inspect_beside_trimesh(folder)
        if "start" in options.parts:
            results |= starts(folder, in_rig=not options.no_rig)
    if options.json:
        print(json.dumps(results))
    else:
        for label, value in results.items():
            print(f"{label:<52}{value:8.2f}")


if __name__ == "__main__":
    main()
