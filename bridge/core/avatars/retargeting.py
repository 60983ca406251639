"""Works out, once for each person and model, how the joints that they send are to pose it.

Each joint of the model turns from its rest as far as the matching joint has turned from its own.
That alone would leave a model that rests with its arms down 45° too low, so the bones of the limbs
are first lined up with the sender's. Bones keep the model's own lengths.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid, maths
from worldbridge.base.vectors import IDENTITY, Quat, Vec3
from worldbridge.core.avatars.columns import BINDING, EYES_ABOVE_HIPS, MOST_MODEL_JOINTS
from worldbridge.core.avatars.skeletons import MANNEQUIN, STANDARD, RestJoints

_LIMB_BONES = {
    side + joint: side + child
    for side in ("Left", "Right")
    for chain in (
        ("UpLeg", "Leg", "Foot"),
        ("Arm", "ForeArm", "Hand", "HandMiddle1"),
        *([f"Hand{finger}{n}" for n in "1234"] for finger in humanoid.FINGERS),
    )
    for joint, child in pairwise(chain)
}
"""The joints that are lined up, each with the joint that it points to."""
_SHARED_NAMES = 0.8
"""A skeleton is a model's own if more of its names than this are. Any two humanoids share many."""
_UNITS = (1.0, 0.01, 0.001)
_CAPSULE_TOLERANCE = 1.2
"""The ratio within which a skeleton's height confirms the rougher one that a pose gives."""
_EYES_FROM_HEAD = (0.0, 0.075, 0.08)
_LARGEST_WITHOUT_HIPS = 2.0


def choose_joints(count: int, stated: RestJoints | None, own: RestJoints | None) -> RestJoints:
    """Returns the skeleton that a person's joints belong to, given any model of their own.

    If that cannot be told it is `STANDARD`, and their body has to be worked out.
    """
    for skeleton in (stated, own, MANNEQUIN):
        if count and skeleton and len(skeleton.names) == count:
            return skeleton if skeleton.standard or own else STANDARD
    return STANDARD


def bind(
    sent: RestJoints, model: RestJoints, bounds: NDArray[Any], hips_height: float, own: bool
) -> Any:
    """Returns a `BINDING` to a model, which may be their `own`, and has these bounds.

    `hips_height` is what the person's poses say at a scale of 1, or 0.
    """
    binding, (bottom, top) = np.zeros(1, BINDING)[0], bounds[:, 1].tolist()
    same = own and _is_same_skeleton(sent, model)
    sources = _matches(sent, model, by_name=same)[:MOST_MODEL_JOINTS]
    corrections = corrections_for(sent, model, sources)
    binding["joints"] = count = len(sources)
    binding["sources"][:count], binding["corrections"][:count] = sources, corrections

    height, sent_height = max(model.hips_height(bottom), 0.0), sent.hips_height()
    binding["hips_frame"], binding["hips_factor"] = sent.hips_frame()[0], 0.0
    binding["scale"], binding["anchor"], binding["anchor_height"] = 1.0, model.hips, height
    if min(height, sent_height) > 1e-6:
        binding["hips_factor"] = sent.unit * height / sent_height
        if not same:
            binding["scale"] = _in_metres(sent_height, hips_height) / height

    head, eyes = _head_and_eyes(model, height)
    head = head if head < count else -1
    binding["head"], binding["crown"] = head, top - eyes[1]
    if head >= 0:
        binding["head_rest"] = model.rotations[head]
        binding["eyes"] = maths.subtract(eyes, model.positions[head])
    if sent is STANDARD:  # a solved body's root is between the feet, and its eyes are what is known
        x, y, z = model.hips
        binding["anchor"], binding["anchor_height"] = (x, y - height, z), 0.0
        eye_height = eyes[1] - (y - height)
        binding["scale"] = humanoid.EYE_HEIGHT / eye_height if eye_height > 1e-6 else 1.0
    if not same and "Hips" not in model.standard:
        hips = 0.0 if sent is STANDARD else _in_metres(max(sent_height, 1e-6), hips_height)
        _stand_on_ground(binding, bounds, hips)
    return binding


