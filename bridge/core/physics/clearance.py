"""Finds where a held thing can be let go without being inside a wall or a floor.

The thing itself goes wherever the hand does. An unseen copy follows it, but slides along what is
fixed, and that is where the thing is left.
"""

import math
from collections.abc import Callable

import numpy as np
import rapier3d as rapier

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.physics import shapes
from worldbridge.core.physics.compounds import MOST_PARTS, family_of, points_of
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.space import WALKED_ON
from worldbridge.scene_sync.graph.scene import Scene

_SHRINK = 0.006
"""The copy is this much smaller on each side, so that what rests on a floor is clear of it."""
_FIRST_TOUCH = rapier.ShapeCastOptions(1.0, _SHRINK / 2, stop_at_penetration=False)
_LIFT = 1e-3
_MOST_SLIDES = 3
_LEFT_BEHIND = 1.5
"""A copy that is stuck this far from the thing starts again from the holder's eyes."""


class Clearance:
    def __init__(
        self, scene: Scene, physics: Physics, slot: int, pose: Pose, blocks: Callable[[int], bool]
    ) -> None:
        """`blocks` says which of the entities that do not move count as walls."""
        self._space = physics.space
        family = family_of(scene, slot)
        drawn = [part for part in family if scene.shown[part] and scene.renderable[part]]
        points = points_of(scene, drawn[:MOST_PARTS] or [slot], pose)
        low, high = points.min(axis=0), points.max(axis=0)
        self.middle = maths.vec3((low + high) / 2)
        """The middle of the thing, in its own unscaled frame."""
        shrunk = np.maximum(1 - 2 * _SHRINK / np.maximum(high - low, 1e-6), 0.5)
        self._shape = shapes.hull((points - (low + high) / 2) * shrunk).build().shape
        own = set(family)
        self._walls = rapier.QueryFilter(
            rapier.QueryFilterFlags.EXCLUDE_DYNAMIC,
            WALKED_ON,
            predicate=lambda _, other: other.user_data not in own and blocks(other.user_data),
        )
        self._clear: Pose | None = None
        """The copy's middle. There is none until the thing has first been clear of everything."""

    def follow(self, pose: Pose, eyes: Vec3) -> Pose:
        """Returns the nearest pose to the thing's own at which it could be left."""
        wanted, clear = maths.compose(pose, Pose(self.middle)), self._clear
        starts = (eyes, clear.position) if clear else (wanted.position,)
        if self._fits(wanted) and any(self._sees(start, wanted.position) for start in starts):
            self._clear = wanted
            return pose
        if clear is None:
            return pose
        clear = self._slide(clear, wanted.position)
        behind = math.dist(clear.position, wanted.position)
        if behind > _LEFT_BEHIND and self._fits(restart := Pose(eyes, clear.rotation)):
            other = self._slide(restart, wanted.position)
            clear = other if math.dist(other.position, wanted.position) < behind else clear
        turned = Pose(clear.position, wanted.rotation)
        self._clear = turned if self._fits(turned) else clear
        return maths.compose(self._clear, Pose(maths.scaled(self.middle, -1)))

    def _fits(self, pose: Pose) -> bool:
        met: list[rapier.ColliderHandle] = []
        at = self._space.pose(pose.position, pose.rotation)
        self._space.world.query_pipeline.intersect_shape(at, self._shape, met.append, self._walls)
        return not met

    def _sees(self, start: Vec3, end: Vec3) -> bool:
        ray = rapier.Ray(maths.subtract(start, self._space.origin), maths.subtract(end, start))
        queries = self._space.world.query_pipeline
        return start == end or queries.cast_ray(ray, 1.0, True, self._walls) is None

    def _slide(self, start: Pose, end: Vec3) -> Pose:
        queries, position = self._space.world.query_pipeline, start.position
        way = maths.subtract(end, position)
        for _ in range(_MOST_SLIDES):
            at = self._space.pose(position, start.rotation)
            found = queries.cast_shape(at, way, self._shape, _FIRST_TOUCH, self._walls)
            if found is None:
                return Pose(maths.add(position, way), start.rotation)
            normal, when = found[1].normal1.to_tuple(), found[1].time_of_impact
            position, way = maths.add(position, way, when), maths.scaled(way, 1 - when)
            way = maths.add(way, normal, _LIFT - min(maths.dot(way, normal), 0.0))
        return Pose(position, start.rotation)
