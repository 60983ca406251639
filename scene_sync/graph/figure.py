"""Our own figure, for people whose models are not to be had: a rounded person in a woolly hat.

Its skeleton is the standard one of `base/humanoid.py`, joint for joint. Its clothes take the
entity's colour. Limbs are capsules that meet at the joints, so no bend or twist can pinch them.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from worldbridge.base import humanoid
from worldbridge.base.input import Side
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import Model, model_of
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.scene_sync.graph.tubes import Floats, Ring, Tube, rounded, skinned_mesh, tube

_CLOTHES = Material(name="clothes", roughness=0.9, reflectance=0.3)
_BODY = Material(name="body", roughness=0.6, reflectance=0.35, tinted=False)
_JUMPER, _RIBBING, _TROUSERS = (255, 255, 255), (205, 205, 205), (105, 108, 125)
_SKIN, _CHEEK, _SHOE, _SOLE = (238, 208, 174), (240, 160, 140), (245, 245, 240), (150, 140, 130)
_DARK, _MOUTH, _GLINT = (42, 34, 40), (120, 48, 54), (255, 255, 255)
_X, _Y, _Z = np.eye(3)
_HEAD_CENTRE, _HEAD_RADII = np.array((0, 1.648, -0.005)), (0.112, 0.122, 0.11)


@cache
def figure() -> Model:
    """Returns the whole figure. Its mouth opens."""
    clothes = [*_trunk(), *_hat(), *_both(*_upper_arm(), *_sleeve(), *_leg())]
    return _model(clothes, [*_head(), *_both(*_face(), *_hand(), *_shoe())])


@cache
def hand(side: Side) -> Model:
    """Returns one hand and its forearm, which is what the figure's wearer sees of it."""
    if side == "left":
        return _model(_sleeve(), _hand())
    return _model([one.mirrored() for one in _sleeve()], [one.mirrored() for one in _hand()])


def _model(clothes: list[Tube], body: list[Tube]) -> Model:
    model = model_of((skinned_mesh(clothes), _CLOTHES), (skinned_mesh(body), _BODY))
    skins = [mesh.skin for mesh in model.meshes if mesh.skin is not None]
    rows = np.unique(np.concatenate([one.joints for one in (*clothes, *body)]))
    radii = np.zeros(len(rows), np.float32)
    for skin in skins:
        arms = skin["position"][:, None] - humanoid.REST_POSITIONS[skin["joints"]]
        skin["joints"] = np.searchsorted(rows, skin["joints"])
        lengths = np.linalg.norm(arms, axis=2).astype(np.float32) * (skin["weights"] > 0)
        np.maximum.at(radii, skin["joints"].ravel(), lengths.ravel())
    model.parts["joint"] = 0
    skeleton = Skeleton(
        humanoid.NAMES,
        humanoid.NAMES,
        humanoid.PARENTS,
        humanoid.REST_POSITIONS.astype(np.float32),
        humanoid.REST_ROTATIONS.astype(np.float32),
        rows.astype(np.int32),
        np.tile(np.eye(3, 4, dtype=np.float32), (len(rows), 1, 1)),
        radii,
        np.ones(humanoid.JOINT_COUNT, np.float32),
    )
    return replace(model, skeleton=skeleton)


def _at(joint: str) -> Floats:
    position: Floats = humanoid.REST_POSITIONS[humanoid.INDEX[joint]]
    return position


def _both(*left: Tube) -> list[Tube]:
    return [*left, *(one.mirrored() for one in left)]


def _round(*rings: tuple[float, float]) -> list[Ring]:
    return [(distance, radius, radius) for distance, radius in rings]


def _limb(joint: str, child: str, colour: tuple[int, int, int], *rings: Ring) -> Tube:
    return tube(_at(joint), _at(child) - _at(joint), rounded(*rings), colour, joint, sides=16)


def _band(middle: float, half: float, wide: float, deep: float) -> list[Ring]:
    """Returns the rings of a cuff, a hem or a brim."""
    edges = (middle - half, wide, deep), (middle + half, wide, deep)
    return rounded(*edges, ends=(half * 0.8, half * 0.8), steps=2)


