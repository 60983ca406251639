"""Hears falling bodies and debris hit things. A hit is a sudden loss of speed."""

import numpy as np

from worldbridge.core.effects.substances import material_of
from worldbridge.core.effects.types import Noise
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.graph.columns import NO_SLOTS, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene

_SOFTEST, _HARDEST = 0.8, 7.0
"""Losses of speed in one tick, in m/s."""
_FULL_SIZE = 0.6
"""A body that is smaller across than this is quieter."""


class Knocks:
    def __init__(self, scene: Scene, physics: Physics) -> None:
        self._scene, self._physics = scene, physics
        self._velocities = np.zeros((0, 3))
        self._were_moving: Slots = NO_SLOTS

    def tick(self) -> Noise | None:
        """Returns the hardest hit of this tick."""
        scene, slots = self._scene, self._physics.moving
        if not (len(slots) or len(self._were_moving)):
            return None
        self._velocities = grown(self._velocities, scene.count)
        before, now = self._velocities[slots], self._physics.last_moves() / TICK
        self._velocities[self._were_moving] = 0
        self._velocities[slots], self._were_moving = now, slots
        speeds = np.sqrt(np.einsum("ni,ni->n", before, before))
        losses = np.einsum("ni,ni->n", before - now, before) / np.maximum(speeds, 1e-9)
        if losses.max(initial=0) < _SOFTEST:
            return None
        slot = int(slots[losses.argmax()])
        size = float(np.ptp(scene.boxes[slot], axis=0).max())
        strength = min(float(losses.max()) / _HARDEST, 1.0) * min(size / _FULL_SIZE, 1.0)
        return Noise("blow", material_of(scene, slot), scene.position(slot), strength)
