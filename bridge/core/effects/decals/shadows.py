"""A soft, dark blob under each walker."""

import math
from collections.abc import Sequence

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.effects.decals.footprints import FARTHEST
from worldbridge.core.effects.decals.layer import Decal, Decals, Group
from worldbridge.core.effects.decals.projector import ProjectionBox
from worldbridge.core.effects.types import Walker

_RADIUS, _ABOVE, _BELOW = 0.42, 0.5, 1.5
_LEAST_MOVE = 0.005
_LEVEL = (1.0, 0.0, 0.0), UP, (0.0, 0.0, 1.0)


class BlobShadows:
    def __init__(self, decals: Decals) -> None:
        self._decals = decals
        self._shadows: dict[int | str | None, Decal] = {}

    def tick(self, eyes: Vec3, walkers: Sequence[Walker]) -> None:
        before, self._shadows = self._shadows, {}
        for walker in walkers if self._decals.settings.blob_shadows else ():
            if walker.blob_shadow and math.dist(walker.feet, eyes) <= FARTHEST:
                self._shadows[walker.id] = self._follow(walker, before.pop(walker.id, None))
        for shadow in before.values():
            self._decals.remove(shadow)

    def _follow(self, walker: Walker, shadow: Decal | None) -> Decal:
        if shadow and math.dist(shadow.box.centre, walker.feet) < _LEAST_MOVE:
            return shadow
        radius = _RADIUS * max(walker.scale, 0.0)
        low, high = (-radius, -_BELOW, -radius), (radius, _ABOVE, radius)
        box = ProjectionBox(maths.vec3(walker.feet), _LEVEL, low, high)
        shadow = shadow or Decal(Group.SHADOWS, box, "shadow", (0, 0, 0, 100))
        shadow.box = box
        if walker.id is None:
            self._decals.stamp(shadow)
        else:
            self._decals.queue(shadow)
        return shadow
