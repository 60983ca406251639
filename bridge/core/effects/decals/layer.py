"""Every decal in a world: projected once, kept under one budget, and drawn as one batch.

A receiver is an entity that a decal lies on. Each tick checks a few receivers, and projects again
the decals on any that has moved or changed. Vertices are stored relative to an origin near the
visitor, so that they stay precise as 32-bit floats.
"""

import heapq
import itertools
import math
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import ONE, ZERO, Vec3
from worldbridge.core.effects.decals.atlas import atlas, place_of
from worldbridge.core.effects.decals.projector import Floats, ProjectionBox, pack_vertices, project
from worldbridge.core.effects.settings import DecalSettings
from worldbridge.core.effects.substances import is_fixed, is_liquid
from worldbridge.core.physics import queries
from worldbridge.scene_sync.graph.frame import DECAL_VERTEX, DecalBatch
from worldbridge.scene_sync.graph.scene import Scene

NEVER = (1e30, 2e30)
"""The fade times of a decal that never fades."""
_PROJECTIONS_IN_A_TICK = 4
_FARTHEST_FROM_ORIGIN = 256.0
_TRIANGLE_BYTES = 3 * DECAL_VERTEX.itemsize
_SLIDE, _FEW_TRIANGLES = 0.3, 128
"""Where the ground has few triangles, a shadow moves this far before they are gathered again."""


class Group(IntEnum):
    """The kinds of decal, in the order in which they are drawn."""

    OTHERS_PRINTS = 0
    OWN_PRINTS = 1
    MARKS = 2
    POOLS = 3
    SHADOWS = 4
    RINGS = 5


_MOST_PRINTS = {Group.OWN_PRINTS: 64, Group.OTHERS_PRINTS: 512}
_EVICTION_ORDER = (Group.MARKS, Group.OTHERS_PRINTS, Group.RINGS, Group.OWN_PRINTS, Group.POOLS)


class Ground(NamedTuple):
    """The triangles in and around a box."""

    box: ProjectionBox
    corners: Floats
    receivers: tuple[int, ...]

    def covers(self, box: ProjectionBox) -> bool:
        return box[1:] == self.box[1:] and math.dist(box.centre, self.box.centre) <= _SLIDE


@dataclass(eq=False, slots=True)
class Decal:
    group: Group
    box: ProjectionBox
    picture: str
    colour: tuple[int, int, int, int]
    """The colour as sRGB bytes, with alpha."""
    fade: tuple[float, float] = NEVER
    """The world times at which it starts to fade, and is gone."""
    mirrored: bool = False
    vertices: bytes = b""
    receivers: tuple[int, ...] = ()
    ground: Ground | None = None
    """Kept for a shadow, which moves a little in every tick."""


def _slides(decal: Decal) -> bool:
    return decal.group == Group.SHADOWS and len(decal.vertices) <= _FEW_TRIANGLES * _TRIANGLE_BYTES


