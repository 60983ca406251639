"""Asks a shared room for what the visitor does, and carries out what the room announces."""

from contextlib import suppress
from functools import partial

import numpy as np
from msgspec import structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.core.context import Context
from worldbridge.core.effects.decals.layer import Group
from worldbridge.core.effects.decals.marks import kind_named
from worldbridge.core.effects.effects import LEAST_TO_BREAK, Effects
from worldbridge.core.effects.host_actions import DecalArgs, EffectActions
from worldbridge.core.effects.types import Impact
from worldbridge.core.events import SharedBlowDue
from worldbridge.core.frame import Frame
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.grab.own import OwnThings
from worldbridge.core.sharing.breaks import SharedBreaks
from worldbridge.core.sharing.changes import SharedChanges
from worldbridge.core.sharing.marks import SharedMarks
from worldbridge.core.sharing.pieces import Pieces
from worldbridge.core.triggers.engine import SharedTriggerDue, Triggers
from worldbridge.core.triggers.host import HostActions
from worldbridge.core.triggers.tasks import Task, task_of
from worldbridge.scene_sync.components.triggers import Host, Proximity, Start, Timer
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.source.sharing import (
    Blow,
    Denied,
    Fire,
    Fired,
    FractureArgs,
    Hit,
    Restored,
    Sharing,
)

_PROXIMITY_PAUSE = 0.2
"""The room fires a `proximity` trigger no more often than this, in seconds."""


