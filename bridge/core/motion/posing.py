"""The compiled interpreter that poses entities. `programs` writes what it reads.

An instruction is a run of floats: its code, its length, and then its operands.
"""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import AHEAD, kernel, lean_kernel, prefetch
from worldbridge.base.vectors import Quat, Vec3
from worldbridge.scene_sync.graph.hierarchy import PARENT, Slots

Floats = NDArray[np.float64]
BOB, SPIN, SWING, PULSE, ORBIT, LOOK_AT, PATH, BOUNCE, DRIFT = range(9)
LOOP, PING_PONG, ONCE = range(3)
TARGET = 2
"""Where an instruction that follows another entity holds its slot, or -1."""
_MOST_BOUNCES = 100
_RESTING_SPEED = 0.01


@lean_kernel
def run(
    slots: Slots, spans: NDArray[np.int64], code: Floats, t: float, local: Floats, pose: Floats
) -> None:
    """Starts each slot from its `local` transform, and leaves the result in `pose`."""
    for n in range(len(slots)):
        slot, soon = np.uint32(slots[n]), slots[min(n + AHEAD, len(slots) - 1)]
        prefetch(local, soon)
        prefetch(pose, soon)
        prefetch(spans, soon)
        p = (local[slot, 0], local[slot, 1], local[slot, 2])
        q = (local[slot, 3], local[slot, 4], local[slot, 5], local[slot, 6])
        s = (local[slot, 7], local[slot, 8], local[slot, 9])
        at = spans[slot, 0]
        while at < spans[slot, 1]:
            kind, a = code[at], at + 2
            if kind == BOB:
                p = _add(p, _vector(code, a), math.sin(code[a + 3] * t + code[a + 4]))
            elif kind <= PULSE:
                pivot, angle = _vector(code, a), code[a + 3] * t + code[a + 4]
                p = _add(p, _rotate(q, _times(s, pivot)), 1.0)
                if kind == PULSE:
                    factor = code[a + 5] + code[a + 6] * math.sin(angle)
                    s = _times(s, (factor, factor, factor))
                else:
                    angle = angle if kind == SPIN else code[a + 8] * math.sin(angle)
                    q = _multiply(q, _about(_vector(code, a + 5), angle))
                p = _add(p, _rotate(q, _times(s, pivot)), -1.0)
            elif kind == ORBIT:
                p = _vector(pose[int(code[a])], 0) if code[a] >= 0 else _vector(code, a + 1)
                angle = code[a + 4] * t + code[a + 5]
                p = _add(p, _vector(code, a + 6), math.cos(angle))
                p = _add(p, _vector(code, a + 9), math.sin(angle))
            elif kind == LOOK_AT:
                if code[a] >= 0:
                    q = _looking(_add(_vector(pose[int(code[a])], 0), p, -1.0), q)
            elif kind == PATH:
                p, heading = _on_path(code, a, at + int(code[at + 1]), t)
                q = _looking(heading, q) if code[a + 2] else q
            elif kind == BOUNCE:
                p = (p[0], code[a + 3] + _bounce(code[a], code[a + 1], code[a + 2], t), p[2])
            else:
                elapsed = max(t - code[a], 0.0)
                coasted, pushed = _damped(code[a + 1], elapsed)
                p = _add(_add(p, _vector(code, a + 2), coasted), _vector(code, a + 5), pushed)
                angle = code[a + 9] * _damped(code[a + 8], elapsed)[0]
                q = _multiply(_about(_vector(code, a + 10), angle), q)
            at += int(code[at + 1])
        for i in range(3):
            pose[slot, i], pose[slot, 7 + i] = p[i], s[i]
        for i in range(4):
            pose[slot, 3 + i] = q[i]


@kernel
def face(
    slots: Slots,
    upright: NDArray[np.bool_],
    eyes: Vec3,
    links: NDArray[np.int32],
    world: Floats,
    pose: Floats,
) -> None:
    """Turns each slot's +Z to the eyes, whichever way its parent is turned."""
    for index in range(len(slots)):
        slot, parent = slots[index], links[slots[index], PARENT]
        x, y, z = _add((world[slot, 0, 3], world[slot, 1, 3], world[slot, 2, 3]), eyes, -1.0)
        q = _looking((x, 0.0 if upright[index] else y, z), (0.0, 0.0, 0.0, 1.0))
        if parent >= 0:
            x, y, z, w = rotation_of(world[parent])
            q = _multiply((-x, -y, -z, w), q)
        for i in range(4):
            pose[slot, 3 + i] = q[i]


