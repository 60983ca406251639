"""One visit: the empty frame, the arrival, a look in every direction, and a walk."""

import math
import statistics
import time
from pathlib import Path

import numpy as np

from frames.ours import running_loop
from visit.smoke import write_smoke

_DIRECTIONS = [*((yaw, 0) for yaw in range(0, 360, 45)), (0, 80), (0, -80)]
_FRAMES_A_DIRECTION = 7
_CALM_SECONDS = 2.0
"""Scripts add models after the world is whole, so loading has ended only once it stays ended."""
_MOST_SECONDS = 120
_TURN_RATE = 0.6


def tour(address, options):
    render = {"shadows": True, "quality": "auto", "lowest_scale": 1}
    with running_loop(options.eye, fly=False, **render) as (app, loop, folder):
        # Only now, since the renderer must turn OpenGL's error checking off first.
        from visit.wearer import Wearer

        loop.displays.null_display = wearer = Wearer(options.eye)
        loop.turn()
        empty = _empty_frame(loop, wearer)
        app.travel.options = options.opening
        loading = _arrive(app, loop, write_smoke(folder) if address == "smoke" else address)
        picture = options.pictures and options.pictures / f"{Path(address).stem}.jpg"
        frames, passes = _look_round(loop, wearer, picture)
        wearer.has_deadline = False
        unfoveated, _ = _look_round(loop, wearer, picture and picture.with_suffix(".whole.jpg"))
        wearer.has_deadline = True
        return {
            "loading, s": loading,
            "looking round, ms a frame": _beside(empty, frames),
            "the same, never foveated": _beside(empty, unfoveated),
            "the slowest view, GPU ms": passes,
            "walking, CPU ms": _walk(app, loop, wearer, options.seconds),
        }


def _beside(empty, frames):
    return {
        "empty": empty,
        "median": statistics.median(frames),
        "slowest": max(frames),
        "slowest over empty": max(frames) / empty,
    }


def _empty_frame(loop, wearer):
    """The median time to draw a scene with nothing in it, which is only cleared and resolved."""
    from worldbridge.scene_sync.graph.frame import FrameState, Layer
    from worldbridge.scene_sync.graph.scene import Scene

    renderer, layer, times = loop.displays.graphics.renderer(), Layer(Scene(), FrameState()), []
    for _ in range(30):
        wearer.begin()
        wearer.end(renderer.draw([layer], wearer.view()), layer.state)
        times.append(wearer.frame_ms)
    return statistics.median(times)


def _arrive(app, loop, address):
    old, began = app.world, time.monotonic()
    app.join(address)
    times = dict.fromkeys(("arrived", "fully shown", "optimised"), 0.0)
    while (now := time.monotonic() - began) < times["optimised"] + _CALM_SECONDS:
        loop.turn()
        world, renderer = app.world, loop.displays.graphics.renderer()
        if app.error or now > _MOST_SECONDS:
            raise SystemExit(app.error or f"{address} is still loading")
        # An upload with no file awaited is a better version of what already shows, or a script's.
        showing = now < times["fully shown"] + 0.1 and (renderer.pending or world.streamer.busy)
        waits = [world is old or not world.arrived, world.streamer.awaits_files or showing]
        for count, name in enumerate(times, 1):
            if any([*waits, world.assets.busy][:count]):
                times[name] = time.monotonic() - began
    return times


def _look_round(loop, wearer, picture):
    """Returns the median frame of each direction, and the passes of the slowest."""
    from visit.passes import PassTimer
    from worldbridge.xr.offscreen import save

    def look(yaw, pitch):
        wearer.yaw, wearer.pitch = math.radians(yaw), math.radians(pitch)
        for _ in range(_FRAMES_A_DIRECTION):
            loop.turn()
            yield wearer.frame_ms

    frames = {direction: statistics.median(look(*direction)) for direction in _DIRECTIONS}
    with PassTimer().watching() as timer:
        taken = [timer.take() for _ in look(*max(frames, key=frames.get))]
    if picture:
        save(loop.displays.last_picture.read(), picture)
    passes = {name: statistics.median(frame[name] for frame in taken) for name in taken[-1]}
    return list(frames.values()), passes


def _walk(app, loop, wearer, seconds):
    """Walks in a circle, which keeps the visitor among the things at the spawn point."""
    wearer.pitch, wearer.forward = 0.0, 1.0
    loop.turn()
    began, times, places = time.monotonic(), [], []
    while (now := time.monotonic() - began) < seconds or not times:
        wearer.yaw = _TURN_RATE * now
        loop.turn()
        times.append(wearer.cpu_ms)
        places.append(app.world.simulation.eyes.position)
    return {
        "median": statistics.median(times),
        "99th percentile": np.percentile(times, 99),
        "longest": max(times),
        "frames": len(times),
        "metres": sum(map(math.dist, places, places[1:])),
    }
