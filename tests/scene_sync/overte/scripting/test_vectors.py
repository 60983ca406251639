"""`Vec3` and `Quat` against SciPy, which shares no code with them."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from tests.scene_sync.overte.scripting.harness import on_preload


def values_of(scripted, expressions):
    code = "".join(f"print(JSON.stringify({each}));" for each in expressions)
    world = scripted(on_preload(code)).advance()
    assert world.warnings == []
    return [json.loads(line) for line in world.printed]


def js(value):
    parts = value.as_quat() if isinstance(value, Rotation) else value
    return json.dumps(dict(zip("xyzw", parts.tolist(), strict=False)))


def facing(forward, up):
    return Rotation.align_vectors([forward, up], [[0, 0, -1], [0, 1, 0]], [np.inf, 1])[0]


def cases(random):
    p, q = (Rotation.from_quat(random.normal(size=4)) for _ in "pq")
    u, v, degrees = *random.normal(size=(2, 3)), random.uniform(-180, 180, 3)
    axis, size = u / np.linalg.norm(u), np.linalg.norm
    return {
        f"Quat.fromVec3Degrees({js(degrees)})": Rotation.from_euler("xyz", degrees, degrees=True),
        f"Quat.fromPitchYawRollRadians(...{u.tolist()})": Rotation.from_euler("xyz", u),
        f"Quat.fromVec3Degrees(Quat.safeEulerAngles({js(p)}))": p,
        f"Quat.multiply({js(p)}, Quat.inverse({js(q)}))": p * q.inv(),
        f"Quat.angleAxis(70, {js(axis)})": Rotation.from_rotvec(70 * axis, degrees=True),
        f"Quat.rotationBetween({js(u)}, {js(v)})": Rotation.align_vectors([v], [u])[0],
        f"Quat.lookAtSimple({js(u)}, {js(v)})": facing(v - u, [0, 1, 0]),
        f"Quat.lookAt(Vec3.ZERO, {js(u)}, {js(v)})": facing(u, v),
        f"Quat.cancelOutRoll({js(p)})": facing(p.apply([0, 0, -1]), [0, 1, 0]),
        f"Quat.cancelOutRollAndPitch({js(p)})": Rotation.from_euler("y", p.as_euler("YXZ")[0]),
        f"Quat.slerp({js(p)}, {js(q)}, 0.3)": Slerp([0, 1], Rotation.concatenate([p, q]))(0.3),
        f"Quat.getForward({js(p)})": p.apply([0, 0, -1]),
        f"Vec3.multiplyQbyV({js(p)}, {js(v)})": p.apply(v),
        f"Vec3.cross({js(u)}, {js(v)})": np.cross(u, v),
        f"Vec3.fromPolar({js(u)})": Rotation.from_euler("xy", u[:2]).apply([0, 0, u[2]]),
        f"Vec3.fromPolar(Vec3.toPolar({js(v)}))": v,
        f"Vec3.getAngle({js(u)}, {js(v)})": np.arccos(u @ v / size(u) / size(v)),
        f"Vec3.distance({js(u)}, {js(v)})": size(u - v),
    }


def test_random_values_agree_with_scipy(scripted):
    random = np.random.default_rng(1)
    expected = {text: value for _ in range(8) for text, value in cases(random).items()}
    for (text, right), got in zip(expected.items(), values_of(scripted, expected), strict=True):
        got = list(got.values()) if isinstance(got, dict) else got
        if isinstance(right, Rotation):
            assert abs(np.dot(got, right.as_quat())) == pytest.approx(1, abs=1e-9), text
        else:
            assert got == pytest.approx(right, abs=1e-5), text


def test_arguments_are_read_as_loosely_as_in_overte(scripted):
    expected = {
        "Vec3.sum([1, 2, 3], {x: 1, z: '2'})": {"x": 2, "y": 2, "z": 5},
        "Vec3.multiply(2, {red: 1, green: 2, blue: 3})": {"x": 2, "y": 4, "z": 6},
        "Vec3.subtract(1, undefined)": {"x": 1, "y": 1, "z": 1},
        "[Vec3.UNIT_Y[1], Vec3.UNIT_X.red]": [1, 1],
        "(Vec3.ZERO.x = 5, Vec3.ZERO.x)": 0,
        "Quat.normalize({})": {"x": 0, "y": 0, "z": 0, "w": 1},
        "Math.round(Quat.safeEulerAngles(Quat.fromVec3Degrees([0, 135, 0])).y)": 135,
        "Math.round(Quat.safeEulerAngles(Quat.fromVec3Degrees([0, -90, 20])).z)": 20,
        "Math.round(Quat.getUp(Quat.rotationBetween(Vec3.UP, Vec3.UNIT_NEG_Y)).y)": -1,
        "Math.round(Vec3.orientedAngle(Vec3.UNIT_X, Vec3.UNIT_Z, Vec3.UP))": -90,
        "[Uuid.isNull(Uuid.NONE), Uuid.isNull(null), Uuid.isNull(id)]": [True, True, False],
        "Uuid.isEqual(id, id.slice(1, -1))": True,
        "Uuid.fromString(Uuid.generate()).length": 38,
    }
    assert values_of(scripted, expected) == list(expected.values())