@kernel
def rotation_of(matrix: Floats) -> Quat:
    """Returns a matrix's rotation, without any scale, shear or mirroring."""
    x = _unit((matrix[0, 0], matrix[1, 0], matrix[2, 0]), (1.0, 0.0, 0.0))
    z = _unit(_cross(x, (matrix[0, 1], matrix[1, 1], matrix[2, 1])), (0.0, 0.0, 1.0))
    y = _cross(z, x)
    if x[0] + y[1] + z[2] > 0:
        q = (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2])
    elif x[0] >= max(y[1], z[2]):
        q = (1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], y[2] - z[1])
    elif y[1] >= z[2]:
        q = (x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2])
    else:
        q = (z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0])
    length = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    return q[0] / length, q[1] / length, q[2] / length, q[3] / length


@lean_kernel
def _on_path(code: Floats, a: int, end: int, t: float) -> tuple[Vec3, Vec3]:
    """Returns the position and the heading on a path.

    The operands are speed, mode, orient, look-ahead, and then (distance, x, y, z) rows.
    """
    length, distance, way = code[end - 4], code[a] * t, math.copysign(1.0, code[a])
    if code[a + 1] == LOOP:
        distance %= length
    elif code[a + 1] == PING_PONG:
        distance %= 2 * length
        if distance > length:
            distance, way = 2 * length - distance, -way
    distance, ahead = min(max(distance, 0.0), length), way * code[a + 3]
    behind = _along(code, a + 4, end, distance - ahead)
    heading = _add(_along(code, a + 4, end, distance + ahead), behind, -1.0)
    return _along(code, a + 4, end, distance), heading


@lean_kernel
def _along(code: Floats, rows: int, end: int, distance: float) -> Vec3:
    low, high = 0, (end - rows) // 4 - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if code[rows + 4 * middle] <= distance else (low, middle)
    at = rows + 4 * low
    start, part = _vector(code, at + 1), (distance - code[at]) / (code[at + 4] - code[at])
    return _add(start, _add(_vector(code, at + 5), start, -1.0), part)


@lean_kernel
def _bounce(speed: float, gravity: float, kept: float, t: float) -> float:
    if kept >= 1:
        t %= 2 * speed / gravity
    for _ in range(_MOST_BOUNCES):
        if speed < _RESTING_SPEED:
            break
        if t < 2 * speed / gravity:
            return max(speed * t - gravity * t * t / 2, 0.0)
        t, speed = t - 2 * speed / gravity, speed * kept
    return 0.0


@lean_kernel
def _damped(rate: float, t: float) -> tuple[float, float]:
    """Returns how far a unit velocity, and a unit acceleration, carry something against drag."""
    if rate < 1e-6:
        return t, t * t / 2
    coasted = -math.expm1(-rate * t) / rate
    return coasted, (t - coasted) / rate


@lean_kernel
def _vector(values: Floats, at: int) -> Vec3:
    return values[at], values[at + 1], values[at + 2]


@lean_kernel
def _add(a: Vec3, b: Vec3, times: float) -> Vec3:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@lean_kernel
def _times(a: Vec3, b: Vec3) -> Vec3:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@lean_kernel
def _cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@lean_kernel
def _unit(v: Vec3, otherwise: Vec3) -> Vec3:
    length = math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])
    return (v[0] / length, v[1] / length, v[2] / length) if length > 1e-12 else otherwise


@lean_kernel
def _about(axis: Vec3, angle: float) -> Quat:
    sine = math.sin(angle / 2)
    return axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(angle / 2)


@lean_kernel
def _multiply(a: Quat, b: Quat) -> Quat:
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = _add(_add(_cross(u, v), u, b[3]), v, a[3])
    return x, y, z, a[3] * b[3] - u[0] * v[0] - u[1] * v[1] - u[2] * v[2]


@lean_kernel
def _rotate(q: Quat, v: Vec3) -> Vec3:
    half = _cross((q[0], q[1], q[2]), v)
    return _add(_add(v, half, 2 * q[3]), _cross((q[0], q[1], q[2]), half), 2.0)


@lean_kernel
def _looking(direction: Vec3, otherwise: Quat) -> Quat:
    x, y, z = direction
    level = math.sqrt(x * x + z * z)
    if level + abs(y) < 1e-12:
        return otherwise
    yaw = _about((0.0, 1.0, 0.0), math.atan2(-x, -z) if level else 0.0)
    return _multiply(yaw, _about((1.0, 0.0, 0.0), math.atan2(y, level)))
