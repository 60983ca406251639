"""Seeded things to push against, and a way to tell how a push ends."""

import math
import random
from dataclasses import replace

import numpy as np

from tests.bridge.core.visits import FLOOR, box, run, visit
from tests.cache.kit import load_file
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.cache.processing.collision import chunks_of
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body

_WINDOW = 20
"""Ticks."""


def push(simulation, feet, yaw, windows=18, running=False, wobble=0.0):
    """Walks one way until it is `rest`, `shaking` or, if nothing stops them, `moving`."""
    simulation.visitor.blink = 0.0
    simulation.place(Pose(maths.add(feet, (0, 1.7, 0)), maths.from_yaw_pitch(yaw, 0)))
    ahead, stalled, still = np.array([-math.sin(yaw), 0, -math.cos(yaw)]), 0, 0
    farthest, lowest = -math.inf, math.inf
    for _ in range(windows):
        eyes = []
        for tick in range(_WINDOW):
            veer = wobble * math.sin(tick * math.tau / _WINDOW)
            run(simulation, move=(math.sin(veer), 0, math.cos(veer)), run=running)
            if simulation.visitor.blink:  # they fell out of the world, and were put back
                return "moving"
            eyes.append(simulation.eyes.position)
        eyes = np.array(eyes)
        still = still + 1 if np.linalg.norm(np.ptp(eyes, axis=0)) < 1e-3 else 0
        far, low = (eyes @ ahead).max(), eyes[:, 1].min()
        stalled = 0 if far > farthest + 1e-3 or low < lowest - 0.01 else stalled + 1
        farthest, lowest = max(far, farthest), min(low, lowest)
        if still == 2:
            return "rest"
        if stalled > 3 and not still:
            return "shaking"
    return "moving"


def slab(through, yaw, slope, thickness=0.2):
    """A wide slab whose face passes through a point. A slope past 90 degrees overhangs."""
    rotation = maths.multiply(
        maths.about((0, 1, 0), math.radians(yaw)), maths.about((1, 0, 0), math.radians(slope))
    )
    middle = maths.add(through, maths.rotate(rotation, (0, -thickness / 2, 0)))
    return box(middle, (16, thickness, 16), rotation=rotation)


def _wedge(pick, slopes, height=0.0, halves=(10, 80)):
    half, thickness = pick.uniform(*halves), pick.choice([0.2, 2])
    # A thick slab collides as triangles, and a thin one as a box.
    return [slab((0, height, -1), side * (90 - half), slopes(), thickness) for side in (1, -1)]


def _walls(pick):
    return _wedge(pick, lambda: 90)


def _leaning_walls(pick):
    return _wedge(pick, lambda: pick.uniform(70, 125), height=1)


def _steep_slopes(pick):
    return _wedge(pick, lambda: pick.uniform(52, 75))


def _low_ceiling(pick):
    ceiling = slab((0, 1.7, -0.5), pick.uniform(-30, 30), pick.uniform(130, 172))
    return [*_walls(pick), ceiling]


def _steps(pick):
    rise, tread = pick.uniform(0.1, 0.45), pick.uniform(0.15, 0.4)
    stairs = [box((0, 0, -4 - tread * n + 1), (9, 2 * rise * (n + 1), 8)) for n in range(4)]
    ceiling = [box((0, pick.uniform(2, 3), 0), (9, 0.2, 9))] * pick.randrange(2)
    return [*stairs, *ceiling, *_wedge(pick, lambda: pick.choice([60, 90, 105]), height=0.5)]


def _ramp(pick):
    ramp = slab((0, 0, 0.5), pick.uniform(-40, 40), pick.uniform(5, 48))
    return [ramp, *_wedge(pick, lambda: pick.uniform(55, 110), height=0.5)]


def _ditch(pick):
    """A ledge that ends just short of a steep slope."""
    ledge = box((0, 0, 4 - pick.uniform(0, 0.9)), (9, 2 * pick.uniform(0.1, 0.6), 8))
    return [ledge, *_steep_slopes(pick)]


def _jammed_crate(pick):
    """A dynamic crate that gets pushed into a corner."""
    body = Body("dynamic", mass=pick.choice([5, 50, 5000]), restitution=0)
    return [*_wedge(pick, lambda: 90, halves=(55, 80)), box((0, 0.6, 0.3), (1.2,) * 3, body=body)]


_BUILDERS = _walls, _leaning_walls, _steep_slopes, _low_ceiling, _steps, _ramp, _ditch
TRAPS = {build.__name__[1:]: build for build in (*_BUILDERS, _jammed_crate)}


def push_into_trap(kind, seed):
    """Returns how the push ended, and the simulation."""
    pick = random.Random(f"{kind} {seed}")
    simulation = visit(FLOOR, *TRAPS[kind](pick))
    feet, yaw = (pick.uniform(-0.1, 0.1), 0.6, 1.5), pick.uniform(-0.15, 0.15)
    return push(simulation, feet, yaw, running=pick.random() < 0.3), simulation


def visit_model(path, width=None):
    """A simulation of a model that is that wide and half sunk in a floor, or else as made."""
    model = load_file(path)
    scale = width / float(np.ptp(model.bounds, axis=0).max()) if width else 1.0
    middle = np.mean(model.bounds, axis=0) * -scale
    entity = Entity(position=tuple(middle.tolist()), scale=(scale,) * 3)
    simulation = visit(FLOOR) if width else visit()
    simulation.scene.add_local(entity, replace(model, chunks=chunks_of(model)), tangible=True)
    simulation.scene.update()
    return simulation


def pushes_in(simulation, seed, count):
    """Yields places and headings from which something solid is a step or two ahead."""
    pick, scene, cast = random.Random(seed), simulation.scene, simulation.physics.cast
    boxes = sorted(np.round(scene.boxes[np.flatnonzero(scene.tangible & scene.alive)], 2).tolist())
    for _ in range(count * 2000):
        (x0, y0, z0), (x1, y1, z1) = pick.choice(boxes)
        above = pick.uniform(x0 - 1, x1 + 1), pick.uniform(y0, y1 + 2), pick.uniform(z0 - 1, z1 + 1)
        ground, yaw = cast(above, (0, -1, 0), 20), pick.uniform(0, math.tau)
        if not ground or ground.normal[1] < 0.7:
            continue
        knee = maths.add(ground.point, (0, 0.5, 0))
        wall = cast(knee, (-math.sin(yaw), 0, -math.cos(yaw)), 2)
        if wall and wall.distance > 0.4 and not cast(knee, (0, 1, 0), 1.3):
            yield ground.point, yaw
            if not (count := count - 1):
                return
