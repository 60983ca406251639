"""Fires the triggers that are due, in order, and runs their actions."""

import math
from typing import Any

import msgspec

from worldbridge.base.vectors import Vec3
from worldbridge.core.events import (
    CaptionRequested,
    HostCall,
    TeleportRequested,
    Touched,
    TravelRequested,
    TriggerEvent,
)
from worldbridge.core.frame import Frame, Prompt
from worldbridge.core.pointers.tracing import Pointer
from worldbridge.core.triggers.host import HostActions
from worldbridge.core.triggers.inventory import Inventory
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


class Triggers:
    def __init__(self, scene: Scene, host: HostActions, inventory: Inventory) -> None:
        self._scene, self._host, self._items = scene, host, inventory.items
        self._table = TriggerTable(scene)
        self._clicked: list[tuple[int, int]] = []
        self.tweens = Tweens(scene)
        self._touched: list[int] = []
        self._teleport: Vec3 | None = None

    def click(self, slot: int) -> None:
        """Clicks an entity. Its triggers fire in the next tick, if it is then in reach."""
        if (target := self._clickable(slot)) is not None:
            self._clicked.append((target, int(self._scene.generation[target])))

    def on_touched(self, event: Touched) -> None:
        self._touched += event.slots

    def on_pointer(self, pointer: Pointer, frame: Frame) -> int | None:
        """Takes a pointer that is on an entity with a click trigger in reach."""
        if (target := self._clickable(pointer.hit.slot)) is None:
            return None
        if pointer.clicked:
            self.click(target)
        distance, scale = (
            math.dist(frame.eyes.position, self._scene.position(target)),
            _scale(frame),
        )
        in_reach = any(distance <= on.max_distance * scale for on in self._table.clicks(target))
        return target if in_reach else None

    def offer_prompts(self, frame: Frame) -> None:
        """Offers the prompt of each trigger that a click would now fire."""
        table = self._table
        for row in table.in_reach:
            slot, trigger = table.slot(row), table.trigger(row)
            usable = table.armed(row) and self._scene.shown[slot] and self._has_item(trigger)
            if usable and isinstance(trigger.on, Click) and trigger.on.prompt:
                frame.prompts.append(Prompt(slot, trigger.on.prompt))

    def tick(self, frame: Frame) -> None:
        table, time, generations = self._table, frame.tick_time, self._scene.generation
        clicked = [slot for slot, generation in self._clicked if generations[slot] == generation]
        touched, self._clicked, self._touched = self._touched, [], []
        for row in table.sweep(time, frame.eyes.position, clicked, touched, _scale(frame)):
            if table.armed(row) and self._has_item(table.trigger(row)):
                table.fired(row, time)
                self._act(row, frame)
        if self._teleport:  # only the tick's last teleport happens, after all else
            frame.emit(TeleportRequested(self._teleport))
            self._teleport = None

    def _clickable(self, slot: int) -> int | None:
        """Returns the entity, or else its nearest ancestor, that has a click trigger."""
        scene = self._scene
        if not scene.shown[slot]:
            return None
        while slot >= 0:
            if any(isinstance(t.on, Click) for t in scene.values["triggers"][slot] or ()):
                return slot
            slot = int(scene.links[slot, PARENT])
        return None

    def _has_item(self, trigger: Trigger) -> bool:
        return trigger.requires_item is None or trigger.requires_item in self._items

    def _act(self, row: int, frame: Frame) -> None:
        scene, slot, time = self._scene, self._table.slot(row), frame.tick_time
        entity = scene.values["name"][slot] or str(scene.values["id"][slot])
        details: dict[str, Any]
        match action := self._table.trigger(row).action:
            case ShowText():
                frame.emit(CaptionRequested(action.text, time + action.seconds))
                details = {"action": "show_text", "text": action.text}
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
                self._teleport, details = action.destination, {"action": "teleport"}
            case Travel():
                frame.emit(TravelRequested(action.address))
                details = {"action": "travel", "address": action.address}
            case Host():
                call = HostCall(entity, action.name, _parsed(action.args))
                self._host.run(slot, call, frame)
                details = {"action": "host", "name": call.name, "args": call.args}
        on = self._table.event_name(row)
        frame.emit(TriggerEvent(round(time, 4), entity, on, **details))


def _scale(frame: Frame) -> float:
    """Returns the factor on a click's reach, which grows with the viewer of a tabletop."""
    return frame.rig_override.scale if frame.rig_override else 1.0


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
