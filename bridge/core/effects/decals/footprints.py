"""Footprints, in snow and sand, and the noise of feet on anything."""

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
from worldbridge.core.effects.substances import inherited, is_liquid, material_of
from worldbridge.core.effects.types import Footprint, Noise, Walker
from worldbridge.core.physics import queries
from worldbridge.scene_sync.components.recipe import Hit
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
_SOFTEST_LANDING, _HARD_LANDING = 2.0, 6.0
"""In m/s."""


def fade_of(birth: float) -> tuple[float, float]:
    """Returns a print's fade times. It holds until a linear fade would fall below `OPACITY`."""
    return birth + LIFETIME * (1 - OPACITY / 255), birth + LIFETIME


class Footprints:
    def __init__(self, scene: Scene, decals: Decals, bursts: Bursts, noises: deque[Noise]) -> None:
        self._noises = noises
        self._scene, self._decals, self._bursts = scene, decals, bursts
        self._gaits: dict[int | str | None, Gait] = {}
        self._landings: deque[tuple[Walker, Side, Vec3]] = deque(maxlen=128)

    def tick(self, time: float, eyes: Vec3, walkers: Sequence[Walker]) -> list[Footprint]:
        self._gaits = {w.id: self._gaits.get(w.id) or Gait(w.feet, w.feet) for w in walkers}
        falls: list[tuple[Walker, float]] = []
        for walker in walkers:
            gait = self._gaits[walker.id]
            landing = gait.advance(walker)
            if gait.fall and (speed := gait.touch_down(walker)) > _SOFTEST_LANDING:
                falls.append((walker, speed / _HARD_LANDING))
            if landing and math.dist(landing[1], eyes) <= FARTHEST:
                add = self._landings.appendleft if walker.id is None else self._landings.append
                add((walker, *landing))
        for walker, strength in falls[:_LANDINGS_IN_A_TICK]:
            self._sound("landing", walker, walker.feet, self._floor_under(walker), strength)
        count = min(len(self._landings), _LANDINGS_IN_A_TICK)
        made = [self.land(*self._landings.popleft(), time, eyes) for _ in range(count)]
        return [footprint for footprint in made if footprint]

    def land(
        self, walker: Walker, foot: Side, at: Vec3, time: float, eyes: Vec3
    ) -> Footprint | None:
        floor = self._floor_under(walker)
        self._sound("step", walker, at, floor, 1.0)
        surface = "" if floor is None else inherited(self._scene, floor, "surface")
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

    def _sound(
        self, kind: Hit, walker: Walker, at: Vec3, floor: int | None, strength: float
    ) -> None:
        if floor is not None:
            material = inherited(self._scene, floor, "surface") or material_of(self._scene, floor)
            self._noises.append(Noise(kind, material, at, min(strength, 1.0), walker.id is None))

    def _floor_under(self, walker: Walker) -> int | None:
        scene, knees = self._scene, maths.add(walker.feet, UP, _KNEE_HEIGHT)
        floor = queries.cast(
            scene,
            knees,
            (0.0, -1.0, 0.0),
            _KNEE_HEIGHT + HEIGHT_RANGE,
            accept=lambda slot: not is_liquid(scene, slot),
        )
        return floor.slot if floor else None
