"""Open wounds. Each sprays once, and then spurts until it clots.

The spray that is drawn is only a particle burst. Separately, a few droplets are followed to the
floor by formula. Those of the first spray leave stains, and those of a spurt feed pools.
"""

import heapq
import itertools
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.core.effects.blood import spatter
from worldbridge.core.effects.blood.pools import Pool, Pools
from worldbridge.core.effects.blood.spatter import Stain, Wound
from worldbridge.core.effects.bursts import Bursts
from worldbridge.core.effects.decals.atlas import stain_picture
from worldbridge.core.effects.decals.layer import Decal, Decals, Group
from worldbridge.core.effects.decals.marks import colour_bytes, fade_times
from worldbridge.core.effects.decals.projector import ProjectionBox, projection_box
from worldbridge.core.effects.gore import tier_of
from worldbridge.core.effects.seeded_random import random_at
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.substances import inherited, is_fixed
from worldbridge.core.physics import queries
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.graph.scene import Scene

_MOST_OPEN = 32
_STAINS_OF_A_SPRAY, _STAINS_OF_A_SPURT = 20, 3
_SPRAY_FORCE, _SPURT_FORCE = 0.4, 0.08
"""These scale a droplet's speed, which would otherwise carry it tens of metres."""
_REDRAWN_AFTER = 1.04
_FARTHEST_FALL = 30.0


class _OpenWound(NamedTuple):
    wound: Wound
    """The wound, in the space of the entity that carries it."""
    slot: int
    generation: int
    opened: int
    phase: int


class Bleeding:
    def __init__(self, scene: Scene, decals: Decals, bursts: Bursts, settings: EffectSettings):
        self._scene, self._decals, self._bursts = scene, decals, bursts
        self._pools = Pools(settings.blood)
        self.configure(settings)
        self._ticks = 0
        self._open: deque[_OpenWound] = deque(maxlen=_MOST_OPEN)
        self._sprays: deque[tuple[Wound, bool]] = deque(maxlen=_MOST_OPEN)
        self._falling: list[tuple[float, int, Stain, bool]] = []
        self._serials = itertools.count()
        self._drawn: dict[Pool, Decal] = {}

    def configure(self, settings: EffectSettings) -> None:
        self._settings, self._tier = settings, tier_of(settings)
        self._pools.settings = settings.blood

    def open(self, wound: Wound, slot: int) -> None:
        """Opens a wound, given in world space, that then moves with the entity."""
        self._sprays.append((wound, False))
        world = self._scene.world[slot]
        inverse = np.linalg.pinv(world[:, :3])
        carried = wound._replace(
            point=maths.vec3((inverse @ (wound.point - world[:, 3])).tolist()),
            normal=maths.vec3((inverse @ wound.normal).tolist()),
        )
        phase = int(random_at(wound.point, "pulse").integers(1 << 30))
        self._open.append(
            _OpenWound(carried, slot, int(self._scene.generation[slot]), self._ticks, phase)
        )

    def tick(self, time: float) -> None:
        self._ticks += 1
        for wound in list(self._open):
            self._pulse(wound)
        if self._sprays:
            self._spray(*self._sprays.popleft(), time)
        for _ in range(8):
            if self._falling and self._falling[0][0] <= time:
                _, _, stain, pooling = heapq.heappop(self._falling)
                (self._pool if pooling else self._stain)(stain, time)
        for pool in self._pools.spread():
            decal, box = self._drawn[pool], _around(pool)
            if box.high[0] > decal.box.high[0] * _REDRAWN_AFTER:
                decal.box = box
                self._decals.queue(decal)
        if self._drawn and self._drawn[oldest := self._pools.all[0]].fade[1] <= time:
            self._decals.remove(self._drawn.pop(oldest))
            self._pools.dry_up(oldest)

    def _pulse(self, open_wound: _OpenWound) -> None:
        wound, slot, generation, opened, phase = open_wound
        blood, age = self._settings.blood, self._ticks - opened
        if (age + phase) % spatter.pulse_period(blood):
            return
        flow = spatter.flow(age, blood)
        if not flow or self._scene.generation[slot] != generation or not self._scene.shown[slot]:
            self._open.remove(open_wound)
            return
        world = self._scene.world[slot]
        point = maths.vec3(world[:, :3] @ wound.point + world[:, 3])
        normal = maths.unit(maths.vec3(world[:, :3] @ wound.normal))
        spurt = wound._replace(point=point, normal=normal, severity=wound.severity * flow)
        self._sprays.append((spurt, True))

    def _spray(self, wound: Wound, spurt: bool, time: float) -> None:
        blood, gore = self._settings.blood, self._settings.gore
        sizes, velocities = spatter.droplets_of(wound, blood)
        if not len(sizes):
            return
        force = gore.ejection_profile * (_SPURT_FORCE if spurt else _SPRAY_FORCE)
        speed = (spatter.SLOWEST + spatter.FASTEST) / 2 * blood.spatter_speed_scale * force
        seen = math.ceil(len(sizes) * self._tier.intensity / (8 if spurt else 1))
        self._bursts.spray(wound.point, wound.normal, self._tier.colour, seen, speed)
        if not gore.blood_decals:
            return
        floor = queries.cast(
            self._scene, wound.point, (0.0, -1.0, 0.0), _FARTHEST_FALL, accept=self._is_floor
        )
        most = _STAINS_OF_A_SPURT if spurt else _STAINS_OF_A_SPRAY
        drops = zip(sizes[:most].tolist(), (velocities[:most] * force).tolist(), strict=True)
        for size, velocity in drops:
            if floor and (
                stain := spatter.stain_of(wound.point, velocity, size, floor.point[1], blood)
            ):
                heapq.heappush(
                    self._falling, (time + stain.delay, next(self._serials), stain, spurt)
                )

    def _is_floor(self, slot: int) -> bool:
        """Whether the entity can catch droplets. A breakable one may be the body that bleeds."""
        scene = self._scene
        return (
            scene.key[slot] >= 0
            and is_fixed(scene, slot)
            and not inherited(scene, slot, "breakable")
        )

    def _fade(self, time: float, ticks: int) -> tuple[float, float]:
        return fade_times(time, ticks / TICKS_A_SECOND * self._tier.persistence)

    def _stain(self, stain: Stain, time: float) -> None:
        stretch = min(math.sqrt(stain.length / stain.width), 2.0)
        box = projection_box(
            stain.point, stain.yaw, (stain.radius / stretch, 0.5, stain.radius * stretch)
        )
        picture = stain_picture(stain.spines, stain.satellites)
        fade = self._fade(time, self._settings.carnage.stain_lifetime_ticks)
        self._decals.queue(
            Decal(Group.MARKS, box, picture, colour_bytes(self._tier.colour, 230), fade)
        )

    def _pool(self, stain: Stain, time: float) -> None:
        pool = self._pools.wet(stain.point, stain.radius)
        if pool and pool not in self._drawn:
            fade = self._fade(time, self._settings.carnage.pool_lifetime_ticks)
            colour = colour_bytes(self._tier.colour, 245)
            self._drawn[pool] = Decal(Group.POOLS, _around(pool), "pool", colour, fade)
            self._decals.queue(self._drawn[pool])


def _around(pool: Pool) -> ProjectionBox:
    half = pool.radius / 0.8  # its picture has a margin
    return projection_box(
        pool.centre, 1e3 * (pool.centre[0] + pool.centre[2]), (half, 0.05 + half / 4, half)
    )
