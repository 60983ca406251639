"""Components that move an entity. Each is a pure function of world time."""

from typing import Literal

from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.scene_sync.components.base import Component, Variant


class Spin(Variant, frozen=True, gc=False):
    axis: Vec3 = UP
    speed: float = 1.5707963
    phase: float = 0.0
    pivot: Vec3 = ZERO


class Swing(Variant, frozen=True, gc=False):
    axis: Vec3 = (1.0, 0.0, 0.0)
    amplitude: float = 0.5235988
    frequency: float = 0.5
    phase: float = 0.0
    pivot: Vec3 = ZERO


class Pulse(Variant, frozen=True, gc=False):
    min_scale: float = 0.9
    max_scale: float = 1.1
    frequency: float = 0.5
    phase: float = 0.0
    pivot: Vec3 = ZERO


class Bob(Variant, frozen=True, gc=False):
    axis: Vec3 = UP
    amplitude: float = 0.5
    frequency: float = 0.5
    phase: float = 0.0


class Orbit(Variant, frozen=True, gc=False):
    centre: int | None = None
    """An entity's key; without one, `centre_point`."""
    centre_point: Vec3 = ZERO
    radius: float = 5.0
    speed: float = 0.6283185
    axis: Vec3 = UP
    phase: float = 0.0
    tilt: float = 0.0


class LookAt(Variant, frozen=True, gc=False):
    target: int
    """An entity's key."""


class PathFollow(Variant, frozen=True, gc=False):
    waypoints: tuple[Vec3, ...]
    speed: float = 2.0
    mode: Literal["loop", "ping_pong", "once"] = "loop"
    orient: bool = False
    smooth: bool = False
    """Follow a Catmull-Rom curve through the waypoints, closed if the mode is `loop`."""


class Bounce(Variant, frozen=True, gc=False):
    height: float = 3.0
    gravity: float = 9.8
    damping: float = 0.7
    surface_y: float = 0.0


Behaviour = Spin | Swing | Pulse | Bob | Orbit | LookAt | PathFollow | Bounce


class Motion(Component, frozen=True, gc=False):
    """Carries on from the server's last transform, in the parent's frame."""

    velocity: Vec3 = ZERO
    angular_velocity: Vec3 = ZERO
    acceleration: Vec3 = ZERO
    damping: float = 0.0
    angular_damping: float = 0.0
    """The fraction of speed lost in each second."""
    age: float = 0.0
    """How old that transform already was when the source passed it on."""


Billboard = Literal["yaw", "full"]
"""Turns the entity's +Z towards the viewer."""
