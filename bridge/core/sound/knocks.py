"""Hears falling bodies and debris hit things. A hit is a sudden loss of speed."""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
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
        scene, slots = self._scene, self._physics.awake.slots
        if not (len(slots) or len(self._were_moving)):
            return None
        self._velocities = grown(self._velocities, scene.count)
        velocities = self._physics.awake.moves / TICK
        hardest, loss = hardest_hit(slots, velocities, self._were_moving, self._velocities)
        self._were_moving = slots
        if loss < _SOFTEST:
            return None
        slot = int(slots[hardest])
        size = float(np.ptp(scene.boxes[slot], axis=0).max())
        strength = min(loss / _HARDEST, 1.0) * min(size / _FULL_SIZE, 1.0)
        return Noise("blow", material_of(scene, slot), scene.position(slot), strength)


@kernel
def hardest_hit(
    slots: Slots, velocities: NDArray[np.float64], were_moving: Slots, known: NDArray[np.float64]
) -> tuple[int, float]:
    """Returns which of the slots lost the most speed, and how much. It updates `known`."""
    hardest, most = -1, 0.0
    for index in range(len(slots)):
        slot, along, squared = slots[index], 0.0, 0.0
        for i in range(3):
            along += (known[slot, i] - velocities[index, i]) * known[slot, i]
            squared += known[slot, i] * known[slot, i]
        loss = along / max(math.sqrt(squared), 1e-9)
        if loss > most:
            hardest, most = index, loss
    for slot in were_moving:
        for i in range(3):
            known[slot, i] = 0.0
    for index in range(len(slots)):
        for i in range(3):
            known[slots[index], i] = velocities[index, i]
    return hardest, most
