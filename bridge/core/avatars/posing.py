"""The kernels that put people in the world: their roots, joints, eyes, tags and what they carry.

A pose here is seven numbers: a position and then a rotation.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.humanoid import EYE_HEIGHT, HALF_TURN
from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.core.avatars.columns import (
    EYES,
    EYES_ABOVE_HIPS,
    FIGURE,
    LEVEL,
    ROOT,
    TAG,
    Doubles,
    Floats,
    Records,
    Rows,
)
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.graph.hierarchy import Slots

_FARTHEST_HIPS = 3.0
"""In metres of the model. Hips that are farther from rest were sent in some other unit."""
_TAG_GAP, _TAG_HALF_HEIGHT, _LOWEST_TAG = 0.03, 0.12, 0.2
_LEVEL_DROP, _LEVEL_THICKNESS, _LEVEL_WIDTHS = 0.1, 0.028, (0.1, 0.45)

CARRIED = np.dtype(
    [
        ("slot", "i4"),
        ("row", "i4"),  # or -1 while the person has no figure
        ("point", "i4"),  # an index into the person's poses, which is used if they send it
        ("joint", "i4"),  # the joint of their skeleton that turns it
        ("model_joint", "i4"),  # the joint of the model that places it, or -1 for the root
        ("worn", "?"),
        ("held_at", "f8", 7),
    ],
    align=True,
)


@lean_kernel
def place(now: Records, parents: Doubles, poses: Doubles, scales: Doubles, feet: Doubles) -> None:
    """Takes everybody's root and points into world space, and guesses at any eyes and feet."""
    for row in range(len(now)):
        sent, scale = now[row]["poses"], now[row]["scale"]
        for i in range(7):
            poses[row, ROOT, i] = sent[ROOT, i]
        if now[row]["parent"] != NO_PARENT:
            _compose(parents[row], sent[ROOT], 1.0, poses[row, ROOT])
        for point in range(1, len(sent)):
            _compose(poses[row, ROOT], sent[point], 1.0, poses[row, point])
        root, eyes = poses[row, ROOT], poses[row, EYES]
        if np.isnan(eyes[0]):
            _store(_moved(root, (0.0, EYES_ABOVE_HIPS, 0.0), scale), _rotation(root), eyes)
        scales[row] = scale
        drop = now[row]["height"] or EYE_HEIGHT * scale
        feet[row, 0], feet[row, 1], feet[row, 2] = eyes[0], eyes[1] - drop, eyes[2]


@lean_kernel
def retarget(
    rows: Rows, bindings: Records, sent: tuple[Floats, Floats, Floats], out: tuple[Floats, Floats]
) -> None:
    """Writes each model's rotations, and its hips' offset, for `Scene.set_joints`."""
    (rotations, hips, rest_hips), (turned, offsets) = sent, out
    for n, row in enumerate(rows):
        binding = bindings[row]
        sources, corrections = binding["sources"], binding["corrections"]
        for j in range(binding["joints"]):
            if sources[j] >= 0:
                q = _multiply(rotations[row, sources[j]], corrections[j])
                turned[n, j, 0], turned[n, j, 1], turned[n, j, 2], turned[n, j, 3] = q
        moved, rest = hips[row], rest_hips[row]
        x, y, z = _rotate(
            binding["hips_frame"], (moved[0] - rest[0], moved[1] - rest[1], moved[2] - rest[2])
        )
        factor = binding["hips_factor"]
        if math.sqrt(x * x + y * y + z * z) * factor < _FARTHEST_HIPS:
            offsets[n, 0], offsets[n, 1], offsets[n, 2] = x * factor, y * factor, z * factor


@lean_kernel
def keep_positions(rows: Rows, bindings: Records, positions: Floats, kept: Floats) -> None:
    """Keeps what `Scene.set_joints` returned, for the frames in which these joints hold still."""
    for n, row in enumerate(rows):
        for j in range(bindings[row]["joints"]):
            for i in range(3):
                kept[row, j, i] = positions[n, j, i]


@lean_kernel
def place_figures(
    rows: Rows,
    bindings: Records,
    playheads: Records,
    joints: tuple[Floats, Floats],
    people: tuple[Doubles, Doubles, Doubles],
    viewer: Vec3,
    slots: Slots,
    transforms: Doubles,
    moved: Slots,
) -> int:
    """Writes the transforms of figures and tags, and the eyes and feet that posed joints give.

    It lists and counts the slots that it has moved.
    """
    (rotations, positions), (poses, scales, feet), count = joints, people, 0
    for row in rows:
        binding, root, figure = bindings[row], poses[row, ROOT], transforms[slots[row, FIGURE]]
        scale, anchor, head = scales[row] * binding["scale"], binding["anchor"], binding["head"]
        facing = _multiply(_rotation(root), HALF_TURN)
        _store(_moved(root, (anchor[0], -anchor[1], anchor[2]), scale), facing, figure)
        figure[7] = figure[8] = figure[9] = scale
        below = _moved(root, (0.0, -binding["anchor_height"], 0.0), scale)
        feet[row, 0], feet[row, 1], feet[row, 2] = below
        if head >= 0 and binding["sources"][head] >= 0:
            turned = _multiply(
                rotations[row, binding["sources"][head]], binding["corrections"][head]
            )
            turn = _multiply(turned, _inverse(binding["head_rest"]))
            (x, y, z), at = _rotate(turn, binding["eyes"]), positions[row, head]
            eyes = _moved(figure, (at[0] + x, at[1] + y, at[2] + z), scale)
            _store(eyes, _multiply(_multiply(facing, turn), HALF_TURN), poses[row, EYES])
        tag = transforms[slots[row, TAG]]
        _place_tag(poses[row, EYES], binding["crown"] * scale, viewer, tag)
        moved[count], moved[count + 1], count = slots[row, FIGURE], slots[row, TAG], count + 2
        if playheads[row]["speaking"] > 0:
            _place_level(tag, playheads[row]["level"], transforms[slots[row, LEVEL]])
            moved[count], count = slots[row, LEVEL], count + 1
    return count


