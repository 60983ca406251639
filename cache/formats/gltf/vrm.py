"""What VRM 0.x and 1.0 add to glTF: the humanoid's bones, its expressions and toon materials."""

from typing import Any

from worldbridge.cache.formats.gltf.document import Document, Json, extension

_TRUNK = {
    "hips": "Hips",
    "spine": "Spine",
    "chest": "Spine1",
    "upperChest": "Spine2",
    "neck": "Neck",
    "head": "Head",
}
_LIMBS = {
    "Eye": "Eye",
    "Shoulder": "Shoulder",
    "UpperArm": "Arm",
    "LowerArm": "ForeArm",
    "Hand": "Hand",
    "UpperLeg": "UpLeg",
    "LowerLeg": "Leg",
    "Foot": "Foot",
    "Toes": "ToeBase",
}
_FINGERS = {
    "Thumb": "Thumb",
    "Index": "Index",
    "Middle": "Middle",
    "Ring": "Ring",
    "Little": "Pinky",
}
_PHALANGES = ("Proximal", "Intermediate", "Distal")


def humanoid_joints(document: Document) -> dict[int, str]:
    """Returns the standard name of each node that the file lists as a human bone."""
    old, new = _versions(document)
    limbs = dict(_LIMBS)
    for finger, ours in _FINGERS.items():
        bones = ("Metacarpal", "Proximal", "Distal") if new and finger == "Thumb" else _PHALANGES
        limbs |= {finger + bone: f"Hand{ours}{number}" for number, bone in enumerate(bones, 1)}
    names = _TRUNK | {
        side.lower() + bone: side + ours
        for side in ("Left", "Right")
        for bone, ours in limbs.items()
    }
    listed = _at(new, "humanoid", "humanBones") or {
        bone.get("bone"): bone for bone in _at(old, "humanoid", "humanBones") or ()
    }
    return {bone.get("node"): names[name] for name, bone in listed.items() if name in names}


def open_mouth(document: Document) -> dict[int, dict[int, float]]:
    """Returns the weights of the morph targets that say "aa", by mesh and then by target."""
    old, new = _versions(document)
    weights: dict[int, dict[int, float]] = {}
    for bind in _at(new, "expressions", "preset", "aa", "morphTargetBinds") or ():
        mesh = document.get("nodes", bind["node"]).get("mesh", -1)
        weights.setdefault(mesh, {})[bind["index"]] = float(bind["weight"])
    for group in _at(old, "blendShapeMaster", "blendShapeGroups") or ():
        for bind in group.get("binds", ()) if group.get("presetName") == "a" else ():
            weights.setdefault(bind["mesh"], {})[bind["index"]] = bind["weight"] / 100
    return weights


def is_toon(document: Document, material: int | None) -> bool:
    """Whether a material is MToon. Its plain glTF stand-in is unlit, and would glow at night."""
    if material is None or not 0 <= material < len(document.all("materials")):
        return False
    listed = _at(document.root, "extensions", "VRM", "materialProperties")
    old = listed[material] if isinstance(listed, list) and material < len(listed) else None
    new = _at(document.all("materials")[material], "extensions", "VRMC_materials_mtoon")
    return new is not None or _at(old, "shader") == "VRM/MToon"


def _versions(document: Document) -> tuple[Json | None, Json | None]:
    return extension(document.root, "VRM"), extension(document.root, "VRMC_vrm")


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
