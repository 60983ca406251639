"""The eyes and the sun's cascades. The GPU works about the point between the eyes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync import maths
from worldbridge.scene_sync.components.base import Vec3
from worldbridge.scene_sync.exchange import Rig, View
from worldbridge.xr.settings import Preset

NEAR = 0.05
"""In stage metres. There is no far plane."""
_AXES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, -1.0)
_SIDES = np.array([(1, 0, 0, 1), (-1, 0, 0, 1), (0, 1, 0, 1), (0, -1, 0, 1)], np.float32)
_SHADOW_DEPTH_IN_RADII = 4.0


@dataclass(frozen=True, slots=True)
class Camera:
    centre: Vec3
    scale: float


def aim_eyes(frame: Any, view: View, rig: Rig, height: int) -> Camera:
    poses = [maths.in_world(rig, eye.pose) for eye in view.eyes]
    centre = maths.mix(poses[0].position, poses[-1].position, 0.5)
    for index, (eye, pose) in enumerate(zip(view.eyes, poses, strict=True)):
        left, right, up, down = map(math.tan, eye.fov)
        x, y, ahead = (maths.rotate(pose.rotation, axis) for axis in _AXES)
        place = maths.subtract(pose.position, centre)
        half_x, half_y = (right - left) / 2, (up - down) / 2
        middle_x, middle_y = (right + left) / 2, (up + down) / 2
        across = maths.scaled(maths.add(x, ahead, -middle_x), 1 / half_x)
        upward = maths.scaled(maths.add(y, ahead, -middle_y), 1 / half_y)
        rows = [(*row, -maths.dot(row, place)) for row in (across, upward, ahead)]
        frame["clip_from_world"][index] = rows[0], rows[1], (0, 0, 0, NEAR * rig.scale), rows[2]
        middle = maths.add(maths.add(ahead, x, middle_x), y, middle_y)
        frame["rays"][3 * index : 3 * index + 3, :3] = (
            maths.scaled(x, half_x),
            maths.scaled(y, half_y),
            middle,
        )
        frame["eyes"][index, :3] = place
        frame["focal_pixels"] = height / (up - down)
    frame["eye_count"] = len(view.eyes)
    frame["centre_high"][:3] = centre
    frame["centre_low"][:3] = np.subtract(centre, frame["centre_high"][:3])
    return Camera(centre, rig.scale)


def aim_cascades(frame: Any, camera: Camera, towards_sun: Vec3, preset: Preset) -> None:
    """Each is a square about the viewer, snapped to its texels: no turn or step can shift it."""
    x = maths.unit(maths.cross((0.0, 1.0, 0.0), towards_sun), (1.0, 0.0, 0.0))
    y = maths.cross(towards_sun, x)
    for index, metres in enumerate(preset.shadow_radii):
        radius = metres * camera.scale
        texel = 2 * radius / preset.shadow_side
        frame["clip_from_world"][2 + index] = (
            *(
                (*maths.scaled(a, 1 / radius), maths.dot(a, camera.centre) % texel / radius)
                for a in (x, y)
            ),
            (*maths.scaled(towards_sun, 0.5 / (_SHADOW_DEPTH_IN_RADII * radius)), 0.5),
            (0, 0, 0, 1),
        )
        frame["shadow_texels"][index] = texel
    frame["cascades"] = len(preset.shadow_radii)


def derive_planes(frame: Any) -> None:
    planes: NDArray[np.float32] = _SIDES @ frame["clip_from_world"]
    frame["planes"] = planes.reshape(-1, 4)
