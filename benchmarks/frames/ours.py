"""Worldbridge's own frame loop, with a display that waits for each frame to finish."""

import math
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from frames.layouts import FOV_DEGREES


@contextmanager
def running_loop(eye, *, shadows, fly=True, source="frames.source:publish", **render):
    """The app and its loop, apart from the user's own daemon, cache and network."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_RUNTIME_DIR=folder, XDG_CACHE_HOME=folder, XDG_DATA_HOME=folder)
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            os.environ.pop(name, None)
        from msgspec import convert

        from worldbridge.app.application import App
        from worldbridge.app.display_options import DisplayOptions
        from worldbridge.app.loop import Loop
        from worldbridge.app.open_options import OpenOptions
        from worldbridge.base.input import Input
        from worldbridge.control.server import Control
        from worldbridge.settings import Settings
        from worldbridge.xr.null_display import NullDisplay
        from worldbridge.xr.offscreen import flat_view

        chosen = {
            "sources": {"bench": source},
            "discovery": {"browse": False},
            "visitor": {"fly": fly},
            "effects": {"decals": {"blob_shadows": shadows}},
            "render": {"shadows": shadows, "quality": "high"} | render,
        }
        with (
            Control() as control,
            App(control, convert(chosen, Settings), OpenOptions(), None, daemon=False) as app,
            Loop(app, DisplayOptions(headset=False), daemon=False) as loop,
        ):
            loop.displays.null_display = NullDisplay(
                flat_view(Input().head, *eye, math.radians(FOV_DEGREES), stereo=True)
            )
            yield app, loop, folder


def load(app, loop, address):
    """Runs frames until the world and all its assets are on the GPU."""
    old = app.world
    app.join(address)
    if app.world is not old:
        app.world.settle(eyes=(0.0, 0.0, 0.0))  # sooner than a frame's share at a time
    calm = 0
    while calm < 20:
        loop.turn()
        world = app.world
        if app.error:
            raise SystemExit(app.error)
        busy = world.busy or world.assets.busy or loop.displays.graphics.renderer().pending
        calm = calm + 1 if world is not old and world.arrived and not busy else 0
    if world.warnings:
        raise SystemExit(next(iter(world.warnings)))


def _ask_family(question):
    """The answers of this process and of each child that is still there."""
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            yield question(process)


def megabytes():
    """With shared pages counted once."""
    return sum(_ask_family(lambda process: process.memory_full_info().pss)) / 2**20


def _other_threads_seconds():
    """The CPU time of the threads that share large kernels, and of the driver's."""
    return time.process_time() - time.thread_time()


def measure(name, count, eye, seconds, picture, *, shadows=False):
    with running_loop(eye, shadows=shadows) as (app, loop, folder):
        load(app, loop, f"bench://{name}/{count}{folder}")
        frames, stages = [], []
        end, elsewhere = time.perf_counter() + seconds, _other_threads_seconds()
        while (began := time.perf_counter()) < end or len(frames) < 5:
            loop.turn()
            frames.append((time.perf_counter() - began) * 1000)
            stages.append(tuple(map(loop.timings.latest.get, ("world", "draw", "present", "gpu"))))
        elsewhere = _other_threads_seconds() - elsewhere
        world, draw, waiting, gpu = np.array(stages).T
        result = {
            "frame_ms": np.median(frames),
            "cpu_ms": np.median(frames - waiting),
            "other_threads_cpu_ms": elsewhere * 1000 / len(frames),
            "gl_calls": gl_calls(loop),
            "p99_ms": np.percentile(frames, 99),
            "world_ms": np.median(world),
            "draw_ms": np.median(draw),
            "gpu_ms": np.median(gpu),
            "memory_mb": megabytes(),
            "frames": len(frames),
            "gpu": loop.displays.graphics.context().description,
        }
        if picture:
            from worldbridge.xr.offscreen import save

            save(loop.displays.last_picture.read(), Path(picture))
        return result


def gl_calls(loop):
    from OpenGL import GL
    from OpenGL.GL.ARB import indirect_parameters

    calls = Counter()

    def counting(name, function):
        def call(*arguments):
            calls[name] += 1
            return function(*arguments)

        return call

    with ExitStack() as patches:
        for module in (GL, indirect_parameters):
            for name in dir(module):
                if name.startswith("gl") and callable(function := getattr(module, name)):
                    patches.enter_context(mock.patch.object(module, name, counting(name, function)))
        for _ in range(10):
            loop.turn()
    return round(calls.total() / 10)
