"""Where a body stands, which way it faces, and where its feet are as it walks."""

import math
from typing import Any

from numpy.typing import NDArray

from worldbridge.base.humanoid import INDEX
from worldbridge.base.kernels import kernel

_HEAD, _EYE = INDEX["Head"], INDEX["LeftEye"]
_FARTHEST_TWIST = math.radians(50)
"""How far the head may turn before it drags the body round."""
_TALLEST = 1.15
"""With their eyes this many times higher than usual, a person has left the ground."""
_TELEPORT = 1.5
_FASTEST = 12.0
_LONGEST_STANCE = 0.72
"""The most that a body travels over one planted foot. To go faster, it runs."""
_WALKING_DIP = 0.045
_SEATED_REACH = 0.42
"""How far ahead of the hips the feet are in a seat."""


@kernel
def advance_gaits(
    tracking: NDArray[Any], bodies: NDArray[Any], rest: NDArray[Any], dt: float
) -> None:
    for row in range(len(bodies)):
        _place(tracking[row], bodies[row], rest, dt)
        _step(bodies[row], dt)


@kernel
def _eased(value: float, goal: float, rate: float, dt: float) -> float:
    return value + (goal - value) * (1.0 - math.exp(-rate * dt))


@kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@kernel
def _place(tracked: Any, body: Any, rest: NDArray[Any], dt: float) -> None:
    """Puts the root under the head's joint, which stays still while the person nods."""
    eyes, root, velocity = tracked.eyes, body.root, body.velocity
    scale = max(tracked.height, 0.01) / rest[_EYE, 1]
    i, j, k, w = eyes[3], eyes[4], eyes[5], eyes[6]
    down, back = (rest[_EYE, 1] - rest[_HEAD, 1]) * scale, (rest[_EYE, 2] - rest[_HEAD, 2]) * scale
    x = eyes[0] - down * 2 * (i * j - k * w) + back * 2 * (i * k + j * w)
    y = eyes[1] - down * (1 - 2 * (i * i + k * k)) + back * 2 * (j * k - i * w)
    z = eyes[2] - down * 2 * (j * k + i * w) + back * (1 - 2 * (i * i + j * j))

    yaw = 2 * math.atan2(j, w)
    grounded = eyes[1] - tracked.floor < tracked.height * _TALLEST  # which NaN is not
    moved_x, moved_z = (x - root[0]) / scale, (z - root[2]) / scale
    if body.scale == 0 or not math.hypot(moved_x, moved_z) < _TELEPORT + _FASTEST * dt:
        body.heading, body.airborne = yaw, 0.0 if grounded else 1.0
        velocity[0] = velocity[1] = body.phase = 0.0
    elif dt > 0:
        velocity[0] = _eased(velocity[0], moved_x / dt, 8.0, dt)
        velocity[1] = _eased(velocity[1], moved_z / dt, 8.0, dt)

    twist = (yaw - body.heading + math.pi) % math.tau - math.pi
    twist = min(max(twist, -_FARTHEST_TWIST), _FARTHEST_TWIST)
    walking = _ramp(math.hypot(velocity[0], velocity[1]), 0.2, 1.0)
    body.heading = yaw - _eased(twist, 0.0, 0.7 + 6.0 * walking, dt)
    body.airborne = _eased(body.airborne, 0.0 if grounded else 1.0, 8.0, dt)

    soles = tracked.floor if grounded else eyes[1] - tracked.height
    root[0], root[1], root[2] = x, soles, z
    root[3], root[4] = 0.0, math.sin(body.heading / 2)
    root[5], root[6] = 0.0, math.cos(body.heading / 2)
    body.scale, body.head_height = scale, min((y - soles) / scale, rest[_HEAD, 1])


@kernel
def _step(body: Any, dt: float) -> None:
    """A planted foot moves back exactly as fast as the body goes on, so that it does not slide."""
    sine, cosine = math.sin(body.heading), math.cos(body.heading)
    left = body.velocity[1] * sine - body.velocity[0] * cosine
    ahead = -body.velocity[0] * sine - body.velocity[1] * cosine
    pace = max(math.hypot(left, ahead), 1e-6)
    left, ahead, speed = left / pace, ahead / pace, min(pace, _FASTEST)
    # Sideways steps are short, or the legs would cross.
    shortening = 1.0 - 0.55 * left * left
    cycle = 1.2 * math.sqrt(speed) * shortening
    planted = min(0.6, _LONGEST_STANCE * shortening / cycle)
    amount = _ramp(speed, 0.12, 0.4) * (1.0 - body.airborne) * (1.0 - body.seated)
    if amount > 0:
        body.phase = (body.phase + speed * dt / cycle) % 1.0
    body.running = _ramp(speed, 1.8, 3.5) * amount
    stance = cycle * planted * amount
    for side in range(2):
        phase, lift = (body.phase + side / 2) % 1.0, 0.0
        if phase < planted:
            along = 0.5 - phase / planted
        else:
            angle = math.pi * (phase - planted) / (1.0 - planted)
            along = -0.5 * math.cos(angle)
            # The heel kicks up early in the swing.
            lift = math.sin(angle) * (0.07 * amount + 0.2 * body.running * (0.7 - along))
        dangling = body.airborne * (1.0 + 0.5 * side)
        body.feet[side, 0] = along * stance * left
        body.feet[side, 1] = lift + 0.05 * dangling
        body.feet[side, 2] = along * stance * ahead - 0.08 * dangling + _SEATED_REACH * body.seated
        body.toes_down[side] = 2.5 * lift - 0.9 * along * stance * ahead + 0.5 * dangling
    body.swing = -0.3 * stance * ahead * math.cos(math.tau * body.phase)
    body.head_height -= _WALKING_DIP * (stance / _LONGEST_STANCE) ** 2
