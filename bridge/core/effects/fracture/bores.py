"""Bores: the prism that a shot takes out of a subject, and the plug that flies from the hole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.cutting import across, cut
from worldbridge.core.effects.fracture.fragment import Face, Fragment, divide
from worldbridge.core.effects.fracture.polygons import Floats, planes_of
from worldbridge.core.effects.seeded_random import random_at, seed_of
from worldbridge.core.effects.settings import FractureSettings

LEAST_RADIUS = 0.01


@dataclass(frozen=True)
class Bore:
    start: Vec3
    end: Vec3
    radius: float
    sides: int = 8
    jaggedness: float = 0.35
    flare: float = 0.25
    shatter: int = 4

    def __post_init__(self) -> None:
        if not LEAST_RADIUS <= self.radius < math.inf:
            raise WorldbridgeError(f"a bore's radius must be at least {LEAST_RADIUS}")
        if not 3 <= self.sides <= 24:
            raise WorldbridgeError("a bore must have 3 to 24 sides")
        if not any(self.direction):
            raise WorldbridgeError("a bore must have some length")

    @property
    def direction(self) -> Vec3:
        return maths.unit(maths.subtract(self.end, self.start))

    def planes(self) -> Floats:
        """Returns the planes of its ends and then its walls, as outward normals and offsets."""
        axis, start = np.array(self.direction), np.array(self.start)
        u, v = across(self.direction)
        angles = np.arange(self.sides) * math.tau / self.sides
        outwards = np.outer(np.cos(angles), u) + np.outer(np.sin(angles), v)
        bites = min(max(self.jaggedness, 0), 1) * random_at(self.start, "bore").random(self.sides)
        gaps = self.radius * math.cos(math.pi / self.sides) * (1 - bites)
        slopes = gaps * min(max(self.flare, 0), 1) / math.dist(self.start, self.end)
        normals = np.vstack([-axis, axis, outwards - np.outer(slopes, axis)])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        points = np.vstack([start, self.end, start + outwards * gaps[:, None]])
        return np.column_stack([normals, (normals * points).sum(axis=1)])


class Ejecta(NamedTuple):
    """The pieces of a plug. They are kept apart, or they would bond back into the hole."""

    pieces: list[Fragment]
    exit: Vec3
    direction: Vec3
    area: float
    """The area of the plug's cut faces."""


def drill(
    fragments: Sequence[Fragment], bore: Bore, settings: FractureSettings
) -> Work[tuple[list[Fragment], Ejecta | None]]:
    """Returns the fragments left around the bore, and the ejecta unless it missed."""
    planes = bore.planes()
    left, plugs = [], []
    for fragment in fragments:
        shards, plug = yield from _subtract(fragment, planes)
        left += shards
        plugs += [plug] if plug else []
    if not plugs:
        return left, None
    area = depth = 0.0
    for plug in plugs:
        area += planes_of(*plug.cell[:3])[plug.cell.tags == Face.BORE.value, 4].sum()
        depth = max(depth, ((plug.cell.vertices - bore.start) @ bore.direction).max())
    tree = yield from cut(plugs, min(max(bore.shatter, 1), 12), seed_of(bore), settings)
    way_out = maths.add(bore.start, bore.direction, float(depth))
    return left, Ejecta(tree.frontier(), way_out, bore.direction, float(area))


def _subtract(whole: Fragment, planes: Floats) -> Work[tuple[list[Fragment], Fragment | None]]:
    """Splits a fragment into the shards outside the planes and the plug inside them."""
    shards, plug = [], whole
    yield 25
    if ((planes[:, :3] @ whole.cell.vertices.T).min(axis=1) >= planes[:, 3]).any():
        return [whole], None
    for plane in planes:
        normal, offset = plane[:3].copy(), float(plane[3])
        if halves := divide(plug, normal, offset, Face.BORE):
            shards.append(halves[0])
            plug = halves[1]
        elif normal @ plug.centre > offset:
            return [whole], None
        yield 30 + 0.08 * plug.size
    return shards, plug
