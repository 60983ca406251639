"""The format's eight behaviours. It measures angles in degrees, and we in radians."""

import math
from collections.abc import Callable
from typing import Any, Literal

from worldbridge.base.maths import unit
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.scene_sync.components import motion
from worldbridge.scene_sync.owf.values import Amount, Id, Number, Raw, Schema, Vector, read, variant

_RIGHT: Vec3 = (1.0, 0.0, 0.0)
REFERENCES = {"Orbit": "center", "LookAt": "target"}
"""The key with which each of these behaviours names another entity."""


class _Spin(Schema, frozen=True, gc=False):
    axis: Vector = UP
    speed: Number = 90.0
    phase: Number = 0.0
    pivot: Vector = ZERO

    def component(self) -> motion.Behaviour:
        speed, phase = math.radians(self.speed), math.radians(self.phase)
        return motion.Spin(unit(self.axis, UP), speed, phase, self.pivot)


class _Swing(Schema, frozen=True, gc=False):
    axis: Vector = _RIGHT
    amplitude: Number = 30.0
    frequency: Number = 0.5
    phase: Number = 0.0
    pivot: Vector = ZERO

    def component(self) -> motion.Behaviour:
        amplitude, phase = math.radians(self.amplitude), math.radians(self.phase)
        return motion.Swing(unit(self.axis, _RIGHT), amplitude, self.frequency, phase, self.pivot)


class _Pulse(Schema, frozen=True, gc=False):
    min_scale: Number = 0.9
    max_scale: Number = 1.1
    frequency: Number = 0.5
    phase: Number = 0.0
    pivot: Vector = ZERO

    def component(self) -> motion.Behaviour:
        phase = math.radians(self.phase)
        return motion.Pulse(self.min_scale, self.max_scale, self.frequency, phase, self.pivot)


class _Bob(Schema, frozen=True, gc=False):
    axis: Vector = UP
    amplitude: Number = 0.5
    frequency: Number = 0.5
    phase: Number = 0.0

    def component(self) -> motion.Behaviour:
        return motion.Bob(unit(self.axis), self.amplitude, self.frequency, math.radians(self.phase))


class _Orbit(Schema, frozen=True, gc=False):
    center: Id | str | None = None
    center_point: Vector = ZERO
    radius: Number = 5.0
    speed: Number = 36.0
    axis: Vector = UP
    phase: Number = 0.0
    tilt: Number = 0.0

    def component(self) -> motion.Behaviour:
        speed, phase, tilt = map(math.radians, (self.speed, self.phase, self.tilt))
        centre = self.center if isinstance(self.center, int) else None
        axis = unit(self.axis, UP)
        return motion.Orbit(centre, self.center_point, self.radius, speed, axis, phase, tilt)


class _LookAt(Schema, frozen=True, gc=False):
    target: Id | str

    def component(self) -> motion.Behaviour | None:
        return motion.LookAt(self.target) if isinstance(self.target, int) else None


class _PathFollow(Schema, frozen=True, gc=False):
    waypoints: tuple[Vector, ...] = ()
    speed: Number = 2.0
    mode: Literal["loop", "ping_pong", "once"] = "loop"
    orient_to_path: bool = False

    def component(self) -> motion.Behaviour | None:
        if not self.waypoints:
            return None
        return motion.PathFollow(self.waypoints, self.speed, self.mode, self.orient_to_path)


class _Bounce(Schema, frozen=True, gc=False):
    height: Amount = 3.0
    gravity: Amount = 9.8
    damping: Amount = 0.7
    surface_y: Number = 0.0

    def component(self) -> motion.Behaviour:
        return motion.Bounce(self.height, self.gravity, self.damping, self.surface_y)


BEHAVIOURS: dict[str, Any] = {
    "Spin": _Spin,
    "Swing": _Swing,
    "Pulse": _Pulse,
    "Bob": _Bob,
    "Orbit": _Orbit,
    "LookAt": _LookAt,
    "PathFollow": _PathFollow,
    "Bounce": _Bounce,
}


def read_behaviours(values: list[Any]) -> tuple[motion.Behaviour, ...] | None:
    """Reads an entity's behaviours, leaving out kinds that we do not know."""
    behaviours: list[Any] = [
        read(body, BEHAVIOURS[name], f"behaviors.{name}")
        for name, body in map(variant, values)
        if name in BEHAVIOURS
    ]
    return tuple(filter(None, (behaviour.component() for behaviour in behaviours))) or None


def with_references(entity: Raw, rebind: Callable[[int | str], int | str]) -> Raw:
    """The entity, with each id or name that its behaviours point at passed through `rebind`."""
    values = entity.get("behaviors")
    if not values or not isinstance(values, list):
        return entity

    def rebound(value: Any) -> Any:
        name, body = variant(value)
        key = REFERENCES.get(name)
        if key and isinstance(body, dict) and isinstance(body.get(key), int | str):
            return {name: body | {key: rebind(body[key])}}
        return value

    return entity | {"behaviors": [rebound(value) for value in values]}
