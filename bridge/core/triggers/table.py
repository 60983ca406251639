"""Holds every trigger's condition and state in one array, which a kernel sweeps in each tick.

Each trigger has a row. Clicks and touches reach the kernel as flags by slot, and it returns the few
rows that are due, so Python never loops over the rest.
"""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.base.maths import vec3
from worldbridge.base.vectors import Vec3
from worldbridge.core.ticks import SLACK, TICK
from worldbridge.scene_sync.components.triggers import (
    Area,
    Click,
    Collision,
    Condition,
    Proximity,
    Start,
    Timer,
    Trigger,
)
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene

EVENT_NAMES = ("start", "timer", "click", "proximity", "collision", "area_enter", "area_exit")
_START, _TIMER, _CLICK, _PROXIMITY, _COLLISION, _ENTER, _EXIT = range(7)
_CLICKED, _TOUCHED = 1, 2
_ROW = np.dtype(
    [
        ("slot", "i4"),
        ("event", "u1"),
        ("armed", "?"),  # in use, and not spent
        ("inside", "?"),  # for `start`: it has happened
        ("prompts", "?"),
        ("amount", "f8"),  # a reach, a radius or an interval; below 0, the area is a box
        ("half_extents", "f8", 3),
        ("elapsed", "f8"),
        ("ready_at", "f8"),
    ]
)


class TriggerTable:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._edited = scene.track(Topic.TRIGGERS)
        self._rows = np.zeros(0, _ROW)
        self._free: list[int] = []
        self._by_slot: dict[int, list[int]] = {}
        self._signals = np.zeros(0, np.uint8)
        self._entries: list[tuple[int, int, int, Trigger]] = []
        """For each row: the entity's key, the trigger's index, the slot, and the trigger."""
        self.in_reach: list[int] = []
        """Rows of the armed click triggers with a prompt that the last sweep found in reach."""

    def slot(self, row: int) -> int:
        return self._entries[row][2]

    def index(self, row: int) -> int:
        """Returns the trigger's place among those of its entity."""
        return self._entries[row][1]

    def rows_of(self, slot: int) -> list[int]:
        """Returns the rows of the entity's triggers, in their order."""
        if self._edited:
            self._load(self._edited.take())
        return self._by_slot.get(slot, [])

    def trigger(self, row: int) -> Trigger:
        return self._entries[row][3]

    def event_name(self, row: int) -> str:
        return EVENT_NAMES[int(self._rows["event"][row])]

    def armed(self, row: int) -> bool:
        return bool(self._rows["armed"][row])

    def clicks(self, slot: int) -> list[Click]:
        """Returns the entity's click conditions that are not spent."""
        conditions = (self.trigger(r).on for r in self._by_slot.get(slot, ()) if self.armed(r))
        return [on for on in conditions if isinstance(on, Click)]

    def fired(self, row: int, time: float) -> None:
        trigger = self.trigger(row)
        self._rows["ready_at"][row] = time + trigger.cooldown
        self._rows["armed"][row] = not trigger.once

    def spend_all(self, slot: int) -> None:
        self.set_armed(self.rows_of(slot), False)

    def set_armed(self, rows: list[int], armed: bool) -> None:
        self._rows["armed"][rows] = armed

    def cool_down(self, row: int, until: float) -> None:
        self._rows["ready_at"][row] = max(self._rows["ready_at"][row], until)

    def restart(self, row: int) -> None:
        """Makes a trigger as it was before it first fired."""
        self._rows["armed"][row], self._rows["ready_at"][row] = True, 0
        if self._rows["event"][row] == _START:
            self._rows["inside"][row] = False

    def sweep(
        self, time: float, eyes: Vec3, clicked: list[int], touched: list[int], reach: float
    ) -> list[int]:
        """Returns the rows whose event has happened and whose cooldown is over, in firing order."""
        if self._edited:
            self._load(self._edited.take())
        if not self._by_slot:
            self.in_reach = []
            return []
        scene, rows = self._scene, self._rows[: len(self._entries)]
        signals = self._signals = grown(self._signals, scene.count)
        for slots, signal in ((clicked, _CLICKED), (touched, _TOUCHED)):
            for slot in slots:
                signals[slot] |= signal
        due, near = _sweep(rows, scene.world, scene.placed, signals, vec3(eyes), time, reach)
        for slot in clicked + touched:
            signals[slot] = 0
        self.in_reach = near.tolist()
        return sorted(due.tolist(), key=self._entries.__getitem__)

    def _load(self, slots: Slots) -> None:
        scene = self._scene
        edited = zip(slots.tolist(), scene.values["triggers"][slots].tolist(), strict=True)
        for slot, triggers in edited:
            if old := self._by_slot.pop(slot, None):
                self._rows["armed"][old] = False
                self._free += old
            for place, trigger in enumerate(triggers or ()):
                entry = (int(scene.key[slot]), place, slot, trigger)
                if not self._free:
                    self._free.append(len(self._entries))
                    self._entries.append(entry)
                    self._rows = grown(self._rows, len(self._entries))
                row, on = self._free.pop(), trigger.on
                event, amount = _event_and_amount(on)
                prompts = isinstance(on, Click) and bool(on.prompt)
                half_extents = (isinstance(on, Area) and on.half_extents) or 0
                self._rows[row] = (slot, event, True, False, prompts, amount, half_extents, 0, 0)
                self._entries[row] = entry
                self._by_slot.setdefault(slot, []).append(row)


