"""A shared world as the host keeps it: it checks each request, and says what follows from it.

It runs no physics. Its size depends on the world's, and not on how long the room has run.
"""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from worldbridge.scene_sync.components.triggers import Animate, Host, SetVisibility
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.shared.authored import AuthoredWorld, RequestError
from worldbridge.scene_sync.owf.shared.changes import EntityChanges
from worldbridge.scene_sync.owf.shared.damage import Damage
from worldbridge.scene_sync.owf.shared.frames import Event, Placed, Row, Take, is_rotation, row_of
from worldbridge.scene_sync.owf.shared.things import Things
from worldbridge.scene_sync.source.moves import Move, MoveState
from worldbridge.scene_sync.source.sharing import (
    Abandoned,
    Blow,
    Changed,
    Fire,
    Fired,
    Hit,
    Restored,
)


class SharedState:
    """`announce` is called with each event that all guests are to get."""

    def __init__(
        self, revision: Revision, things: Things, announce: Callable[[Event], None]
    ) -> None:
        self.world, self._things, self._announce = AuthoredWorld(revision), things, announce
        self._changes: dict[int, EntityChanges] = {}
        self._damage = Damage()

    def events(self, now: float) -> list[Event]:
        """What takes a late guest from the authored world to this one."""
        changed, things = self._changed(self._changes, now), self._things
        abandoned = [Abandoned(tuple(sorted(things.abandoned)))] if things.abandoned else []
        return [*changed, *self._damage.events(now), *map(Placed, things.rows.values()), *abandoned]

    def publish(self, revision: Revision) -> None:
        """Resets the entities that a save changes. A broken one takes its children with it."""
        edited, before = self.world.changed_in(revision), self.world
        self.world = AuthoredWorld(revision)
        keys = {*edited, *before.subtrees(key for key in edited if key in self._damage)}
        for key in keys:
            self._changes.pop(key, None)
            self._things.forget(key, "its author has changed it")
        if keys:
            self._restore(keys)

    def check_move(self, row: Row) -> None:
        if not row.is_valid:
            raise RequestError("its numbers are not finite, or its rotation is none")
        if row.key >= 0:
            self.world.check_movable(row.key, by_hand=row.state == MoveState.HELD)
        elif not self._damage.has_piece(row.key):
            raise RequestError("there is no such piece")
        self.world.check_inside(row.position, row.key)

    def take(self, guest: int, take: Take, now: float) -> None:
        key = take.row.key
        self.check_move(take.row)
        if take.row.state == MoveState.RESTING:
            raise RequestError("what is taken is held or free")
        if key >= 0:
            self._check_present(key)
        self._things.take(guest, take.row, take.serial, now)
        if key in self._changes and self._changes[key].release_pose(now):
            self._announce_change(key, now)

    def unmoved(self, key: int, now: float) -> Changed | None:
        """Where an entity that no guest has moved is, if there is such an entity."""
        if key not in self.world:
            return None
        event, entity = self._change(key, now), self.world.entity(key)
        position, rotation = event.position or entity.position, event.rotation or entity.rotation
        return replace(event, position=position, rotation=rotation)

    def strike(self, blow: Blow, breaks_seen: int, now: float) -> None:
        if blow.breaks:
            self.world.check_breakable(blow.entity)
        self._announce(self._record_blow(blow, breaks_seen, now))

    def check_ready(self, guest: int, fire: Fire, now: float) -> None:
        if changes := self._changes.get(fire.entity):
            changes.check_ready(fire.trigger, guest, now)

    def fire(self, guest: int, fire: Fire, breaks_seen: int, now: float) -> None:
        """Does what the author wrote. Of the request, only the place of a blow or a mark counts."""
        trigger = self.world.trigger(fire.entity, fire.trigger)
        target, action = self.world.resolve(fire.entity, trigger.action)
        fired, hit, changed = Fired(fire.entity, fire.trigger), None, set[int]()
        match action:
            case SetVisibility():
                self._set_visibility(target, action, now)
                changed.add(target)
            case Animate():
                self._animate(target, action, now)
                changed.add(target)
            case Host("fracture"):
                hit = self._fracture(target, action, fire.blow, breaks_seen, now)
            case Host("decal"):
                if fire.surface:
                    self.world.check_inside(fire.surface[0])
                fired = replace(fired, surface=fire.surface)
                self._damage.add_mark(fire.entity, fired, now)
            case Host("play_sound"):
                pass
            case _:
                raise RequestError("that action happens to each guest alone")
        changes = self._changes_of(fire.entity)
        changes.note_fired(fire.trigger, trigger, guest, now)
        self._announce(fired)
        if fire.trigger in changes.spent:
            changed.add(fire.entity)
        for key in changed:
            self._announce_change(key, now)
        if hit:
            self._announce(hit)

    def _set_visibility(self, key: int, action: SetVisibility, now: float) -> None:
        """A broken entity counts as hidden, and is whole again whether it is shown or hidden."""
        changes, broken = self._changes_of(key), key in self._damage
        was_visible = self._is_visible(key) and not broken
        if broken:
            self._mend(key, now)
        changes.visible = not was_visible if action.change == "toggle" else action.change == "show"
        if action.change == "remove":
            changes.spent.update(range(len(changes.authored.triggers or ())))

    def _animate(self, key: int, action: Animate, now: float) -> None:
        changes = self._changes_of(key)
        if action.channel is None:
            return
        if action.channel != "scale" and (row := self._things.forget(key, "a trigger moves it")):
            changes.animate(action, now, position=row.position, rotation=row.rotation)
        else:
            changes.animate(action, now)

    def _fracture(
        self, key: int, action: Host, blow: Blow | None, breaks_seen: int, now: float
    ) -> Hit:
        key, args = self.world.fracture(key, action)
        if blow is None or blow.entity != key:
            raise RequestError("a fracture needs a blow on the entity that it breaks")
        blow = replace(blow, strength=args.strength, kind=args.kind, breaks=True)
        return self._record_blow(blow, breaks_seen, now)

    def _record_blow(self, blow: Blow, breaks_seen: int, now: float) -> Hit:
        key, pose = blow.entity, blow.pose
        self._check_present(key)
        self.world.check_inside(blow.point)
        self.world.check_inside(pose.position, key)
        if not (0 <= blow.strength <= 1 and is_rotation(pose.rotation)):
            raise RequestError("its strength is not from 0 to 1, or its rotation is none")
        if not blow.breaks:
            self._damage.add_mark(key, Hit(blow), now)
            return Hit(blow)
        subtree = self.world.subtrees([key])
        hit = self._damage.add_break(blow, breaks_seen, len(subtree), now)
        self._things.free(subtree[1:], "it has been broken")
        if key in self._things.rows:
            place = row_of(Move(key, MoveState.RESTING, pose.position, pose.rotation))
            self._things.rest(place, "it has been broken")
        return hit

    def _mend(self, key: int, now: float) -> None:
        """Undoes an entity's breaks. `Restored` undoes more, so the rest is told again."""
        subtree, things = self.world.subtrees([key]), self._things
        self._restore(set(subtree))
        for event in self._changed([key for key in subtree[1:] if key in self._changes], now):
            self._announce(event)
        for part in subtree:
            if part in things.rows:
                things.rest(things.rows[part], "it has been mended")

    def _restore(self, keys: set[int]) -> None:
        self._damage.forget(keys)
        for key in list(self._things.rows):
            if key < 0 and not self._damage.has_piece(key):
                self._things.forget(key, "what it is a piece of is whole again")
        self._announce(Restored(tuple(sorted(keys))))

    def _check_present(self, key: int) -> None:
        for entity in self.world.lineage(key):
            # An ancestor that is only chipped is hidden too, and its remnant stands alone.
            if self._damage.is_destroyed(entity.key) or (
                entity.key != key and entity.key in self._damage
            ):
                raise RequestError("it is broken")
            if not self._is_visible(entity.key):
                raise RequestError("it is hidden")

    def _is_visible(self, key: int) -> bool:
        visible = self._changes[key].visible if key in self._changes else None
        return self.world.entity(key).visible if visible is None else visible

    def _changes_of(self, key: int) -> EntityChanges:
        if key not in self._changes:
            self._changes[key] = EntityChanges(self.world.entity(key))
        return self._changes[key]

    def _changed(self, keys: Collection[int], now: float) -> list[Changed]:
        events = (self._changes[key].event(now) for key in keys)
        return [event for event in events if event != Changed(event.entity)]

    def _announce_change(self, key: int, now: float) -> None:
        self._announce(self._change(key, now))

    def _change(self, key: int, now: float) -> Changed:
        event = self._changes_of(key).event(now)
        # Breaking has hidden it since, and it must not be shown again.
        return replace(event, visible=None) if key in self._damage else event
