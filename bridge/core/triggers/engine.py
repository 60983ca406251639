"""Fires triggers in order, through their gates, and runs their actions."""

import math
from typing import Any, NamedTuple

import msgspec

from worldbridge.base.vectors import Vec3
from worldbridge.core.events import HostCall, TriggerEvent
from worldbridge.core.triggers.host import HostActions, Inventory
from worldbridge.core.triggers.table import TriggerTable
from worldbridge.core.triggers.tweens import Tweens
from worldbridge.scene_sync.components.triggers import (
    Animate,
    Click,
    Host,
    SetVisibility,
    ShowText,
    Teleport,
    Travel,
    Trigger,
)
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene


class Prompt(NamedTuple):
    slot: int
    text: str


class Outcome(msgspec.Struct):
    """What one tick's triggers did, and ask of the visitor. Of each kind, the last wins."""

    events: list[TriggerEvent] = []
    caption: ShowText | None = None
    teleport: Vec3 | None = None
    travel: str | None = None


class Triggers:
    def __init__(self, scene: Scene, host: HostActions, inventory: Inventory) -> None:
        self._scene, self._host, self._items = scene, host, inventory.items
        self._table = TriggerTable(scene)
        self._clicked: list[tuple[int, int]] = []
        self.tweens = Tweens(scene)
        self.reach = 1.0
        """Multiplies how far clicks reach: a giant has long arms."""

    def clickable(self, slot: int) -> int | None:
        """The entity, or its nearest ancestor, that has a click trigger."""
        scene = self._scene
        if not scene.shown[slot]:
            return None
        while slot >= 0:
            if any(isinstance(t.on, Click) for t in scene.values["triggers"][slot] or ()):
                return slot
            slot = int(scene.links[slot, PARENT])
        return None

    def would_answer(self, slot: int, eyes: Vec3) -> bool:
        """Whether a click on a clickable entity would be in reach of a trigger."""
        distance = math.dist(eyes, self._scene.position(slot))
        return any(distance <= on.max_distance * self.reach for on in self._table.clicks(slot))

    def click(self, slot: int) -> None:
        """It takes effect in the next tick."""
        if (target := self.clickable(slot)) is not None:
            self._clicked.append((target, int(self._scene.generation[target])))

    def prompts(self) -> list[Prompt]:
        """Of the triggers that a click would now fire."""
        table, found = self._table, []
        for row in table.in_reach:
            slot, trigger = table.slot(row), table.trigger(row)
            usable = table.armed(row) and self._scene.shown[slot] and self._has_item(trigger)
            if usable and isinstance(trigger.on, Click) and trigger.on.prompt:
                found.append(Prompt(slot, trigger.on.prompt))
        return found

    def tick(self, time: float, eyes: Vec3, touched: list[int]) -> Outcome:
        table, outcome = self._table, Outcome()
        clicked = [slot for slot, age in self._clicked if self._scene.generation[slot] == age]
        self._clicked = []
        for row in table.sweep(time, eyes, clicked, touched, self.reach):
            if table.armed(row) and self._has_item(table.trigger(row)):
                table.fired(row, time)
                self._act(row, time, eyes, outcome)
        return outcome

    def _has_item(self, trigger: Trigger) -> bool:
        return trigger.requires_item is None or trigger.requires_item in self._items

    def _act(self, row: int, time: float, eyes: Vec3, outcome: Outcome) -> None:
        scene, slot = self._scene, self._table.slot(row)
        entity = scene.values["name"][slot] or str(scene.values["id"][slot])
        details: dict[str, Any]
        match action := self._table.trigger(row).action:
            case ShowText():
                outcome.caption, details = action, {"action": "show_text", "text": action.text}
            case SetVisibility(change):
                visible = not scene.visible[slot] if change == "toggle" else change == "show"
                scene.write(slot, visible=visible)
                if change == "remove":
                    self._table.spend_all(slot)
                details = {"action": change}
            case Animate():
                self.tweens.begin(slot, action, time)
                details = {"action": "animate"}
            case Teleport():
                outcome.teleport, details = action.destination, {"action": "teleport"}
            case Travel():
                outcome.travel = action.address
                details = {"action": "travel", "address": action.address}
            case Host():
                call = HostCall(entity, action.name, _parsed(action.args))
                self._host.run(slot, call, eyes)
                details = {"action": "host", "name": call.name, "args": call.args}
        on = self._table.event_name(row)
        outcome.events.append(TriggerEvent(round(time, 4), entity, on, **details))


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
