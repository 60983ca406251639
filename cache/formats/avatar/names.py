"""Recognises a humanoid's joints, and the blend shape that opens its mouth, by their names."""

import re
from collections.abc import Iterable, Mapping, Sequence

from worldbridge.base.humanoid import INDEX

_NOISE = re.compile(r"^.*[:|]|^(mixamorig\d*|J_Bip(_C)?|J_Adj|Bip0*1?|CC_Base|DEF(?=-))")
_SIDES = {"l": "Left", "left": "Left", "r": "Right", "right": "Right"}
_FINGERS = {
    "Thumb": "thumb",
    "Index": "index",
    "Middle": "middle mid",
    "Ring": "ring",
    "Pinky": "pinky little",
}
_ALIASES = {
    "Hips": "hips hip pelvis",
    "Spine Spine1 Spine2": "spine",
    "Spine1 Spine2": "chest",
    "Spine2": "upperchest",
    "Neck": "neck",
    "Head": "head",
    "Eye": "eye faceeye",
    "Shoulder": "shoulder clavicle",
    "Arm": "arm upperarm",
    "ForeArm": "forearm lowerarm elbow",
    "Hand": "hand wrist",
    "UpLeg": "upleg upperleg thigh",
    "UpLeg Leg": "leg",
    "Leg": "lowerleg knee shin calf",
    "Foot": "foot ankle",
    "ToeBase": "toebase toe toes ball",
    **{" ".join(f"Hand{name}{n}" for n in "1234"): words for name, words in _FINGERS.items()},
}
_MEANINGS = {word: names.split() for names, words in _ALIASES.items() for word in words.split()}
"""The standard names that a word may stand for. Each joint in turn takes the first that is free."""
_MOUTHS = ("jawopen", "mouthopen", "visemeaa", "vrcvaa", "fclmtha", "aa", "a")


def standard_names(names: Sequence[str], given: Sequence[str], order: Iterable[int]) -> list[str]:
    """Completes the standard names that a file has `given`. Joints choose in this order."""
    found, joints = list(given), list(order)
    plain = [_NOISE.sub("", name).strip(" _-") for name in names]
    for meanings in (lambda name: [name], _meanings):
        for joint in joints:
            free = (name for name in meanings(plain[joint]) if name in INDEX and name not in found)
            found[joint] = found[joint] or next(free, "")
    return found


def _meanings(name: str) -> list[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    side = next((_SIDES[word] for word in words if word in _SIDES), "")
    rest = "".join(word for word in words if word not in _SIDES)
    if finger := re.fullmatch(
        r"(?:hand|f)?(.+?)(?:finger)?(?:proximal|intermediate|distal)?", rest
    ):
        rest = rest if rest in _MEANINGS else finger[1]
    return [side + standard for standard in _MEANINGS.get(rest, ())]


def mouth_shapes(names: Sequence[str], stated: Mapping[str, float]) -> dict[int, float]:
    """Returns the weights, by number, of the blend shapes that open the mouth."""
    if stated:
        return {number: stated[name] for number, name in enumerate(names) if name in stated}
    # Maya puts the deformer's name before a full stop, and VRChat its own.
    plain = [re.sub(r"^(?!vrc\.).*\.|[\W_]", "", name.lower()) for name in names]
    return next(({plain.index(name): 1.0} for name in _MOUTHS if name in plain), {})
