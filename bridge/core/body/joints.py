"""Turns every joint of a body: the spine from the head, and the limbs by inverse kinematics.

All of it is in the model's frame. A side is 0 for the left, which lies at +X, and 1 for the right.
"""

import math
from typing import Any

from numpy.typing import NDArray

from worldbridge.base.humanoid import FINGERS, HALF_TURN, INDEX, JOINT_COUNT
from worldbridge.base.kernels import kernel
from worldbridge.base.vectors import Quat, Vec3

_X, _Y, _Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_SPINE = tuple(INDEX[name] for name in ("Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"))
_HIPS, _CHEST, _HEAD = _SPINE[0], _SPINE[3], _SPINE[5]
_THIGHS = INDEX["LeftUpLeg"], INDEX["RightUpLeg"]
_SHOULDERS = INDEX["LeftShoulder"], INDEX["RightShoulder"]
_KNUCKLES = tuple(INDEX[f"LeftHand{finger}1"] - INDEX["LeftHand"] for finger in FINGERS)
_RELAXED_BEND = 0.3
_LOWEST_HIPS = 0.2

Array = NDArray[Any]


@kernel
def pose_joints(tracking: Array, bodies: Array, rest: Array, turns: Array) -> None:
    for row in range(len(bodies)):
        tracked, body = tracking[row], bodies[row]
        to_model = _inverse(_multiply(_quat(body.root[3:]), HALF_TURN))
        head = _multiply(_multiply(to_model, _quat(tracked.eyes[3:])), HALF_TURN)
        hips, chest = _spine(body, head, rest)
        for side in range(2):
            _leg(body, side, hips, rest, turns)
            hand = _arm(tracked, body, side, to_model, chest, rest, turns)
            _fingers(tracked, body, side, hand, turns)


@kernel
def _spine(body: Any, head: Quat, rest: Array) -> tuple[Vec3, Vec3]:
    """Hangs the spine from the head, and returns where the hips and the chest then are."""
    crouch = (rest[_HEAD, 1] - body.head_height) * (1.0 - body.seated)
    looking_down = max(-_rotate(head, _Z)[1], 0.0)
    lean = min(1.1 * crouch, 0.9) + 0.2 * looking_down + 0.1 * body.running
    twist = 2 * math.atan2(head[1] * math.copysign(1.0, head[3]), abs(head[3]))
    top = chest = (0.0, 0.0, 0.0)
    for step in range(5):
        joint, part = _SPINE[step], min(step, 3) / 3
        yaw = part * (0.35 * twist - 0.6 * body.swing)
        turn = _multiply(_about(_Y, yaw), _about(_X, lean * (0.6 + 0.4 * part)))
        if joint == _CHEST:
            chest = top
        elif step == 4:
            turn = _blend(turn, head, 0.5)
        _store(body, joint, turn)
        top = _add(top, _rotate(turn, _bone(rest, joint, _SPINE[step + 1])), 1.0)
    for joint in range(_HEAD, JOINT_COUNT):
        _store(body, joint, head)
    height = min(max(body.head_height - top[1], _LOWEST_HIPS), rest[_HIPS, 1])
    hips = (-top[0], height, -top[2])
    for axis in range(3):
        body.hips[axis] = hips[axis] - rest[_HIPS, axis]
    return hips, _add(hips, chest, 1.0)


@kernel
def _leg(body: Any, side: int, hips: Vec3, rest: Array, turns: Array) -> None:
    thigh, outward = _THIGHS[side], 1.0 - 2 * side
    start = _add(hips, _rotate(_quat(body.rotations[_HIPS]), _bone(rest, _HIPS, thigh)), 1.0)
    ankle = _add(_vec(rest[thigh + 2]), _vec(body.feet[side]), 1.0)
    knee = (0.15 * outward, 0.3, 1.0)
    _limb(body, thigh, _add(ankle, start, -1.0), knee, (-1.0, 0.0, 0.0), rest, turns)
    foot = _multiply(_about(_Y, 0.1 * outward), _about(_X, body.toes_down[side]))
    for joint in range(thigh + 2, thigh + 5):
        _store(body, joint, _multiply(foot, _quat(turns[joint])))


@kernel
def _arm(
    tracked: Any, body: Any, side: int, to_model: Quat, chest: Vec3, rest: Array, turns: Array
) -> Quat:
    """Reaches for a tracked hand, or lets the arm swing. Returns the hand's rotation."""
    shoulder, outward, facing = _SHOULDERS[side], 1.0 - 2 * side, _quat(body.rotations[_CHEST])
    start = _add(chest, _rotate(facing, _bone(rest, _CHEST, shoulder)), 1.0)
    collar = _rotate(facing, _bone(rest, shoulder, shoulder + 1))
    hand = _multiply(to_model, _quat(tracked.wrists[side, 3:]))
    if tracked.has_hand[side]:
        wrist = _rotate(to_model, _add(_vec(tracked.wrists[side]), _vec(body.root), -1.0))
        wrist = _add((0.0, 0.0, 0.0), wrist, 1 / body.scale)
        # The elbow hangs down, out and back, and gives way to the wrist, but not into the ribs.
        elbow = _add(_rotate(facing, (0.5 * outward, -1.0, -0.5)), _rotate(hand, _Y), -0.45)
        elbow, out = _add(elbow, _rotate(hand, _X), 0.3 * outward), _rotate(facing, _X)
        elbow = _add(elbow, out, outward * max(0.7 - outward * _dot(elbow, out), 0.0))
    else:
        ahead = 0.05 + 0.1 * body.running + outward * body.swing
        drop = math.sqrt(max((0.53 - 0.16 * body.running) ** 2 - ahead**2, 0.0))
        wrist = _add(_add(start, collar, 1.0), (0.06 * outward, -drop, ahead), 1.0)
        elbow = (0.25 * outward, -0.2, -1.0)
    # The shoulder follows a hand that is far away or high up.
    way = _add(wrist, _add(start, collar, 1.0), -1.0)
    pull = min(max(2.0 * (math.sqrt(_dot(way, way)) - 0.45), 0.0), 0.15) + 0.5 * max(way[1], 0.0)
    shrug = _arc(_unit(collar), _unit(_add(_unit(collar), _unit(way), min(pull, 0.45))))
    _store(body, shoulder, _multiply(_multiply(shrug, facing), _quat(turns[shoulder])))
    way = _add(wrist, _add(start, _rotate(shrug, collar), 1.0), -1.0)
    forearm = _limb(body, shoulder + 1, way, elbow, (0.0, 0.0, outward), rest, turns)
    if tracked.has_hand[side]:  # the forearm shares the wrist's twist, so that neither is wrung
        straight = _multiply(_arc(_rotate(hand, _Y), _rotate(forearm, _Y)), hand)
        _store(body, shoulder + 2, _blend(forearm, straight, 0.6))
    else:
        hand = forearm
    _store(body, shoulder + 3, hand)
    return hand