class Replica:
    def __init__(self, context: Context) -> None:
        scene, frame = self._scene, self._frame = context.scene, context.frame
        self._physics, self._effects = context.physics, context.get(Effects)
        self._triggers, self._host = context.get(Triggers), context.get(HostActions)
        self._actions, self._others = context.get(EffectActions), context.get(OthersThings)
        self._table = self._triggers.table
        keys, own = context.get(ThingKeys), context.get(OwnThings)
        pieces = Pieces(scene, self._effects.breaker.debris, keys, own, self._others)
        self.breaks = SharedBreaks(scene, self._effects, pieces)
        self.changes = SharedChanges(scene, frame, self._triggers, self._others)
        self.marks = SharedMarks(scene, self._effects.layer)

    def ask_to_fire(self, due: SharedTriggerDue) -> None:
        scene, table, frame, (row, task) = self._scene, self._table, self._frame, due
        fire, trigger = Fire(int(scene.key[table.slot(row)]), table.index(row)), table.trigger(row)
        if isinstance(trigger.on, Proximity):
            table.cool_down(row, frame.tick_time + _PROXIMITY_PAUSE)
        match task.action:
            case Host("fracture" | "decal") as action:
                call = self._triggers.call_of(task.slot, action)
                self._host.run(task.slot, call, frame, partial(self._ask_with_place, fire))
                return
            case Host():
                pass
            case _:
                # Every guest asks for these, and most are refused.
                routine = isinstance(trigger.on, Start | Timer) or (
                    isinstance(trigger.on, Proximity) and not trigger.once
                )
                if not (routine or self.breaks.is_broken(int(scene.key[task.slot]))):
                    self.changes.guess(task)
        frame.emit(fire)

    def ask_to_strike(self, due: SharedBlowDue) -> None:
        """The blow is felt, heard and seen at once. Its pieces or its mark wait for the room."""
        effects = self._effects
        breakable = effects.can_break(due.impact.slot, as_authored=True)
        impact, breaks = effects.judge(due.impact, breakable=breakable)
        if self._scene.key[impact.slot] < 0:
            effects.strike(impact)
        else:
            effects.show_hit(impact, breaks)
            self._frame.emit(self._blow_of(impact, breaks))

    def on_sharing(self, event: Sharing) -> None:
        self._frame.shared, effects = event.shared, self._effects
        if event.shared:
            effects.breaker.share()
        if event.restored:  # this includes what the visitor did while the room was out of reach
            effects.scheduler.clear()
            self.breaks.mend_all()
            effects.breaker.debris.remove()
            self.marks.remove(self._scene.slots)
            for decal in [*effects.layer.groups[Group.MARKS], *effects.layer.groups[Group.RINGS]]:
                effects.layer.remove(decal)
            self._others.forget_all()
            self._restore(self._scene.served_slots())

    def on_restored(self, event: Restored) -> None:
        keys, slots = {key for key in event.entities if key >= 0}, self._scene.slots
        self.breaks.mend(keys)
        self.marks.remove(keys)
        self._others.forget_moves(keys)
        self._restore(as_slots([slots[key] for key in keys if key in slots]))

    def on_fired(self, event: Fired) -> None:
        if (row := self._row_of(event.entity, event.trigger)) is None:
            return
        frame, task = self._frame, self._task_of(row)
        match task:
            case Task(slot, Host("decal") as action):
                call = self._triggers.call_of(slot, action)
                self._host.run(slot, call, frame, partial(self._leave_decal, event))
            case Task(_, Host("play_sound")) if not event.past:
                self._triggers.run(task, frame)
        if not event.past:
            self._triggers.report(row, frame)
            if not event.own:
                self._table.cool_down(row, frame.tick_time + self._table.trigger(row).cooldown)

    def on_hit(self, hit: Hit) -> None:
        blow, effects = hit.blow, self._effects
        if (slot := self._scene.slots.get(blow.entity)) is None or blow.entity < 0:
            return
        self._scene.update()  # the entity may have come in the same delta, and not be placed yet
        impact = Impact(
            slot, blow.point, blow.direction, blow.normal, blow.strength, blow.kind, blow.sweep
        )
        impact, _ = effects.judge(impact, breakable=True)
        breaks = hit.number > 0 and impact.strength >= LEAST_TO_BREAK
        if not (hit.own or hit.past):
            effects.show_hit(impact, breaks)
        if breaks:
            self.changes.undo_guess(blow.entity)
            self.breaks.add(hit, impact)
        else:
            self.marks.add(blow.entity, effects.mark_hit(impact, hit.age))

    def on_denied(self, event: Denied) -> None:
        if event.trigger is None or (row := self._row_of(event.entity, event.trigger)) is None:
            return
        if task := self._task_of(row):
            self.changes.undo_guess(int(self._scene.key[task.slot]))
        if event.trigger not in self.changes.spent.get(event.entity, ()):
            self._table.set_armed([row], True)

    def _ask_with_place(
        self, fire: Fire, args: FractureArgs | DecalArgs, slot: int, frame: Frame
    ) -> None:
        if isinstance(args, DecalArgs):
            kind_named(args.kind)
            frame.emit(structs.replace(fire, surface=self._actions.surface_for(args, slot)))
            return
        impact = self._actions.impact_for(args, slot, frame)
        impact, breaks = self._effects.judge(impact, breakable=True)
        if self._scene.shown[impact.slot] or self._effects.breaker.remnants.of(impact.slot):
            self._effects.show_hit(impact, breaks)
        frame.emit(structs.replace(fire, blow=self._blow_of(impact, breaks=True)))

    def _leave_decal(self, event: Fired, args: DecalArgs, slot: int, _frame: Frame) -> None:
        surface = None if args.position else event.surface
        surface = surface or self._actions.surface_for(args, slot)
        self.marks.add(event.entity, self._actions.leave_decal(args, surface, event.age))

    def _blow_of(self, impact: Impact, breaks: bool) -> Blow:
        scene, slot = self._scene, impact.slot
        x, y, z, *turn = scene.local[slot, :7].tolist()
        assert impact.normal
        return Blow(
            int(scene.key[slot]),
            impact.point,
            impact.direction,
            impact.normal,
            impact.strength,
            impact.kind,
            impact.sweep,
            breaks,
            Pose((x, y, z), tuple(turn)),
            self._physics.velocity_of(slot),
            tuple(scene.world[slot].ravel().tolist()) if breaks else (),
        )

    def _restore(self, slots: Slots) -> None:
        """What is personal, such as a caption that shows once, stays as the visitor left it."""
        self.changes.restore(slots)
        for slot in slots[np.flatnonzero(self._scene.values["triggers"][slots])].tolist():
            for row in self._table.rows_of(slot):
                if (task := self._task_of(row)) and task.is_shared:
                    self._table.restart(row)

    def _row_of(self, key: int, index: int) -> int | None:
        slot = self._scene.slots.get(key)
        rows = [] if slot is None else self._table.rows_of(slot)
        return rows[index] if 0 <= index < len(rows) else None

    def _task_of(self, row: int) -> Task | None:
        with suppress(WorldbridgeError):  # whoever fires it is warned
            return task_of(self._scene, self._table.slot(row), self._table.trigger(row).action)
        return None
