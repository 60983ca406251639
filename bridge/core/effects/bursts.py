"""Dust, chips, sparks and spray: local emitters that fire once and are then removed."""

import math
from collections import deque
from typing import NamedTuple

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import Rgb, Rgba
from worldbridge.core.effects.safety import FlashGate, clear_of_aim
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.scene import Scene

_MOST_AT_ONCE = 64
_CHANGES_IN_A_TICK = 2
_KEPT_SECONDS = 0.5
"""A spent emitter waits this long to fire again, since every system looks at a new entity."""


class _Burst(NamedTuple):
    slot: int
    ends: float
    ribbon: bool


def _fading(colour: Rgb, *alphas: float) -> tuple[Rgba, Rgba, Rgba]:
    """Returns one colour at three alphas, for the start, middle and end of a particle's life."""
    return (*colour, alphas[0]), (*colour, alphas[1]), (*colour, alphas[2])


class Bursts:
    """Queues bursts, and adds or removes only a few emitters in each tick."""

    def __init__(self, scene: Scene, settings: EffectSettings) -> None:
        self.settings = settings
        self._scene = scene
        self._waiting: deque[tuple[Vec3, Vec3, Emitter]] = deque(maxlen=_MOST_AT_ONCE)
        self._live: list[_Burst] = []
        self._spent: deque[_Burst] = deque()
        self._flashes = FlashGate()
        self._time, self._eyes = 0.0, Pose()

    def tick(self, time: float, eyes: Pose) -> None:
        self._time, self._eyes = time, eyes
        for live in [live for live in self._live if live.ends <= time][:_CHANGES_IN_A_TICK]:
            self._live.remove(live)
            self._spent.append(live)
        while self._spent and self._spent[0].ends + _KEPT_SECONDS <= time:
            self._scene.remove_local(self._spent.popleft().slot)
        for _ in range(min(len(self._waiting), _CHANGES_IN_A_TICK)):
            self._start(*self._waiting.popleft())

    def dust(self, point: Vec3, direction: Vec3, colour: Rgb, size: float) -> None:
        """Queues a cloud whose radius is about `size`."""
        emitter = Emitter(
            count=round(8 + 30 * min(size, 1)),
            lifetime=0.6 + min(size, 1),
            extent=(size, size, size),
            polar=(0.0, 1.5),
            speed=2.0 * size,
            speed_spread=size,
            drag=2.5,
            radii=(0.2 * size, 0.45 * size, 0.6 * size),
            colours=_fading(colour, 0.3, 0.12, 0.0),
        )
        self._waiting.append((point, direction, emitter))

    def chips(self, point: Vec3, direction: Vec3, colour: Rgb, strength: float) -> None:
        emitter = Emitter(
            count=round(10 + 50 * strength),
            lifetime=0.8,
            polar=(0.2, 1.4),
            speed=1.5 + 2 * strength,
            speed_spread=1.4,
            acceleration=self._scene.info.gravity,
            radii=(0.012, 0.012, 0.008),
            radius_spread=0.006,
            colours=_fading(colour, 1.0, 1.0, 0.0),
        )
        self._waiting.append((point, direction, emitter))

    def spray(self, point: Vec3, direction: Vec3, colour: Rgb, count: int, speed: float) -> None:
        blood = self.settings.blood
        radius = 2 * blood.droplet_size_max
        emitter = Emitter(
            count=count,
            lifetime=0.7,
            polar=(0.0, math.radians(blood.spatter_cone_deg)),
            speed=speed,
            speed_spread=speed * 2 / 3,
            acceleration=(0.0, -blood.gravity, 0.0),
            drag=blood.drag,
            radii=(radius, radius, radius / 2),
            radius_spread=radius / 2,
            colours=_fading(colour, 1.0, 1.0, 0.0),
            streak=0.02,
        )
        self._waiting.append((point, direction, emitter))

    def flash(self, point: Vec3, direction: Vec3) -> None:
        """Queues sparks, unless they would flash too often or cover the middle of the view."""
        gore, tick = self.settings.gore, round(self._time * TICKS_A_SECOND)
        if self._off_aim(point, 0.1) and self._flashes.admit(tick, gore.max_flashes_per_second):
            emitter = Emitter(
                count=16,
                lifetime=0.18,
                polar=(0.3, 1.4),
                speed=3.0,
                speed_spread=1.5,
                radii=(0.012, 0.006, 0.002),
                colours=_fading((1.0, 0.7, 0.3), 1.0, 0.8, 0.0),
                additive=True,
            )
            self._waiting.append((point, direction, emitter))

    def splash_view(self, angle: float, colour: Rgb) -> None:
        """Queues drops that seem to lie on the screen, at that angle around its middle."""
        ahead = (0.17 * math.cos(angle), 0.11 * math.sin(angle), -0.3)
        point = maths.add(self._eyes.position, maths.rotate(self._eyes.rotation, ahead))
        if self._off_aim(point, 0.04):
            emitter = Emitter(
                count=7,
                lifetime=0.8,
                extent=(0.06, 0.06, 0.06),
                speed=0.0,
                acceleration=(0.0, -0.03, 0.0),
                radii=(0.008, 0.008, 0.007),
                radius_spread=0.004,
                colours=_fading(colour, 0.8, 0.6, 0.0),
            )
            self._waiting.append((point, UP, emitter))

    def _off_aim(self, point: Vec3, radius: float) -> bool:
        """Whether a sphere stays clear of the middle of a view that is 90° across."""
        eyes = self._eyes
        x, y, z = maths.rotate(maths.inverse(eyes.rotation), maths.subtract(point, eyes.position))
        exclusion = self.settings.gore.aim_exclusion_deg
        return z < 0 and clear_of_aim(math.hypot(x, y) / -z, radius / -z, exclusion)

    def _start(self, point: Vec3, direction: Vec3, emitter: Emitter) -> None:
        carnage = self.settings.carnage
        if len(self._live) >= _MOST_AT_ONCE or emitter.count < 1:
            return
        ribbons = sum(live.ribbon for live in self._live)
        emitter = structs.replace(
            emitter,
            count=min(emitter.count, carnage.effect_capacity),
            burst_at=self._time,
            orientation=maths.looking(maths.scaled(direction, -1)),
            streak=emitter.streak if ribbons < carnage.max_ribbons else 0.0,
        )
        if self._spent:
            self._scene.write(slot := self._spent.popleft().slot, position=point, emitter=emitter)
        else:
            slot = self._scene.add_local(Entity(kind="burst", position=point, emitter=emitter))
        self._live.append(_Burst(slot, self._time + emitter.lifetime, emitter.streak > 0))