def _trunk() -> list[Tube]:
    spine = {"Spine": 0.12, "Spine1": 0.12, "Spine2": 0.12}
    jumper = rounded(
        (1.02, 0.166, 0.118),
        (1.07, 0.168, 0.122),
        (1.14, 0.162, 0.12),
        (1.21, 0.16, 0.12),
        (1.28, 0.165, 0.12),
        (1.35, 0.172, 0.112),
        (1.41, 0.178, 0.094),
        ends=(0.03, 0.108),
        steps=4,
    )
    seat = rounded((0.95, 0.166, 0.106), (1.0, 0.158, 0.106), ends=(0.095, 0.02))
    centre = (0, 0, -0.012)
    return [
        tube(centre, _Y, jumper, _JUMPER, "Hips", then=spine, sides=20),
        tube(centre, _Y, _band(1.005, 0.016, 0.172, 0.122), _RIBBING, "Hips", sides=20),
        tube((0, 0, -0.02), _Y, _band(1.512, 0.012, 0.064, 0.063), _RIBBING, "Spine2", sides=16),
        tube((0, 0, -0.005), _Y, seat, _TROUSERS, "Hips", sides=16),
    ]


def _upper_arm() -> list[Tube]:
    shoulder = _round((0.0, 0.07), (0.13, 0.049))
    arm = _round((0, 0.052), (0.1, 0.054), (0.285, 0.048))
    return [
        _limb("LeftShoulder", "LeftArm", _JUMPER, *shoulder),
        _limb("LeftArm", "LeftForeArm", _JUMPER, *arm),
    ]


def _sleeve() -> list[Tube]:
    sleeve = rounded(*_round((0, 0.048), (0.09, 0.048), (0.205, 0.04)), ends=(0.048, 0.02))
    elbow = _at("LeftForeArm")
    return [
        tube(elbow, _X, sleeve, _JUMPER, "LeftForeArm", sides=16),
        tube(elbow, _X, _band(0.228, 0.015, 0.036, 0.036), _RIBBING, "LeftForeArm", sides=16),
    ]


def _hand() -> list[Tube]:
    palm = rounded(
        (0.0, 0.023, 0.027),
        (0.025, 0.02, 0.036),
        (0.055, 0.018, 0.044),
        (0.085, 0.014, 0.044),
        ends=(0.03, 0.02),
    )
    wrist = rounded((-0.035, 0.025, 0.025), (0.0, 0.02, 0.02), steps=2)
    tubes = [
        tube(_at("LeftHand") - 0.002 * _Y, _X, palm, _SKIN, "LeftHand", sides=16),
        tube(_at("LeftHand"), _X, wrist, _SKIN, "LeftForeArm"),
    ]
    for finger in humanoid.FINGERS:
        names = [f"LeftHand{finger}{number}" for number in (1, 2, 3, 4)]
        root = _at(names[0])
        _, middle, last, tip = (float(np.linalg.norm(_at(name) - root)) for name in names)
        base, end = {"Thumb": (0.021, 0.011), "Pinky": (0.0098, 0.008)}.get(finger, (0.011, 0.009))
        distances = 0, middle - 0.007, middle, middle + 0.007, last, tip - end
        radii = np.interp(distances, (0, middle, tip), (base, end * 1.13, end)).tolist()
        rings = rounded(*_round(*zip(distances, radii, strict=True)), steps=2)
        bends = dict.fromkeys(names[1:3], 0.014)
        tubes.append(tube(root, _at(names[3]) - root, rings, _SKIN, names[0], then=bends, sides=8))
    return tubes


def _leg() -> list[Tube]:
    thigh = _round((0, 0.08), (0.15, 0.08), (0.435, 0.061))
    shin = _round((0, 0.061), (0.14, 0.06), (0.385, 0.047))
    return [
        _limb("LeftUpLeg", "LeftLeg", _TROUSERS, *thigh),
        _limb("LeftLeg", "LeftFoot", _TROUSERS, *shin),
    ]


