"""A wound's droplets, where they land, and the stains that they leave."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.effects.fracture.cutting import across
from worldbridge.core.effects.seeded_random import random_at
from worldbridge.core.effects.settings import BloodSettings
from worldbridge.core.ticks import TICKS_A_SECOND

SLOWEST, FASTEST = 8.0, 40.0
_DENSITY, _SURFACE_TENSION = 1060.0, 0.06045
_NORMAL_VISCOSITY, _NORMAL_HEMATOCRIT = 0.0048, 0.45
_FULL_FLOW_STRESS = 40.0
"""The stress, in pascals, that drives a fresh wound's flow against its clot."""


class Wound(NamedTuple):
    point: Vec3
    normal: Vec3
    area: float
    severity: float = 1.0
    kind: Literal["severance", "channel"] = "severance"


class Droplets(NamedTuple):
    sizes: NDArray[np.float64]
    velocities: NDArray[np.float64]


class Stain(NamedTuple):
    point: Vec3
    delay: float
    """The seconds that its droplet is in the air."""
    radius: float
    yaw: float
    """The heading along which its droplet travelled."""
    length: float
    width: float
    spines: int
    satellites: int


def droplets_of(wound: Wound, settings: BloodSettings) -> Droplets:
    count = round(wound.area * settings.droplets_per_m2 * wound.severity)
    count = min(count, settings.max_droplets_per_wound)
    size, tilt, turn = random_at(wound.point, wound.kind).random((count, 3)).T
    tilt, turn = math.radians(settings.spatter_cone_deg) * np.sqrt(tilt), turn * math.tau
    normal = maths.unit(wound.normal, UP)
    local = np.column_stack(
        [np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)]
    )
    speeds = (FASTEST + (SLOWEST - FASTEST) * size) * settings.spatter_speed_scale
    sizes = (
        settings.droplet_size_min + (settings.droplet_size_max - settings.droplet_size_min) * size
    )
    return Droplets(sizes, local @ np.array([*across(normal), normal]) * speeds[:, None])


def stain_of(
    start: Vec3, velocity: Vec3, size: float, floor: float, settings: BloodSettings
) -> Stain | None:
    """Returns the stain where a droplet meets a level floor, ignoring drag."""
    if start[1] <= floor:
        return None
    falling = math.sqrt(velocity[1] ** 2 + 2 * settings.gravity * (start[1] - floor))
    delay = (velocity[1] + falling) / settings.gravity
    x, _, z = maths.add(start, velocity, delay)
    speed = math.hypot(velocity[0], falling, velocity[2])
    weight = 0.7 * _share(size, settings.droplet_size_min, settings.droplet_size_max)
    weight += 0.3 * _share(speed, SLOWEST, FASTEST)
    radius = settings.stain_radius_min * (1 - weight) + settings.stain_radius_max * weight
    yaw = math.atan2(-velocity[0], -velocity[2])
    return Stain(
        (x, floor, z), delay, radius, yaw, *outline(size, speed, falling / speed, settings)
    )


def outline(
    size: float, speed: float, sine: float, settings: BloodSettings
) -> tuple[float, float, int, int]:
    """Returns a stain's length, width, spines and satellites.

    `sine` is the sine of the angle between the droplet's path and the surface.
    """
    roughness = settings.substrate_roughness
    weber = _DENSITY * size * speed**2 / _SURFACE_TENSION
    reynolds = _DENSITY * size * speed / (_NORMAL_VISCOSITY * _relative_viscosity(settings))
    length = max(size * (1 + 0.5 * weber**0.25) * (1 - 0.35 * roughness), size)
    spines = 0 if weber < 30 else round(0.76 * math.sqrt(weber) * sine**3 * (1 - roughness / 2))
    spines = min(spines, 24)
    splash = math.sqrt(weber) * reynolds**0.25 / 57.7
    return length, length * sine, spines, min(int(splash), spines)


def pulse_period(settings: BloodSettings) -> int:
    return max(round(60 * TICKS_A_SECOND / settings.spurt_bpm), 1)


def flow(age: int, settings: BloodSettings) -> float:
    """Returns a wound's flow, from 0 to 1, that many ticks after it opened."""
    if age >= settings.clot_ticks:
        return 0.0
    if age <= settings.spurt_ticks:
        return 1.0
    clotted = _share(age, settings.spurt_ticks, settings.clot_ticks)
    resistance = settings.clot_yield_pa * _relative_viscosity(settings) * clotted
    return 1 - clotted if _FULL_FLOW_STRESS * (1 - clotted) > resistance else 0.0


def _relative_viscosity(settings: BloodSettings) -> float:
    """Returns the blood's viscosity as a multiple of normal blood's."""
    return float(((1 - _NORMAL_HEMATOCRIT) / (1 - settings.hematocrit)) ** settings.hct_exponent)


def _share(value: float, low: float, high: float) -> float:
    """Returns how far the value lies from `low` to `high`, clamped to between 0 and 1."""
    return min(max((value - low) / (high - low), 0.0), 1.0) if high > low else 0.0