class Decals:
    def __init__(self, scene: Scene, settings: DecalSettings) -> None:
        self.settings = settings
        self.groups: tuple[dict[Decal, None], ...] = tuple({} for _ in Group)
        """The decals of each group, oldest first."""
        self._scene = scene
        self._origin = ZERO
        self._bytes = 0
        self._batch: DecalBatch | None = None
        self._unprojected: dict[Decal, None] = {}
        self._expiries: list[tuple[float, int, Decal]] = []
        self._serials = itertools.count()
        self._receivers: Counter[int] = Counter()
        self._states: dict[int, bytes] = {}
        self._checks: list[int] = []

    @property
    def busy(self) -> bool:
        return bool(self._unprojected)

    @property
    def batch(self) -> DecalBatch | None:
        if self._batch is None and self._bytes:
            data = b"".join([decal.vertices for group in self.groups for decal in group])
            self._batch = DecalBatch(np.frombuffer(data, DECAL_VERTEX), self._origin, atlas())
        return self._batch

    def stamp(self, decal: Decal) -> bool:
        """Adds or moves a decal at once. Without ground to lie on, it is dropped."""
        self._unprojected.pop(decal, None)
        self._fill(decal, *self._projected(decal))
        if not decal.vertices:
            self.remove(decal)
            return False
        if decal not in self.groups[decal.group]:
            self._admit(decal)
        while self._bytes > self.settings.max_triangles * _TRIANGLE_BYTES:
            oldest = (old for group in _EVICTION_ORDER for old in self.groups[group])
            self.remove(next(oldest, decal))
        return bool(decal.vertices)

    def queue(self, decal: Decal) -> None:
        """Adds or moves a decal when a tick has time for it."""
        self._unprojected[decal] = None
        if len(self._unprojected) > self.settings.max_decals + sum(map(len, self.groups)):
            self.remove(next(iter(self._unprojected)))

    def remove(self, decal: Decal) -> None:
        self._fill(decal, b"", ())
        decal.ground = None
        self.groups[decal.group].pop(decal, None)
        self._unprojected.pop(decal, None)

    def tick(self, time: float, eyes: Vec3) -> None:
        if math.dist(eyes, self._origin) > _FARTHEST_FROM_ORIGIN:
            self._move_origin(maths.vec3([round(axis) for axis in eyes]))
        while self._expiries and self._expiries[0][0] <= time:
            self.remove(heapq.heappop(self._expiries)[2])
        self._check_receivers()
        for decal in list(itertools.islice(self._unprojected, _PROJECTIONS_IN_A_TICK)):
            self.stamp(decal)

    def _receives(self, slot: int) -> bool:
        return is_fixed(self._scene, slot) and not is_liquid(self._scene, slot)

    def _projected(self, decal: Decal) -> tuple[bytes, tuple[int, ...]]:
        box, ground = decal.box, decal.ground
        if not (ground and ground.covers(box)):
            wider = self._gather(box, _SLIDE) if _slides(decal) else None
            decal.ground = wider if wider and len(wider.corners) <= 4 * _FEW_TRIANGLES else None
            ground = decal.ground or self._gather(box, 0.0)
        if not (ground and ground.receivers):
            return b"", ()
        rows = project(ground.corners, box)
        shift = maths.subtract(box.centre, self._origin)
        place, ramp = place_of(decal.picture, decal.mirrored), decal.group == Group.SHADOWS
        fade = float(decal.fade[0]), float(decal.fade[1])
        vertices: bytes = pack_vertices(rows, shift, place, decal.colour, fade, ramp).tobytes()
        return vertices, ground.receivers

    def _gather(self, box: ProjectionBox, margin: float) -> Ground | None:
        low, high = box.bounds()
        low, high = maths.add(low, ONE, -margin), maths.add(high, ONE, margin)
        patches = queries.triangles_in(self._scene, low, high, accept=self._receives)
        if sum(len(patch.corners) for patch in patches) > self.settings.max_triangles // 4:
            return None
        corners = np.concatenate([patch.corners for patch in patches] or [np.empty((0, 3, 3))])
        return Ground(box, corners, tuple(patch.slot for patch in patches))

    def _fill(self, decal: Decal, vertices: bytes, receivers: tuple[int, ...]) -> None:
        """Replaces a decal's vertices and receivers, and keeps the totals in step."""
        if receivers != decal.receivers:
            self._count_receivers(receivers, decal.receivers)
        if vertices != decal.vertices:
            self._bytes += len(vertices) - len(decal.vertices)
            self._batch = None
        decal.vertices, decal.receivers = vertices, receivers

    def _count_receivers(self, added: tuple[int, ...], dropped: tuple[int, ...]) -> None:
        for slot in added:
            self._receivers[slot] += 1
            if slot not in self._states:
                self._states[slot] = self._state_of(slot)
        for slot in dropped:
            self._receivers[slot] -= 1
            if not self._receivers[slot]:
                del self._receivers[slot], self._states[slot]

    def _admit(self, decal: Decal) -> None:
        group = self.groups[decal.group]
        group[decal] = None
        if decal.fade != NEVER:
            heapq.heappush(self._expiries, (decal.fade[1], next(self._serials), decal))
        if decal.group not in (Group.POOLS, Group.SHADOWS):  # their owners limit these
            while len(group) > _MOST_PRINTS.get(decal.group, self.settings.max_decals):
                self.remove(next(iter(group)))

    def _state_of(self, slot: int) -> bytes:
        scene = self._scene
        facts = scene.shown[slot], scene.generation[slot], id(scene.renderables.of(slot).model)
        return b"".join(
            [scene.world[slot].tobytes(), scene.fit[slot].tobytes(), b"%d %d %d" % facts]
        )

    def _check_receivers(self) -> None:
        """Checks the next few receivers, and queues the decals on any that has changed."""
        self._checks = self._checks or list(self._states)
        checked, self._checks = self._checks[:16], self._checks[16:]
        for slot in checked:
            if slot in self._states and (state := self._state_of(slot)) != self._states[slot]:
                self._states[slot] = state
                for decal in itertools.chain(*self.groups):
                    if slot in decal.receivers:
                        self._unprojected[decal] = decal.ground = None

    def _move_origin(self, origin: Vec3) -> None:
        shift, self._origin = maths.subtract(self._origin, origin), origin
        decals = [decal for group in self.groups for decal in group]
        data = bytearray().join(decal.vertices for decal in decals)
        np.frombuffer(data, DECAL_VERTEX)["position"] += shift
        start, self._batch = 0, None
        for decal in decals:
            end = start + len(decal.vertices)
            decal.vertices, start = bytes(data[start:end]), end
