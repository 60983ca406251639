"""What a crowd adds to a frame: the real loop at 90 Hz, with nobody, a tenth of them, and all.

CPU time is the frame less its wait for the GPU. A software renderer skins on the CPU while it
draws, so there only `world_cpu_ms`, the simulation's own processor time, means much.
"""

import time
from pathlib import Path
from unittest import mock

import numpy as np

from frames.ours import gl_calls, load, running_loop

_FRAME = 1 / 90
_PATIENCE = 300.0


def measure(count, eye, seconds, picture=None):
    cases = {}
    with running_loop(eye, shadows=True, source="people_parts.crowd:publish") as running:
        app, loop, folder = running
        for people in (0, count // 10, count):
            load_crowd(app, loop, folder, people)
            cases[f"{people} people"] = time_frames(app, loop, seconds)
        if picture:
            from worldbridge.xr.offscreen import save

            save(loop.displays.last_picture.read(), picture)
        gpu = loop.displays.graphics.context().description
    empty, *_, full = cases.values()
    added = {f"added_{key}": full[key] - empty[key] for key in ("cpu_ms", "world_cpu_ms")}
    return added | cases | {"gpu": gpu}


def load_crowd(app, loop, folder, count):
    """Runs frames until everybody is on show as their own model."""
    load(app, loop, f"bench://{count}{folder}")
    Path(folder, f"come-{count}").touch()  # only now, as `load` waits for the world to be still
    world, deadline = app.world, time.monotonic() + _PATIENCE
    while _own_models(world.scene) < count or world.assets.busy or _is_uploading(loop):
        loop.turn()
        if world.warnings or time.monotonic() > deadline:
            raise SystemExit(next(iter(world.warnings), "the people did not all appear"))


def _own_models(scene):
    blocks = scene.poses.blocks if scene.poses else ()
    return sum(bool(scene.shown[slot] and scene.renderables.of(slot).asset) for slot in blocks)


def _is_uploading(loop):
    return loop.displays.graphics.renderer().pending


def time_frames(app, loop, seconds):
    rows, simulating, advance = [], [], app.advance

    def timed_advance(*arguments):
        began = time.thread_time()
        state = advance(*arguments)
        simulating.append((time.thread_time() - began) * 1000)
        return state

    with mock.patch.object(app, "advance", timed_advance):
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or len(rows) < 5:
            loop.turn()
            spent, stages = time.perf_counter() - began, loop.timings.latest
            rows.append((spent * 1000 - stages["present"], stages["draw"], stages["gpu"]))
            time.sleep(max(_FRAME - spent, 0))
    cpu, draw, gpu = np.array(rows).T
    return {
        "cpu_ms": np.median(cpu),
        "cpu_mean_ms": cpu.mean(),
        "cpu_p99_ms": np.percentile(cpu, 99),
        "world_cpu_ms": np.median(simulating),
        "draw_ms": np.median(draw),
        "gpu_ms": np.median(gpu),
        "gl_calls": gl_calls(loop),
        "frames": len(rows),
    }