@kernel
def _fingers(tracked: Any, body: Any, side: int, hand: Quat, turns: Array) -> None:
    wrist, angles, known = _SHOULDERS[side] + 3, tracked.fingers[side], tracked.has_hand[side]
    from_rest = _multiply(hand, _inverse(_quat(turns[wrist])))
    for finger in range(len(_KNUCKLES)):
        knuckle = wrist + _KNUCKLES[finger]
        spread = float(angles[4 * finger]) if known else 0.0
        turn = _multiply(_multiply(from_rest, _quat(turns[knuckle])), _about(_Z, spread))
        for bone in range(3):
            bend = float(angles[4 * finger + 1 + bone]) if known else _RELAXED_BEND
            turn = _multiply(turn, _about(_X, bend))
            _store(body, knuckle + bone, turn)
        _store(body, knuckle + 3, turn)


@kernel
def _limb(
    body: Any, upper: int, way: Vec3, pole: Vec3, hinge: Vec3, rest: Array, turns: Array
) -> Quat:
    """Bends two bones so that they span `way`, with the joint between them towards `pole`.

    `hinge` is that joint's axis in the bones' own frame. Returns the lower bone's rotation.
    """
    first, second = _bone(rest, upper, upper + 1), _bone(rest, upper + 1, upper + 2)
    a, b = math.sqrt(_dot(first, first)), math.sqrt(_dot(second, second))
    span = min(max(math.sqrt(_dot(way, way)), 0.15 * (a + b)), a + b)
    opening = math.acos(min((a * a + span * span - b * b) / (2 * a * span), 1.0))
    bend = math.acos(min((span * span - a * a - b * b) / (2 * a * b), 1.0))
    along = _unit(way)
    axis = _unit(_cross(pole, along))
    turn = _multiply(_arc(_unit(first), along), _quat(turns[upper]))
    now = _rotate(turn, hinge)
    roll = math.atan2(_dot(_cross(now, axis), along), _dot(now, axis))
    turn = _multiply(_multiply(_about(along, roll), turn), _about(hinge, -opening))
    _store(body, upper, turn)
    turn = _multiply(turn, _about(hinge, bend))
    _store(body, upper + 1, turn)
    return turn


@kernel
def _store(body: Any, joint: int, q: Quat) -> None:
    for part in range(4):
        body.rotations[joint, part] = q[part]


@kernel
def _vec(values: Array) -> Vec3:
    return values[0], values[1], values[2]


@kernel
def _quat(values: Array) -> Quat:
    return 0.0 + values[0], 0.0 + values[1], 0.0 + values[2], 0.0 + values[3]  # as float64


@kernel
def _bone(rest: Array, start: int, end: int) -> Vec3:
    return _add(_vec(rest[end]), _vec(rest[start]), -1.0)


@kernel
def _add(a: Vec3, b: Vec3, times: float) -> Vec3:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@kernel
def _dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _unit(v: Vec3) -> Vec3:
    length = math.sqrt(_dot(v, v))
    return (v[0] / length, v[1] / length, v[2] / length) if length > 1e-9 else _Z


@kernel
def _about(axis: Vec3, angle: float) -> Quat:
    sine = math.sin(angle / 2)
    return axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(angle / 2)


@kernel
def _arc(a: Vec3, b: Vec3) -> Quat:
    """The shortest rotation from one unit vector to another."""
    return _about(_unit(_cross(a, b)), math.acos(min(max(_dot(a, b), -1.0), 1.0)))


@kernel
def _blend(a: Quat, b: Quat, part: float) -> Quat:
    x, y, z, w = _multiply(_inverse(a), b)
    angle = 2 * math.atan2(math.sqrt(x * x + y * y + z * z), abs(w))
    return _multiply(a, _about(_unit((x, y, z)), math.copysign(angle * part, w)))


@kernel
def _inverse(q: Quat) -> Quat:
    return -q[0], -q[1], -q[2], q[3]


@kernel
def _multiply(a: Quat, b: Quat) -> Quat:
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = _add(_add(_cross(u, v), u, b[3]), v, a[3])
    return x, y, z, a[3] * b[3] - _dot(u, v)


@kernel
def _rotate(q: Quat, v: Vec3) -> Vec3:
    axis = (q[0], q[1], q[2])
    return _add(v, _cross(axis, _add(_cross(axis, v), v, q[3])), 2.0)
