"""Footprints, in snow and sand."""

import math
from collections import deque
from collections.abc import Sequence

from worldbridge.base import maths
from worldbridge.base.input import Side
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.effects.bursts import Bursts
from worldbridge.core.effects.decals.gait import Gait
from worldbridge.core.effects.decals.layer import Decal, Decals, Group
from worldbridge.core.effects.decals.projector import projection_box
from worldbridge.core.effects.substances import inherited, is_liquid
from worldbridge.core.effects.types import Footprint, Walker
from worldbridge.core.physics import queries
from worldbridge.scene_sync.graph.scene import Scene

LIFETIME = 6.0
OPACITY = 127
FARTHEST = 45.72
HEIGHT_RANGE = 0.9144
_POWDER = {"snow": (0.9, 0.92, 0.96), "sand": (0.62, 0.5, 0.32)}
"""The surfaces that take prints, and the colour of what a foot kicks up from each."""
_POWDER_SEEN_WITHIN = 6.0
_LANDINGS_IN_A_TICK = 3
_KNEE_HEIGHT = 0.4


def fade_of(birth: float) -> tuple[float, float]:
    """Returns a print's fade times. It holds until a linear fade would fall below `OPACITY`."""
    return birth + LIFETIME * (1 - OPACITY / 255), birth + LIFETIME


class Footprints:
    def __init__(self, scene: Scene, decals: Decals, bursts: Bursts) -> None:
        self._scene, self._decals, self._bursts = scene, decals, bursts
        self._gaits: dict[int | str | None, Gait] = {}
        self._landings: deque[tuple[Walker, Side, Vec3]] = deque(maxlen=128)

    def tick(self, time: float, eyes: Vec3, walkers: Sequence[Walker]) -> list[Footprint]:
        self._gaits = {w.id: self._gaits.get(w.id) or Gait(w.feet, w.feet) for w in walkers}
        for walker in walkers:
            landing = self._gaits[walker.id].advance(walker)
            if landing and math.dist(landing[1], eyes) <= FARTHEST:
                add = self._landings.appendleft if walker.id is None else self._landings.append
                add((walker, *landing))
        count = min(len(self._landings), _LANDINGS_IN_A_TICK)
        made = [self.land(*self._landings.popleft(), time, eyes) for _ in range(count)]
        return [footprint for footprint in made if footprint]

    def land(
        self, walker: Walker, foot: Side, at: Vec3, time: float, eyes: Vec3
    ) -> Footprint | None:
        surface = self._surface_under(walker)
        if surface not in _POWDER:
            return None
        if math.dist(at, eyes) <= _POWDER_SEEN_WITHIN:
            self._bursts.dust(at, UP, _POWDER[surface], 0.1 * walker.scale)
        settings, half = self._decals.settings, max(walker.scale, 0.0) / 2
        box = projection_box(
            at,
            walker.yaw,
            (settings.print_width * half, HEIGHT_RANGE, settings.print_length * half),
        )
        group = Group.OWN_PRINTS if walker.id is None else Group.OTHERS_PRINTS
        decal = Decal(group, box, "footprint", (0, 0, 0, OPACITY), fade_of(time), foot == "right")
        made = settings.footprints and self._decals.stamp(decal)
        return Footprint(foot, at, surface, walker.id) if made else None

    def _surface_under(self, walker: Walker) -> str:
        scene, knees = self._scene, maths.add(walker.feet, UP, _KNEE_HEIGHT)
        floor = queries.cast(
            scene,
            knees,
            (0.0, -1.0, 0.0),
            _KNEE_HEIGHT + HEIGHT_RANGE,
            accept=lambda slot: not is_liquid(scene, slot),
        )
        return (floor and inherited(scene, floor.slot, "surface")) or ""
