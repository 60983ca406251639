"""Models on their way to the picture, through the real frame loop at 90 frames a second."""

import json
import time

import numpy as np
import trimesh
from models import terrain_glb

from frames.ours import load, running_loop
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.frame import FrameState, Layer

PERIOD = 1 / 90
REPEATS = 3
_CALM_SECONDS = 0.3
"""NumPy's threads spin for a while after the benchmark's own sums."""


def frame(loop, first):
    """The process's CPU time to the end of the world's step and of drawing, and the clock's.

    A software renderer draws on the CPU, so only the first means anything without a GPU.
    """
    display, spent = loop.displays.null_display, []

    def noting(method):
        def noted(*arguments):
            spent.append((time.process_time() - cpu, time.perf_counter() - clock))
            return method(*arguments)

        return noted

    display.view, display.end = noting(display.view), noting(display.end)
    cpu, clock = time.process_time(), time.perf_counter()
    first()
    loop.turn()
    del display.view, display.end
    (world_cpu, _), (whole_cpu, whole_clock) = spent
    return world_cpu * 1000, whole_cpu * 1000, whole_clock * 1000


def frames_until(app, loop, begin, is_done):
    """Each frame's times, and the milliseconds until the GPU had finished the last."""
    time.sleep(_CALM_SECONDS)
    times, began = [], time.perf_counter()
    while True:
        due = time.perf_counter() + PERIOD
        times.append(frame(loop, (lambda: None) if times else begin))
        if app.error or app.world.warnings:
            raise SystemExit(app.error or next(iter(app.world.warnings)))
        if is_done() and app.world.scene.settled and not loop.displays.graphics.renderer().pending:
            return np.array(times), (time.perf_counter() - began) * 1000
        time.sleep(max(due - time.perf_counter(), 0))


def write_world(folder, models):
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


def streaming(app, loop, folder, models):
    """A `join` from another world. Frames count from the first model that is asked for."""
    load(app, loop, str(folder / "small.glb"))

    old, asking = app.world.address, []

    def is_whole():
        world = app.world
        asking.append(world.address != old or app.progress.startswith("loading"))
        return len(world.scene.assets.loaded) == models and not (world.busy or world.assets.busy)

    times, taken = frames_until(app, loop, lambda: app.join(str(folder)), is_whole)
    first = asking.index(True)
    world, cpu, clock = times[first:].T
    return {
        "cpu_p50_ms": np.median(cpu),
        "cpu_p99_ms": np.percentile(cpu, 99),
        "cpu_most_ms": cpu.max(),
        "clock_p99_ms": np.percentile(clock, 99),
        "world_cpu_p99_ms": np.percentile(world, 99),
        "frames": len(cpu),
        "cpu_most_before_ms": times[:first, 1].max(),
        "all_shown_ms": taken,
    }


def paced(app, loop, add, has_come):
    """As a visitor sees it: uploads take a small share of each frame."""
    return frames_until(app, loop, add, has_come)[1]


def at_once(app, loop, add, has_come):
    """As `snapshot` draws it: the frame that sends the model to the GPU waits for all of it."""
    world, display = app.world, loop.displays.null_display
    time.sleep(_CALM_SECONDS)
    began = time.perf_counter()
    add()
    while world.sync() or not (has_come() and world.scene.settled):
        world.wait(PERIOD)
    shown, renderer = FrameState(), loop.displays.graphics.renderer()
    display.end(renderer.draw([Layer(world.scene, shown)], display.view()), shown)
    assert not renderer.pending
    return (time.perf_counter() - began) * 1000


def added_to_the_world(app, loop, path, wait):
    """From an entity's naming a file that the cache has never seen, to the frame that draws it."""
    scene, ref = app.world.scene, AssetRef(path.as_uri())
    entity, slots = Entity(position=(0.0, 1.0, -1.0), geometry=ModelRef(ref)), []
    taken = wait(
        app,
        loop,
        lambda: slots.append(scene.add_local(entity)),
        lambda: ref in scene.assets.loaded,
    )
    frames_until(app, loop, lambda: None, lambda: not app.world.assets.busy)
    scene.remove_local(*slots)
    loop.turn()
    return taken


def first_picture(app, loop, folder, texture_side):
    model, rounds = terrain_glb(1_000_000, texture_side), []
    for number in range(REPEATS):
        rounds.append([])
        for wait in (at_once, paced):
            (path := folder / f"assets/{wait.__name__}-{number}.glb").write_bytes(model)
            rounds[-1].append(added_to_the_world(app, loop, path, wait))
        began = time.perf_counter()
        trimesh.load(path)
        rounds[-1].append((time.perf_counter() - began) * 1000)
    sudden, gentle, theirs = np.median(rounds, axis=0)
    (path := folder / "large.glb").write_bytes(model)
    address = app.world.address
    _, joined = frames_until(
        app,
        loop,
        lambda: app.join(str(path)),
        lambda: app.world.address != address and app.world.arrived,
    )
    return {
        "trimesh_ms": theirs,
        "at_once_ms": sudden,
        "at_once_times_slower": sudden / theirs,
        "paced_ms": gentle,
        "from_join_ms": joined,
    }


def in_the_loop(folder, models, eye, texture_side):
    write_world(folder, models)
    (folder / "small.glb").write_bytes(terrain_glb(8, 16))
    with running_loop(eye, shadows=False) as (app, loop, _):
        return {
            "streaming, cold": streaming(app, loop, folder, models),
            "first picture of a million triangles": first_picture(app, loop, folder, texture_side),
            "streaming, warm": streaming(app, loop, folder, models),
        }
