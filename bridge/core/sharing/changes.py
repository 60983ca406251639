"""Keeps what triggers change as the room has it, and shows the visitor's own changes early.

An early change is a guess. It is undone when the room next speaks of that entity, so whether the
room agrees or refuses, the entity ends as the room says.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from worldbridge.core.frame import Frame
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.triggers.tasks import Task
from worldbridge.core.triggers.tweens import CHANNELS, Tween
from worldbridge.scene_sync.components.triggers import Animate
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import Changed


@dataclass(slots=True)
class _Guess:
    tween: Tween | None
    """The animation that ran before it."""
    before: dict[str, Any] = field(default_factory=dict)
    """The earlier value of each field that it changed."""
    armed: list[int] = field(default_factory=list)
    """The indices of the triggers that it spent."""
    began: dict[Animate, float] = field(default_factory=dict)


class SharedChanges:
    def __init__(
        self, scene: Scene, frame: Frame, triggers: Triggers, others: OthersThings
    ) -> None:
        self._scene, self._frame, self._triggers, self._others = scene, frame, triggers, others
        self._table, self._tweens = triggers.table, triggers.tweens
        self._guesses: dict[int, _Guess] = {}
        self.spent: dict[int, tuple[int, ...]] = {}
        """The indices of the triggers that the room has spent, by their entity's key."""

    def guess(self, task: Task) -> None:
        """Shows, hides or animates an entity before the room has agreed."""
        scene, table, (slot, action) = self._scene, self._table, task
        key = int(scene.key[slot])
        guess = self._guesses.setdefault(key, _Guess(self._tweens.get(slot)))
        if not isinstance(action, Animate):
            guess.before.setdefault("visible", bool(scene.visible[slot]))
            guess.armed += [table.index(row) for row in table.rows_of(slot) if table.armed(row)]
        elif channel := action.channel:
            guess.before.setdefault(channel, scene.local[slot, CHANNELS[channel]].tolist())
            guess.began[action] = self._frame.tick_time
        self._triggers.run(task, self._frame)

    def undo_guess(self, key: int) -> None:
        guess, slot = self._guesses.pop(key, None), self._scene.slots.get(key)
        if guess is None or slot is None:
            return
        self._scene.write(slot, **guess.before)
        if guess.began:
            self._tweens.stop(slot)
            if guess.tween is not None:
                self._tweens.resume(guess.tween)
        self._arm(slot, set(guess.armed).difference(self.spent.get(key, ())), armed=True)

    def on_changed(self, event: Changed) -> None:
        scene, key, animation = self._scene, event.entity, event.animation
        if (slot := scene.slots.get(key)) is None or key < 0:
            return
        began = self._frame.time - event.elapsed
        if animation and key in self._guesses:  # the visitor's own goes on without a jump
            began = min(began, self._guesses[key].began.get(animation, began))
        self.undo_guess(key)
        if event.position or event.rotation:
            self._others.forget_moves([key])
        values = {name: getattr(event, name) for name in ("visible", *CHANNELS)}
        scene.write(slot, **{name: value for name, value in values.items() if value is not None})
        self._tweens.stop(slot)
        if animation:
            self._tweens.begin(slot, animation, began)
        if event.spent:
            self.spent[key] = event.spent
            self._arm(slot, set(event.spent), armed=False)

    def restore(self, slots: Slots) -> None:
        """Gives entities the transform and the visibility that their author did."""
        scene = self._scene
        for slot in np.intersect1d(slots, list(self._tweens.running)).tolist():
            self._tweens.stop(slot)
        for key in np.intersect1d(scene.key[slots], list(self._guesses)).tolist():
            self._arm(scene.slots[key], set(self._guesses.pop(key).armed), armed=True)
        for key in np.intersect1d(scene.key[slots], list(self.spent)).tolist():
            self._arm(scene.slots[key], set(self.spent.pop(key)), armed=True)
        if len(moved := slots[(scene.local[slots] != scene.served[slots]).any(axis=1)]):
            scene.write(moved, transform=scene.served[moved])
        if len(toggled := slots[scene.visible[slots] != scene.served_visible[slots]]):
            scene.write(toggled, visible=scene.served_visible[toggled])

    def _arm(self, slot: int, indices: set[int], *, armed: bool) -> None:
        rows = [row for index, row in enumerate(self._table.rows_of(slot)) if index in indices]
        self._table.set_armed(rows, armed)
