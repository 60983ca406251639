"""The eyes and the sun's cascades. The GPU works about the point between the eyes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.kernels import lean_kernel
from worldbridge.base.pose import Rig
from worldbridge.base.vectors import Vec3
from worldbridge.base.view import View
from worldbridge.xr.settings import Preset

NEAR = 0.05
"""The near plane, in metres of the user's room. There is no far plane."""
_SHADOW_DEPTH_IN_RADII = 4.0
_STEPS_A_CASCADE = 32


@dataclass(frozen=True, slots=True)
class Camera:
    centre: Vec3
    scale: float
    eyes: int


def aim_eyes(frames: NDArray[np.void], view: View, rig: Rig, height: int) -> Camera:
    poses = [maths.in_world(rig, eye.pose) for eye in view.eyes]
    centre = maths.mix(poses[0].position, poses[-1].position, 0.5)
    eyes = [
        (*maths.subtract(pose.position, centre), *pose.rotation, *eye.fov)
        for eye, pose in zip(view.eyes, poses, strict=True)
    ]
    _aim_eyes(frames, np.array(eyes, np.float64), maths.vec3(centre), NEAR * rig.scale, height)
    return Camera(centre, rig.scale, len(eyes))


def aim_cascades(
    frames: NDArray[np.void], camera: Camera, towards_sun: Vec3, preset: Preset
) -> None:
    """Keeps each cascade about the viewer. It moves in steps of many whole texels, so that shadows
    never swim, and it can be kept from frame to frame."""
    x = maths.unit(maths.cross((0.0, 1.0, 0.0), towards_sun), (1.0, 0.0, 0.0))
    axes = np.array([x, maths.cross(towards_sun, x), towards_sun], np.float64)
    radii = np.array([metres * camera.scale for metres in preset.shadow_radii])
    _aim_cascades(frames, axes, maths.vec3(camera.centre), radii, preset.shadow_side)


@lean_kernel
def _aim_eyes(
    frames: Any, eyes: NDArray[np.float64], centre: Vec3, near: float, height: int
) -> None:
    """A row of `eyes` is a position about the centre, a rotation, and four angles of view."""
    frame = frames[0]
    for eye in range(len(eyes)):
        qx, qy, qz, qw = eyes[eye, 3], eyes[eye, 4], eyes[eye, 5], eyes[eye, 6]
        x = 1 - 2 * (qy * qy + qz * qz), 2 * (qx * qy + qz * qw), 2 * (qx * qz - qy * qw)
        y = 2 * (qx * qy - qz * qw), 1 - 2 * (qx * qx + qz * qz), 2 * (qy * qz + qx * qw)
        ahead = -2 * (qx * qz + qy * qw), -2 * (qy * qz - qx * qw), 2 * (qx * qx + qy * qy) - 1
        left, right = math.tan(eyes[eye, 7]), math.tan(eyes[eye, 8])
        up, down = math.tan(eyes[eye, 9]), math.tan(eyes[eye, 10])
        half_x, half_y = (right - left) / 2, (up - down) / 2
        middle_x, middle_y = (right + left) / 2, (up + down) / 2
        clip = frame["clip_from_world"][eye]
        clip[0, 3], clip[1, 3], clip[2, 3], clip[3, 3] = 0, 0, near, 0
        for axis in range(3):
            clip[0, axis] = (x[axis] - ahead[axis] * middle_x) / half_x
            clip[1, axis] = (y[axis] - ahead[axis] * middle_y) / half_y
            clip[3, axis] = ahead[axis]
            for row in (0, 1, 3):
                clip[row, 3] -= clip[row, axis] * eyes[eye, axis]
            frame["rays"][3 * eye, axis] = x[axis] * half_x
            frame["rays"][3 * eye + 1, axis] = y[axis] * half_y
            frame["rays"][3 * eye + 2, axis] = ahead[axis] + x[axis] * middle_x + y[axis] * middle_y
            frame["eyes"][eye, axis] = eyes[eye, axis]
        frame["focal_pixels"] = height / (up - down)
        _derive_planes(frame, eye)
    frame["eye_count"], frame["cascades"] = len(eyes), 0
    for axis in range(3):
        frame["centre_high"][axis] = centre[axis]
        frame["centre_low"][axis] = centre[axis] - frame["centre_high"][axis]


@lean_kernel
def _aim_cascades(
    frames: Any, axes: NDArray[np.float64], centre: Vec3, radii: NDArray[np.float64], side: int
) -> None:
    frame = frames[0]
    for cascade in range(len(radii)):
        radius, clip = radii[cascade], frame["clip_from_world"][2 + cascade]
        step, key = 2 * radius / _STEPS_A_CASCADE, int(radius * 1e4)
        for row in range(3):
            scale = 1 / radius if row < 2 else 0.5 / (_SHADOW_DEPTH_IN_RADII * radius)
            along = 0.0
            for axis in range(3):
                clip[row, axis] = axes[row, axis] * scale
                along += axes[row, axis] * centre[axis]
            steps = round(along / step)
            clip[row, 3] = (along - steps * step) * scale + (0.5 if row == 2 else 0.0)
            key = ((key * 1_000_003 + steps) * 1_000_003 + int(axes[2, row] * 1e7)) & 0xFFFFFFFF
        clip[3, 3] = 1
        frame["shadow_texels"][cascade], frame["shadow_keys"][cascade] = 2 * radius / side, key
        _derive_planes(frame, 2 + cascade)
    frame["cascades"] = len(radii)


@lean_kernel
def _derive_planes(frame: Any, view: int) -> None:
    clip = frame["clip_from_world"][view]
    for side in range(4):
        for column in range(4):
            inward = clip[side // 2, column] * (-1 if side % 2 else 1)
            frame["planes"][4 * view + side, column] = clip[3, column] + inward