def _stand_on_ground(binding: Any, bounds: NDArray[Any], root_height: float) -> None:
    """Places a model that has no hips to size it by. It keeps its size, unless that is too big."""
    (x, _, z), (bottom, top) = bounds.mean(axis=0).tolist(), bounds[:, 1].tolist()
    shrink = max(float(np.ptp(bounds, axis=0).max()) / _LARGEST_WITHOUT_HIPS, 1.0)
    binding["scale"], binding["anchor_height"] = 1 / shrink, root_height * shrink
    binding["anchor"] = x, bottom + root_height * shrink, z
    binding["head"], binding["crown"] = -1, top - bottom - humanoid.EYE_HEIGHT * shrink


def _matches(sent: RestJoints, model: RestJoints, *, by_name: bool) -> list[int]:
    """Returns the sent joint that turns each of the model's, or -1."""
    if by_name and sent.names == model.names:
        return list(range(len(sent.names)))
    joints = {_plain(name): joint for joint, name in enumerate(sent.names) if name and by_name}
    sources = [joints.get(_plain(name), -1) for name in model.names]
    for name, joint in model.standard.items():
        sources[joint] = sent.standard.get(name, sources[joint])
    return sources


def _is_same_skeleton(sent: RestJoints, model: RestJoints) -> bool:
    if sent is STANDARD or sent is MANNEQUIN:
        return False
    names = {*map(_plain, sent.names)}
    return len(names & {*map(_plain, model.names), *model.standard}) > _SHARED_NAMES * len(names)


def _plain(name: str) -> str:
    """Overte drops a prefix such as `mixamorig:`."""
    return name.rpartition(":")[2]


def corrections_for(sent: RestJoints, model: RestJoints, sources: list[int]) -> list[Quat]:
    """Returns what each sent rotation is multiplied by, to give that of the model's joint."""
    names = {joint: name for name, joint in model.standard.items()}
    alignments: list[Quat] = []
    corrections = []
    for joint, source in enumerate(sources):
        parent, name = model.parents[joint], names.get(joint, "")
        # A foot rests flat, however its leg does.
        alignment = alignments[parent] if parent >= 0 and not name.endswith("Foot") else IDENTITY
        child = _LIMB_BONES.get(name)
        if source >= 0 and child in sent.standard and child in model.standard:
            bone = maths.subtract(model.positions[model.standard[child]], model.positions[joint])
            wanted = maths.subtract(sent.positions[sent.standard[child]], sent.positions[source])
            alignment = maths.multiply(_swing(maths.rotate(alignment, bone), wanted), alignment)
        alignments.append(alignment)
        from_rest = maths.inverse(sent.rotations[source]) if source >= 0 else IDENTITY
        aligned = maths.multiply(alignment, model.rotations[joint])
        corrections.append(maths.multiply(from_rest, aligned))
    return corrections


def _swing(start: Vec3, end: Vec3) -> Quat:
    """Returns the least rotation that turns one direction to another."""
    start, end = maths.unit(start), maths.unit(end)
    return maths.normalised((*maths.cross(start, end), 1 + maths.dot(start, end)))


def _in_metres(height: float, stated: float) -> float:
    """A skeleton does not give its unit, so this takes the one that makes the likeliest person."""
    expected = stated or humanoid.HIPS_HEIGHT
    metres = min((height * unit for unit in _UNITS), key=lambda h: abs(math.log(h / expected)))
    doubtful = stated and max(metres / stated, stated / metres) > _CAPSULE_TOLERANCE
    return stated if doubtful else metres


def _head_and_eyes(model: RestJoints, hips_height: float) -> tuple[int, Vec3]:
    """Returns the head's joint, or -1, and the point between the eyes at rest."""
    size, head = hips_height / humanoid.HIPS_HEIGHT, model.standard.get("Head", -1)
    if eyes := [model.standard[n] for n in ("LeftEye", "RightEye") if n in model.standard]:
        return head, maths.mix(model.positions[eyes[0]], model.positions[eyes[-1]], 0.5)
    if head >= 0:
        return head, maths.add(model.positions[head], _EYES_FROM_HEAD, size)
    return head, maths.add(model.hips, (0.0, EYES_ABOVE_HIPS, 0.0), size)
