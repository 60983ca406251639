"""Fires the triggers that are due, in order, and runs their actions."""

import logging
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from worldbridge.base.errors import WorldbridgeError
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
from worldbridge.core.triggers.tasks import Task, arguments_of, task_of
from worldbridge.core.triggers.tweens import Tweens
from worldbridge.scene_sync.components.triggers import (
    Action,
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

_log = logging.getLogger(__name__)


class SharedTriggerDue(NamedTuple):
    """A trigger has passed the visitor's own gates, and the room is to decide."""

    row: int
    task: Task


class Triggers:
    def __init__(self, scene: Scene, host: HostActions, inventory: Inventory) -> None:
        self._scene, self._host, self._items = scene, host, inventory.items
        self.table = TriggerTable(scene)
        self._clicked: list[tuple[int, int]] = []
        self.tweens = Tweens(scene)
        self._touched: list[int] = []
        self._teleport: Vec3 | None = None
        self._removed: set[int] = set()
        """The entities whose removal this tick asks of the room. Their later triggers wait."""
        self.may_move_visitor: Callable[[int, Teleport | Travel], bool] = lambda slot, action: True
        """Is asked before an entity that was not clicked sends the visitor anywhere."""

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
        in_reach = any(distance <= on.max_distance * scale for on in self.table.clicks(target))
        return target if in_reach else None

    def offer_prompts(self, frame: Frame) -> None:
        """Offers the prompt of each trigger that a click would now fire."""
        table = self.table
        for row in table.in_reach:
            slot, trigger = table.slot(row), table.trigger(row)
            usable = table.armed(row) and self._scene.shown[slot] and self._has_item(trigger)
            if usable and isinstance(trigger.on, Click) and trigger.on.prompt:
                frame.prompts.append(Prompt(slot, trigger.on.prompt))

    def tick(self, frame: Frame) -> None:
        table, time, generations = self.table, frame.tick_time, self._scene.generation
        clicked = [slot for slot, generation in self._clicked if generations[slot] == generation]
        touched, self._clicked, self._touched = self._touched, [], []
        for row in table.sweep(time, frame.eyes.position, clicked, touched, _scale(frame)):
            armed = table.armed(row) and table.slot(row) not in self._removed
            if armed and self._has_item(table.trigger(row)):
                table.fired(row, time)
                self._fire(row, frame)
        self._removed.clear()
        if self._teleport:  # only the tick's last teleport happens, after all else
            frame.emit(TeleportRequested(self._teleport))
            self._teleport = None

    def run(self, task: Task, frame: Frame) -> None:
        scene, slot, time = self._scene, task.slot, frame.tick_time
        match action := task.action:
            case ShowText():
                frame.emit(CaptionRequested(action.text, time + action.seconds))
            case SetVisibility(change):
                visible = not scene.visible[slot] if change == "toggle" else change == "show"
                scene.write(slot, visible=visible)
                if change == "remove":
                    self.table.spend_all(slot)
            case Animate():
                self.tweens.begin(slot, action, time)
            case Teleport():
                self._teleport = action.destination
            case Travel():
                frame.emit(TravelRequested(action.address))
            case Host():
                self._host.run(slot, self.call_of(slot, action), frame)

    def call_of(self, slot: int, action: Host) -> HostCall:
        return HostCall(self._name_of(slot), action.name, arguments_of(action))

    def report(self, row: int, frame: Frame) -> None:
        """Emits the public event that says that a trigger has fired."""
        table, time = self.table, round(frame.tick_time, 4)
        entity, details = self._name_of(table.slot(row)), _details(table.trigger(row).action)
        frame.emit(TriggerEvent(time, entity, table.event_name(row), **details))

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

    def _fire(self, row: int, frame: Frame) -> None:
        slot, trigger = self.table.slot(row), self.table.trigger(row)
        try:
            task = task_of(self._scene, slot, trigger.action)
        except WorldbridgeError as error:
            _log.warning("the act action of '%s' failed: %s", self._name_of(slot), error)
        else:
            if (
                isinstance(task.action, Teleport | Travel)
                and not isinstance(trigger.on, Click)
                and not self.may_move_visitor(slot, task.action)
            ):
                return
            if frame.shared and task.is_shared and self._scene.key[slot] >= 0:
                frame.emit(SharedTriggerDue(row, task))
                if task.action == SetVisibility("remove") and task.slot == slot:
                    self._removed.add(slot)
                return
            self.run(task, frame)
        self.report(row, frame)

    def _name_of(self, slot: int) -> str:
        return str(self._scene.values["name"][slot] or self._scene.values["id"][slot])


def _details(action: Action) -> dict[str, Any]:
    """Returns the keys of an event line that describe an action."""
    match action:
        case ShowText():
            return {"action": "show_text", "text": action.text}
        case SetVisibility(change):
            return {"action": change}
        case Animate():
            return {"action": "animate"}
        case Teleport():
            return {"action": "teleport"}
        case Travel():
            return {"action": "travel", "address": action.address}
        case Host():
            return {"action": "host", "name": action.name, "args": arguments_of(action)}


def _scale(frame: Frame) -> float:
    """Returns the factor on a click's reach, which grows with the viewer of a tabletop."""
    return frame.rig_override.scale if frame.rig_override else 1.0
