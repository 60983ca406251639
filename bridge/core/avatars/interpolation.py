"""Turns poses that arrive unevenly into smooth motion.

Each person's last few poses are kept, with the times at which the source got them. A playhead runs
through those about two updates behind the newest, so that a late or lost packet leaves no gap, and
speeds up or slows down to stay there. What it reads is then smoothed a little, because the times
carry the network's jitter. It never guesses ahead: if updates stop, the person stands still.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.core.avatars.columns import (
    EYES,
    FARTHEST,
    ROOT,
    SAMPLES,
    Doubles,
    Floats,
    Records,
    Rows,
)
from worldbridge.scene_sync.components.entity import NO_PARENT

_USUAL_INTERVAL = 0.05
_LEAST_DELAY, _MOST_DELAY = 0.05, 0.25
_PAUSE = 0.5
"""After a longer wait, a pose starts a new movement and does not end a slow one."""
_CATCH_UP_RATE = 2.0
_SMOOTHING_SECONDS = 0.03
_JUMP_DISTANCE = 5.0
"""Someone who moves this far in one update has teleported."""
_SMALLEST, _LARGEST = 0.001, 1001.0
_QUIETEST_SPEECH, _LOUD_SPEECH = 0.004, 0.1
_SPEECH_GAP = 0.35
_LEVEL_SECONDS = 0.06
_STALE_LOUDNESS = 1.0


@lean_kernel
def record(
    rows: Rows,
    incoming: Records,
    rotations: Floats,
    playheads: Records,
    samples: Records,
    sampled_rotations: Floats,
) -> None:
    """Stores a pose for each row that is not -1. An absurd one leaves its sender nowhere."""
    first = 0
    for n in range(len(rows)):
        row, new = rows[n], incoming[n]
        start, first = first, first + new["joints"]
        if row < 0:
            continue
        head = playheads[row]
        last = samples[row, head["newest"]]
        head["silence"], gap = 0.0, new["time"] - last["time"]
        if head["count"] and gap == 0:
            last["loudness"] = new["loudness"]
            continue
        index = (head["newest"] + 1) % SAMPLES
        samples[row, index] = new
        if not _tidy(samples[row, index]):
            head["count"] = 0
            continue
        for j in range(new["joints"]):
            for i in range(4):
                sampled_rotations[row, index, j, i] = rotations[start + j, i]
        if not (head["count"] and gap > 0 and _continues(last, samples[row, index])):
            head["count"], head["jumped"], head["time"] = 0, True, new["time"]
            head["interval"] = head["interval"] or _USUAL_INTERVAL
        elif gap > _PAUSE:
            last["time"] = new["time"] - head["interval"]
            head["count"], head["time"] = 1, new["time"] - _delay(head)
        else:
            head["interval"] += (gap - head["interval"]) / 8
        head["newest"], head["count"] = index, min(head["count"] + 1, SAMPLES)


@lean_kernel
def advance(
    playheads: Records, samples: Records, now: Records, placed: NDArray[np.bool_], dt: float
) -> bool:
    """Moves each playhead on, and writes the pose there, without its joints, to `now`.

    It returns whether anybody has a parent.
    """
    riding = False
    for row in range(len(playheads)):
        head, out = playheads[row], now[row]
        placed[row] = head["count"] > 0
        if not head["count"]:
            continue
        _move_playhead(head, samples[row], dt)
        a, b = samples[row, head["before"]], samples[row, head["after"]]
        if head["jumped"]:
            now[row] = b
        t = head["fraction"]
        follow = 1.0 if head["jumped"] else -math.expm1(-dt / _SMOOTHING_SECONDS)
        head["follow"], head["jumped"] = 1 - (1 - head["follow"]) * (1 - follow), False
        riding |= out["parent"] != NO_PARENT
        for point in range(len(out["poses"])):
            _blend_pose(a["poses"][point], b["poses"][point], t, follow, out["poses"][point])
        out["scale"] += (b["scale"] - out["scale"]) * follow
        out["floor"] = a["floor"] + (b["floor"] - a["floor"]) * t
        out["hips_height"], out["height"] = b["hips_height"] / b["scale"], b["height"]
        for side in range(2 if b["height"] else 0):
            out["beams"][side] = b["beams"][side]
            start, end, fingers = a["fingers"][side], b["fingers"][side], out["fingers"][side]
            for i in range(len(fingers)):
                fingers[i] += (start[i] + (end[i] - start[i]) * t - fingers[i]) * follow
        _follow_voice(head, samples[row, head["newest"]]["loudness"], dt)
    return riding


@lean_kernel
def advance_joints(
    rows: Rows,
    solved: NDArray[np.bool_],
    playheads: Records,
    sent: tuple[Records, Floats],
    resting: tuple[Floats, Floats],
    out: tuple[Floats, Floats],
) -> None:
    """Writes the rotations and the hips at the playheads. What is no number is at rest."""
    (samples, sampled), (rest_rotations, rest_hips), (rotations, hips) = sent, resting, out
    for row in rows:
        if solved[row]:
            continue
        head = playheads[row]
        before, after, t, follow = head["before"], head["after"], head["fraction"], head["follow"]
        head["follow"] = 0.0
        for j in range(samples[row, after]["joints"]):
            a, b = _quat(sampled[row, before, j]), _quat(sampled[row, after, j])
            a = a if _is_rotation(a) else _quat(rest_rotations[row, j])
            b = b if _is_rotation(b) else _quat(rest_rotations[row, j])
            _store(_nlerp(_quat(rotations[row, j]), _nlerp(a, b, t), follow), rotations[row, j])
        start, end = samples[row, before]["hips"], samples[row, after]["hips"]
        has_start, has_end = _is_near(start), _is_near(end)
        for i in range(3):
            low = start[i] if has_start else rest_hips[row, i]
            high = end[i] if has_end else rest_hips[row, i]
            hips[row, i] += (low + (high - low) * t - hips[row, i]) * follow


@lean_kernel
def _tidy(sample: Any) -> bool:
    """Leaves out the parts of a sample that are no use, and returns whether the rest is."""
    poses = sample["poses"]
    has_eyes = not np.isnan(poses[EYES, 3])
    for point in range(len(poses)):
        pose = poses[point]
        rotation = _quat(pose[3:])
        if _is_near(pose) and _is_rotation(rotation):
            _store(_nlerp(rotation, rotation, 0.0), pose[3:])
        else:
            pose[:] = np.nan
    for side in range(2):
        sample["beams"][side] = _within(sample["beams"][side], 0.0, 1000.0)
        for i in range(sample["fingers"].shape[1]):
            sample["fingers"][side, i] = _within(sample["fingers"][side, i], -math.pi, math.pi)
    sample["height"] = _within(sample["height"], 0.1, _LARGEST)
    sample["hips_height"] = _within(sample["hips_height"], 0.0, 100 * sample["scale"])
    if not abs(sample["floor"]) < FARTHEST:
        sample["floor"] = np.nan
    lost = np.isnan(poses[ROOT, 0]) or (has_eyes and np.isnan(poses[EYES, 0]))
    return not lost and bool(_SMALLEST <= sample["scale"] <= _LARGEST)


@lean_kernel
def _continues(last: Any, new: Any) -> bool:
    if last["parent"] != new["parent"] or last["joints"] != new["joints"]:
        return False
    for point in (ROOT, EYES):
        a, b = last["poses"][point], new["poses"][point]
        if (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2 > _JUMP_DISTANCE**2:
            return False
    return True


@lean_kernel
def _move_playhead(head: Any, samples: Records, dt: float) -> None:
    newest = samples[head["newest"]]["time"]
    # On average the newest sample is half an interval old.
    behind = newest - head["time"] - dt - (_delay(head) - head["interval"] / 2)
    flowing = head["silence"] < 2 * head["interval"]
    speed = 1.0 + (min(max(behind * _CATCH_UP_RATE, -0.3), 1.0) if flowing else 0.0)
    time = min(max(head["time"] + dt * speed, newest - _PAUSE), newest)
    before = after = head["newest"]
    for _ in range(head["count"] - 1):
        if samples[before]["time"] <= time:
            break
        before, after = (before - 1) % SAMPLES, before
    start, end = samples[before]["time"], samples[after]["time"]
    head["time"] = max(time, start) if head["count"] == SAMPLES else time
    head["before"], head["after"] = before, after
    head["fraction"] = max(time - start, 0.0) / (end - start) if end > start else 0.0
    head["silence"] += dt


@lean_kernel
def _delay(head: Any) -> Any:
    return min(max(2.5 * head["interval"], _LEAST_DELAY), _MOST_DELAY)


@lean_kernel
def _follow_voice(head: Any, loudness: float, dt: float) -> None:
    level = 0.0
    if loudness > _QUIETEST_SPEECH and head["silence"] < _STALE_LOUDNESS:
        level = math.log(loudness / _QUIETEST_SPEECH) / math.log(_LOUD_SPEECH / _QUIETEST_SPEECH)
    head["speaking"] = _SPEECH_GAP if level else max(head["speaking"] - dt, 0.0)
    head["level"] += (min(level, 1.0) - head["level"]) * -math.expm1(-dt / _LEVEL_SECONDS)


@lean_kernel
def _blend_pose(a: Doubles, b: Doubles, t: float, follow: float, out: Doubles) -> None:
    if np.isnan(a[0] + b[0] + out[0]):  # the point has just come or gone
        for i in range(7):
            out[i] = b[i]
        return
    for i in range(3):
        out[i] += (a[i] + (b[i] - a[i]) * t - out[i]) * follow
    _store(_nlerp(_quat(out[3:]), _nlerp(_quat(a[3:]), _quat(b[3:]), t), follow), out[3:])


@lean_kernel
def _nlerp(a: Any, b: Any, t: float) -> Any:
    """Blends two rotations the short way round. If `a` is zeros, the result is `b`."""
    s = 1.0 - t if a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] >= 0 else t - 1.0
    x, y, z, w = a[0] * s + b[0] * t, a[1] * s + b[1] * t, a[2] * s + b[2] * t, a[3] * s + b[3] * t
    scale = 1.0 / math.sqrt(x * x + y * y + z * z + w * w + 1e-30)
    return x * scale, y * scale, z * scale, w * scale


@lean_kernel
def _quat(values: NDArray[Any]) -> Any:
    return (
        np.float64(values[0]),
        np.float64(values[1]),
        np.float64(values[2]),
        np.float64(values[3]),
    )


@lean_kernel
def _store(q: Any, values: NDArray[Any]) -> None:
    values[0], values[1], values[2], values[3] = q


@lean_kernel
def _is_rotation(q: Any) -> Any:
    return 1e-12 < q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] < FARTHEST


@lean_kernel
def _is_near(v: NDArray[Any]) -> Any:
    return abs(v[0]) + abs(v[1]) + abs(v[2]) < FARTHEST


@lean_kernel
def _within(value: float, low: float, high: float) -> float:
    return value if low <= value <= high else 0.0
