"""Finds which of the entities that scripts listen to hold the visitor."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.graph.volumes import measure
from worldbridge.scene_sync.source.scripts import Volume

_LONGEST_REST = 0.1
"""Seconds between checks while no edge is in reach, since entities move too."""
_LEAST_CHANGE = 0.01
STILL_SECONDS = 0.5


class Crossing(NamedTuple):
    key: int
    entered: bool
    approached: bool = False
    """The entity had been still for a while, and the visitor came into it from outside."""


class Volumes:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._volumes: Mapping[int, Volume] = {}
        self._keys: list[int] = []
        self._round = np.zeros((0, 3), np.bool_)
        self._boxes = np.zeros((0, 6))
        """The centre and half size of each, at the last check."""
        self._changed_at = np.zeros(0)
        self._inside: set[int] = set()
        self._point: Vec3 | None = None
        self._to_nearest_edge = self._due = 0.0

    def watch(self, volumes: Mapping[int, Volume]) -> None:
        self._inside = {key for key in self._inside if volumes.get(key) == self._volumes[key]}
        self._volumes = volumes
        rows = {key: row for row, key in enumerate(self._keys)}
        self._keys = sorted(volumes)
        self._round = np.array([volumes[k].round_axes for k in self._keys], np.bool_).reshape(-1, 3)
        old = [rows.get(key, -1) for key in self._keys]  # a new one takes the row added here
        self._boxes = np.vstack([self._boxes, np.full(6, np.inf)])[old]
        self._changed_at = np.append(self._changed_at, 0.0)[old]
        self._due = 0.0

    def is_due(self, point: Vec3, time: float) -> bool:
        if not self._keys:
            return False
        moved = math.dist(point, self._point) if self._point else math.inf
        return time >= self._due or moved > self._to_nearest_edge

    def check(self, point: Vec3, time: float) -> list[Crossing]:
        """Returns what the point has left since the last check, and then what it has entered."""
        scene = self._scene
        slots = as_slots([scene.slots.get(key, -1) for key in self._keys])
        reach, boxes, self._to_nearest_edge = measure(scene, slots, self._round, point)
        changed = np.abs(boxes - self._boxes).max(axis=1) > _LEAST_CHANGE
        self._boxes[changed] = boxes[changed]
        self._changed_at[changed] = time or -math.inf  # what is there on arrival has always been
        inside = {self._keys[row]: row for row in np.flatnonzero(reach <= 1).tolist()}
        crossings = [Crossing(key, False) for key in sorted(self._inside - inside.keys())]
        if entered := sorted(inside.keys() - self._inside):
            was_outside = measure(scene, slots, self._round, self._point or point).reach > 1
            approached = was_outside & (self._changed_at <= time - STILL_SECONDS)
            crossings += (Crossing(key, True, bool(approached[inside[key]])) for key in entered)
        self._inside, self._point, self._due = set(inside), point, time + _LONGEST_REST
        return crossings
