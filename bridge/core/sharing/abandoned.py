"""Takes over what a guest was moving when they went, so that it falls for everybody."""

import numpy as np

from worldbridge.core.context import Context
from worldbridge.core.frame import Frame
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.own import OwnThings
from worldbridge.scene_sync.source.moves import MOST_MOVES
from worldbridge.scene_sync.source.sharing import Abandoned

_PATIENCE = 5.0
"""How many seconds a thing is waited for, to arrive and to stop."""


class AbandonedThings:
    def __init__(self, context: Context) -> None:
        self._scene, self._physics, self._frame = context.scene, context.physics, context.frame
        self._keys, self._own = context.get(ThingKeys), context.get(OwnThings)
        self._waiting, self._until = np.zeros(0, np.int64), 0.0

    def add(self, event: Abandoned) -> None:
        self._waiting = np.union1d(self._waiting, np.array(event.things, np.int64))[:MOST_MOVES]
        self._until = self._frame.time + _PATIENCE

    def tick(self, frame: Frame) -> None:
        if not len(self._waiting):
            return
        slots = self._keys.slots_of(self._waiting)
        due = slots >= 0
        due[due] = ~self._scene.claimed[slots[due]]
        self._waiting = self._waiting[~due & (frame.time < self._until)]
        for slot in slots[due].tolist():
            if slot in self._physics.debris:
                self._own.wake(slot)
            elif self._physics.is_dynamic(slot):
                self._own.set_moving(slot)