@lean_kernel
def _place_tag(eyes: Doubles, crown: float, viewer: Vec3, tag: Doubles) -> None:
    x, y, z = eyes[0] - viewer[0], eyes[1] - viewer[1], eyes[2] - viewer[2]
    size = min(max(math.sqrt(x * x + y * y + z * z) / 3, 1.0), 6.0)
    rise = max(crown + _TAG_GAP, _LOWEST_TAG) + _TAG_HALF_HEIGHT * size
    yaw, pitch = math.atan2(-x, -z) / 2, math.atan2(y, math.sqrt(x * x + z * z)) / 2
    facing = _multiply(
        (0.0, math.sin(yaw), 0.0, math.cos(yaw)), (math.sin(pitch), 0.0, 0.0, math.cos(pitch))
    )
    _store((eyes[0], eyes[1] + rise, eyes[2]), facing, tag)
    tag[7] = tag[8] = tag[9] = size


@lean_kernel
def _place_level(tag: Doubles, level: float, bar: Doubles) -> None:
    """Places the bar under a tag that shows the voice."""
    (least, most), size = _LEVEL_WIDTHS, tag[7]
    _store(_moved(tag, (0.0, -_LEVEL_DROP, 0.0), size), _rotation(tag), bar)
    bar[7] = (least + (most - least) * level) * size
    bar[8] = bar[9] = _LEVEL_THICKNESS * size


@lean_kernel
def carry(
    carried: Records,
    bindings: Records,
    joints: tuple[Floats, Floats],
    people: tuple[Doubles, Doubles, Slots],
    local: Doubles,
    transforms: Doubles,
    moved: Slots,
) -> int:
    """Writes the world transform of what each figure carries, and lists and counts those slots."""
    (rotations, positions), (poses, scales, slots), count = joints, people, 0
    for n in range(len(carried)):
        item = carried[n]
        row = item["row"]
        if row < 0 or not bindings[row]["joints"]:
            continue
        own, out = local[item["slot"]], transforms[item["slot"]]
        sent = item["point"] >= 0 and not np.isnan(poses[row, item["point"], 0])
        if sent or item["model_joint"] < 0:
            point = poses[row, item["point"] if sent else ROOT]
            _store((point[0], point[1], point[2]), _rotation(point), out)
        else:
            figure = transforms[slots[row, FIGURE]]
            at = _moved(figure, positions[row, item["model_joint"]], figure[7])
            _store(at, _multiply(_rotation(figure), rotations[row, item["joint"]]), out)
        scale = scales[row] if item["worn"] else 1.0
        if item["worn"]:
            _compose(out, own, scale, out)
        else:
            _compose(out, item["held_at"], scale, out)
        for i in range(7, 10):
            out[i] = own[i] * scale
        moved[count], count = item["slot"], count + 1
    return count


@lean_kernel
def _compose(parent: Doubles, child: Doubles, scale: float, out: Doubles) -> None:
    _store(_moved(parent, child, scale), _multiply(_rotation(parent), _rotation(child)), out)


@lean_kernel
def _moved(pose: Doubles, v: Any, scale: float) -> Any:
    """Returns the point that lies at `v` times the scale in the pose's frame."""
    x, y, z = _rotate(_rotation(pose), v)
    return pose[0] + x * scale, pose[1] + y * scale, pose[2] + z * scale


@lean_kernel
def _rotation(pose: Doubles) -> Any:
    return pose[3], pose[4], pose[5], pose[6]


@lean_kernel
def _store(position: Any, rotation: Any, pose: NDArray[Any]) -> None:
    pose[0], pose[1], pose[2] = position
    pose[3], pose[4], pose[5], pose[6] = rotation


@lean_kernel
def _inverse(q: Any) -> Any:
    return -q[0], -q[1], -q[2], q[3]


@lean_kernel
def _multiply(a: Any, b: Any) -> Any:
    return (
        a[1] * b[2] - a[2] * b[1] + a[0] * b[3] + b[0] * a[3],
        a[2] * b[0] - a[0] * b[2] + a[1] * b[3] + b[1] * a[3],
        a[0] * b[1] - a[1] * b[0] + a[2] * b[3] + b[2] * a[3],
        a[3] * b[3] - (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]),
    )


@lean_kernel
def _rotate(q: Any, v: Any) -> Any:
    x = (q[1] * v[2] - q[2] * v[1]) * 2.0
    y = (q[2] * v[0] - q[0] * v[2]) * 2.0
    z = (q[0] * v[1] - q[1] * v[0]) * 2.0
    return (
        v[0] + x * q[3] + (q[1] * z - q[2] * y),
        v[1] + y * q[3] + (q[2] * x - q[0] * z),
        v[2] + z * q[3] + (q[0] * y - q[1] * x),
    )