def _event_and_amount(on: Condition) -> tuple[int, float]:
    match on:
        case Start():
            return _START, 0
        case Timer():
            return _TIMER, on.interval
        case Click():
            return _CLICK, on.max_distance
        case Proximity():
            return _PROXIMITY, on.radius
        case Collision():
            return _COLLISION, on.radius
        case Area():
            return _ENTER if on.edge == "enter" else _EXIT, -1 if on.half_extents else on.radius


@kernel
def _sweep(
    rows: NDArray[np.void],
    world: NDArray[np.float64],
    placed: NDArray[np.bool_],
    signals: NDArray[np.uint8],
    eyes: Vec3,
    time: float,
    reach: float,
) -> tuple[Slots, Slots]:
    due, near = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    due_count = near_count = 0
    for index in range(len(rows)):
        row = rows[index]
        slot, event, amount, was_inside = row["slot"], row["event"], row["amount"], row["inside"]
        if not (row["armed"] and placed[slot]):
            continue
        x, y = eyes[0] - world[slot, 0, 3], eyes[1] - world[slot, 1, 3]
        z = eyes[2] - world[slot, 2, 3]
        distance = np.sqrt(x * x + y * y + z * z) - SLACK
        if event == _START:
            happened, row["inside"] = not was_inside, True
        elif event == _TIMER:
            row["elapsed"] += TICK
            happened = 0 < amount <= row["elapsed"] + SLACK
            row["elapsed"] -= amount if happened else 0.0
        elif event == _CLICK:
            happened = distance <= amount * reach and signals[slot] & _CLICKED != 0
            if distance <= amount * reach and row["prompts"]:
                near[near_count], near_count = index, near_count + 1
        elif event == _PROXIMITY:
            happened = distance <= amount
        elif event == _COLLISION:
            row["inside"] = distance <= amount
            happened = (row["inside"] and not was_inside) or signals[slot] & _TOUCHED != 0
        else:
            x, y, z = _in_local_axes(world, slot, x, y, z)
            if amount < 0:
                half = row["half_extents"]
                inside = x <= half[0] + SLACK and y <= half[1] + SLACK and z <= half[2] + SLACK
            else:
                inside = np.sqrt(x * x + y * y + z * z) <= amount + SLACK
            happened, row["inside"] = inside != was_inside and inside == (event == _ENTER), inside
        if happened and time + SLACK >= row["ready_at"]:
            due[due_count], due_count = index, due_count + 1
    return due[:due_count], near[:near_count]


@kernel
def _in_local_axes(world: NDArray[np.float64], slot: int, x: float, y: float, z: float) -> Vec3:
    """Returns an offset's size along each of the entity's axes. A flat entity gives no number."""
    a, b, c = world[slot, 0, 0], world[slot, 0, 1], world[slot, 0, 2]
    d, e, f = world[slot, 1, 0], world[slot, 1, 1], world[slot, 1, 2]
    g, h, i = world[slot, 2, 0], world[slot, 2, 1], world[slot, 2, 2]
    volume = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
    return (
        abs(((e * i - f * h) * x + (c * h - b * i) * y + (b * f - c * e) * z) / volume),
        abs(((f * g - d * i) * x + (a * i - c * g) * y + (c * d - a * f) * z) / volume),
        abs(((d * h - e * g) * x + (b * g - a * h) * y + (a * e - b * d) * z) / volume),
    )
