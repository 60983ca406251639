"""Stains that run together into pools, which spread."""

import math
from dataclasses import dataclass

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.settings import BloodSettings


@dataclass(eq=False, slots=True)
class Pool:
    centre: Vec3
    radius: float
    wetted: float = 0.0
    """The total area of its stains, in m², from which the radius that it grows to follows."""


class Pools:
    def __init__(self, settings: BloodSettings) -> None:
        self.settings = settings
        self.all: list[Pool] = []
        self._centres = np.empty((0, 3))
        self._spreading: dict[Pool, None] = {}

    def wet(self, point: Vec3, radius: float) -> Pool | None:
        """Adds a stain. Returns the pool that it joins or starts, or None if there is no room."""
        full = len(self.all) >= self.settings.max_pools
        reach = self.settings.pool_merge_radius * (3 if full else 1)
        near = np.flatnonzero(((self._centres - point) ** 2).sum(axis=1) <= reach**2)
        if len(near):
            pool = self.all[int(near[0])]
        elif full:
            return None
        else:
            pool = Pool(point, radius)
            self.all.append(pool)
            self._centres = np.vstack([self._centres, point])
        pool.wetted += math.pi * radius**2
        self._spreading[pool] = None
        return pool

    def spread(self) -> list[Pool]:
        """Grows the pools by one tick, and returns those that grew."""
        grown = list(self._spreading)
        for pool in grown:
            gap = math.sqrt(pool.wetted / math.pi) * self.settings.pool_spread - pool.radius
            pool.radius += gap * self.settings.pool_spread_rate
            if abs(gap) < 1e-4:
                del self._spreading[pool]
        return grown

    def dry_up(self, pool: Pool) -> None:
        self._centres = np.delete(self._centres, self.all.index(pool), axis=0)
        self.all.remove(pool)
        self._spreading.pop(pool, None)
