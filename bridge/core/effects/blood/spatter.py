"""A wound's droplets, where they land, and the stains that they leave."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.effects.fracture.cutting import across
from worldbridge.core.effects.seeded_random import chance_at
from worldbridge.core.effects.settings import TICK_RATE, BloodSettings

SLOWEST, FASTEST = 8.0, 40.0
_DENSITY, _SURFACE_TENSION = 1060.0, 0.06045
_USUAL_VISCOSITY, _USUAL_HEMATOCRIT = 0.0048, 0.45
_FULL_FLOW_STRESS = 40.0
"""In pascals: what drives a fresh wound, against the yield stress of its clot."""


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
    """The way that its droplet was going."""
    length: float
    width: float
    spines: int
    satellites: int


def droplets_of(wound: Wound, settings: BloodSettings) -> Droplets:
    count = round(wound.area * settings.droplets_per_m2 * wound.severity)
    count = min(count, settings.max_droplets_per_wound)
    size, tilt, turn = chance_at(wound.point, wound.kind).random((count, 3)).T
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
    """Where a droplet meets a level floor, without drag."""
    if start[1] <= floor:
        return None
    falling = math.sqrt(velocity[1] ** 2 + 2 * settings.gravity * (start[1] - floor))
    delay = (velocity[1] + falling) / settings.gravity
    x, _, z = maths.add(start, velocity, delay)
    speed = math.hypot(velocity[0], falling, velocity[2])
    bigness = 0.7 * _share(size, settings.droplet_size_min, settings.droplet_size_max)
    bigness += 0.3 * _share(speed, SLOWEST, FASTEST)
    radius = settings.stain_radius_min * (1 - bigness) + settings.stain_radius_max * bigness
    yaw = math.atan2(-velocity[0], -velocity[2])
    return Stain(
        (x, floor, z), delay, radius, yaw, *outline(size, speed, falling / speed, settings)
    )


def outline(
    size: float, speed: float, sine: float, settings: BloodSettings
) -> tuple[float, float, int, int]:
    """A stain's length, width, spines and satellites. `sine` is of the angle to the surface."""
    roughness = settings.substrate_roughness
    weber = _DENSITY * size * speed**2 / _SURFACE_TENSION
    reynolds = _DENSITY * size * speed / (_USUAL_VISCOSITY * _thickness(settings))
    length = max(size * (1 + 0.5 * weber**0.25) * (1 - 0.35 * roughness), size)
    spines = 0 if weber < 30 else round(0.76 * math.sqrt(weber) * sine**3 * (1 - roughness / 2))
    spines = min(spines, 24)
    splash = math.sqrt(weber) * reynolds**0.25 / 57.7
    return length, length * sine, spines, min(int(splash), spines)


def pulse_period(settings: BloodSettings) -> int:
    return max(round(60 * TICK_RATE / settings.spurt_bpm), 1)


def flow(age: int, settings: BloodSettings) -> float:
    """0 to 1, that many ticks after a wound opened."""
    if age >= settings.clot_ticks:
        return 0.0
    if age <= settings.spurt_ticks:
        return 1.0
    clotted = _share(age, settings.spurt_ticks, settings.clot_ticks)
    resistance = settings.clot_yield_pa * _thickness(settings) * clotted
    return 1 - clotted if _FULL_FLOW_STRESS * (1 - clotted) > resistance else 0.0


def _thickness(settings: BloodSettings) -> float:
    """Against that of ordinary blood."""
    return float(((1 - _USUAL_HEMATOCRIT) / (1 - settings.hematocrit)) ** settings.hct_exponent)


def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0) if high > low else 0.0