def _shoe() -> list[Tube]:
    heel, toes = _at("LeftFoot") * (1, 0, 1), {"LeftToeBase": 0.05}
    upper = rounded(
        (-0.015, 0.05, 0.058),
        (0.04, 0.052, 0.055),
        (0.095, 0.055, 0.04),
        (0.145, 0.052, 0.032),
        ends=(0.05, 0.05),
    )
    shoe = tube(heel, _Z, upper, _SHOE, "LeftFoot", then=toes)
    shoe.points[..., 1] += np.interp(shoe.points[..., 2], (0.0, 0.15), (0.05, 0.028))
    shoe.points[..., 1] = shoe.points[..., 1].clip(0.008)
    outline = (-0.015, 0.056, 0.012), (0.095, 0.061, 0.012), (0.145, 0.058, 0.012)
    sole = rounded(*outline, ends=(0.056, 0.056))
    return [shoe, tube(heel + 0.012 * _Y, _Z, sole, _SOLE, "LeftFoot", then=toes, sides=8)]


def _head() -> list[Tube]:
    wide, tall, deep = _HEAD_RADII
    rings = rounded((0, wide, deep), ends=(tall, tall), steps=8)
    skull = tube(_HEAD_CENTRE, _Y, rings, _SKIN, "Head", sides=28)
    x, y, z = (skull.points - _HEAD_CENTRE).transpose(2, 0, 1)
    blush = np.exp(-((abs(x) - 0.063) ** 2 + (y + 0.028) ** 2) / 0.0005) * (z > 0)
    neck = rounded(*_round((1.48, 0.047), (1.53, 0.044), (1.58, 0.046)), steps=2)
    nose = _feature(0, -0.024, (0.013, 0.01, 0.012), _SKIN)
    closed, opened = (_mouth(drop) for drop in (0.0, 0.017))
    return [
        replace(skull, colour=_SKIN + blush[..., None] * np.subtract(_CHEEK, _SKIN)),
        tube((0, 0, -0.02), _Y, neck, _SKIN, "Neck", then={"Head": 0.08}),
        _on_face(nose),
        replace(closed, opened=opened.points),
    ]


def _hat() -> list[Tube]:
    axis = (0, 0.92, -0.39)
    crown = rounded((0.06, 0.111, 0.112), ends=(0.01, 0.092), steps=4)
    bobble = rounded((0.166, 0.026, 0.026))
    return [
        tube(_HEAD_CENTRE, axis, crown, _JUMPER, "Head", sides=24),
        tube(_HEAD_CENTRE, axis, _band(0.048, 0.014, 0.119, 0.12), _RIBBING, "Head", sides=24),
        tube(_HEAD_CENTRE, axis, bobble, _RIBBING, "Head"),
    ]


def _face() -> list[Tube]:
    eye = _feature(0.04, 0.002, (0.0115, 0.016, 0.005), _DARK)
    glint = _feature(0.043, 0.009, (0.0035, 0.0035, 0.002), _GLINT, sides=8)
    glint.points[..., 2] += 0.004
    brow = _feature(0.042, 0.036, (0.016, 0.0028, 0.002), _SOLE, sides=8)
    brow.points[..., 1] -= 14 * (brow.points[..., 0] - 0.038) ** 2
    ear = rounded((0, 0.013, 0.017), ends=(0.023, 0.023))
    return [
        *map(_on_face, (eye, glint, brow)),
        tube(_HEAD_CENTRE + np.array((0.11, -0.012, 0)), _Y, ear, _SKIN, "Head", sides=8),
    ]


def _mouth(drop: float) -> Tube:
    """Returns a smile whose lower lip has dropped so far."""
    mouth = _feature(0, 0, (0.029, 0.003, 0.0015), _MOUTH, sides=16)
    x, y = mouth.points[..., 0], mouth.points[..., 1]
    y += np.minimum(y, 0) * drop / 0.003 + 14 * x**2 - 0.058
    return _on_face(mouth)


def _feature(
    x: float, y: float, radii: Ring, colour: tuple[int, int, int], sides: int = 12
) -> Tube:
    """Returns an ellipsoid in the plane z = 0, to be laid on the face."""
    wide, tall, deep = radii
    rings = rounded((0, wide, tall), ends=(deep, deep), steps=2)
    return tube((x, y, 0), _Z, rings, colour, "Head", sides=sides)


def _on_face(feature: Tube) -> Tube:
    points = feature.points + _HEAD_CENTRE
    outwards = ((feature.points[..., :2] / _HEAD_RADII[:2]) ** 2).sum(axis=2)
    points[..., 2] += _HEAD_RADII[2] * np.sqrt(1 - outwards)
    return replace(feature, points=points)
