"""Turns behaviours into the instructions that `posing` runs."""

import math
from functools import lru_cache

import numpy as np

from worldbridge.base.maths import add, scaled, unit
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.motion import posing
from worldbridge.core.motion.posing import Floats
from worldbridge.scene_sync.components.motion import (
    Behaviour,
    Bob,
    Bounce,
    LookAt,
    Motion,
    Orbit,
    PathFollow,
    Pulse,
    Spin,
    Swing,
)

Instruction = tuple[float, ...]
_MODES = {"loop": posing.LOOP, "ping_pong": posing.PING_PONG, "once": posing.ONCE}
_CURVE_STEPS = 24


def target_of(behaviour: Behaviour) -> int | None:
    """Returns the key of the entity that the behaviour follows, if any."""
    if isinstance(behaviour, LookAt):
        return behaviour.target
    return behaviour.centre if isinstance(behaviour, Orbit) else None


def instruction_for(b: Behaviour) -> Instruction:
    """Returns the behaviour's instruction, which is empty if it would do nothing."""
    match b:
        case Bob():
            swing = scaled(unit(b.axis, UP), b.amplitude)
            return _instruction(posing.BOB, *swing, math.tau * b.frequency, b.phase)
        case Spin():
            return _instruction(posing.SPIN, *b.pivot, b.speed, b.phase, *unit(b.axis, UP))
        case Swing():
            rate, axis = math.tau * b.frequency, unit(b.axis, (1.0, 0.0, 0.0))
            return _instruction(posing.SWING, *b.pivot, rate, b.phase, *axis, b.amplitude)
        case Pulse():
            middle, half = (b.max_scale + b.min_scale) / 2, (b.max_scale - b.min_scale) / 2
            return _instruction(
                posing.PULSE, *b.pivot, math.tau * b.frequency, b.phase, middle, half
            )
        case Orbit():
            u, v = (scaled(arm, b.radius) for arm in _orbit_plane(unit(b.axis, UP), b.tilt))
            return _instruction(posing.ORBIT, -1, *b.centre_point, b.speed, b.phase, *u, *v)
        case LookAt():
            return _instruction(posing.LOOK_AT, -1)
        case PathFollow():
            return _path(b)
        case Bounce():
            if b.gravity <= 0:
                return ()
            speed = math.sqrt(2 * b.gravity * max(b.height, 0))
            kept = math.sqrt(min(max(b.damping, 0), 1))
            return _instruction(posing.BOUNCE, speed, b.gravity, kept, b.surface_y)


def drift(motion: Motion, now: float) -> Instruction:
    def rate(damping: float) -> float:
        return -math.log(1 - min(max(damping, 0), 1 - 1e-12))

    spin = motion.angular_velocity
    linear = (rate(motion.damping), *motion.velocity, *motion.acceleration)
    angular = (rate(motion.angular_damping), math.hypot(*spin), *unit(spin, UP))
    return _instruction(posing.DRIFT, now - motion.age, *linear, *angular)


def _instruction(kind: int, *operands: float) -> Instruction:
    return (kind, len(operands) + 2, *operands)


def _orbit_plane(axis: Vec3, tilt: float) -> tuple[Vec3, Vec3]:
    """Returns Duff's basis, in which an orbit about +Y starts at +X. Tilt lifts that start."""
    x, y, z = axis
    sign = -1.0 if z < 0 else 1.0
    a = -1 / (sign + z)
    u, v = (1 + sign * x * x * a, sign * x * y * a, -sign * x), (x * y * a, sign + y * y * a, -y)
    return add(scaled(u, math.cos(tilt)), axis, math.sin(tilt)), v


@lru_cache(maxsize=64)
def _path(path: PathFollow) -> Instruction:
    if not path.waypoints:
        return ()
    points = _without_repeats(np.array(path.waypoints, float))
    if len(points) == 1:
        return instruction_for(Orbit(centre_point=path.waypoints[0], radius=0))
    if path.smooth:
        points = _without_repeats(_catmull_rom(points, closed=path.mode == "loop"))
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    rows = np.column_stack([np.concatenate([[0], lengths.cumsum()]), points])
    ahead = float(lengths.mean()) / 2 if path.smooth else 1e-5
    mode = _MODES[path.mode]
    return _instruction(posing.PATH, path.speed, mode, path.orient, ahead, *rows.ravel().tolist())


def _without_repeats(points: Floats) -> Floats:
    moves = np.abs(np.diff(points, axis=0)).max(axis=1) > 1e-9
    return np.concatenate([points[:1], points[1:][moves]])


def _catmull_rom(points: Floats, *, closed: bool) -> Floats:
    if closed:
        points = points[:-1] if (points[0] == points[-1]).all() else points
        padded = np.concatenate([points[-1:], points, points[:2]])
    else:
        padded = np.array([2 * points[0] - points[1], *points, 2 * points[-1] - points[-2]])
    a, b, c, d = (padded[i : len(padded) - 3 + i, None] for i in range(4))
    t = np.linspace(0, 1, _CURVE_STEPS, endpoint=False)[:, None]
    curve = b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    return np.concatenate([curve.reshape(-1, 3), padded[-2:-1]])
