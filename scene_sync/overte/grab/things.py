"""Follows what the visitor moves in the entity store, so that scripts see it and it stays put."""

from dataclasses import dataclass
from uuid import UUID

from worldbridge.scene_sync.overte import local_layer
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.grab.rules import GRAB_PROPERTIES, HELD_PRIORITY, is_grabbable
from worldbridge.scene_sync.overte.item import Item
from worldbridge.scene_sync.overte.properties import MOVEMENT, STILL, is_finite
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.source.messages import OwnMoves, Refused, Released, Rested, Taken
from worldbridge.scene_sync.source.moves import Move, MoveState, unpack_moves
from worldbridge.scene_sync.source.session import Session

_PHYSICAL = GRAB_PROPERTIES | MOVEMENT.keys() | {"dynamic", "gravity"}


@dataclass(slots=True, eq=False)
class Thing:
    identity: bytes
    item: Item
    parent: bytes | None
    """The entity in whose frame it was taken."""
    move: Move
    shared: bool
    """Whether the domain is to hear of it. If so, it is kept after it rests, until `finish`."""


class MovedThings:
    def __init__(self, session: Session, store: EntityStore) -> None:
        self._session, self.store = session, store
        self.by_key: dict[int, Thing] = {}
        self.visit: Visit | None = None
        """Set if the world is a domain."""
        self.connected = False
        """Whether its entity server can be told anything."""
        session.handle(Taken, self._take)
        session.handle(OwnMoves, self._move_all)
        session.handle(Released, self._let_go)
        session.handle(Rested, self._let_go)

    def close(self) -> None:
        self._session.stop_handling(Taken, self._take)
        self._session.stop_handling(OwnMoves, self._move_all)
        self._session.stop_handling(Released, self._let_go)
        self._session.stop_handling(Rested, self._let_go)

    def may_share(self, thing: Thing) -> bool:
        """Whether the entity is still as the server has it, and still ours to move."""
        item = thing.item
        return (
            self.store.items.get(thing.identity) is item
            and item.values["parentID"] == thing.parent
            and is_grabbable(item.kind, item.values)
            and not _is_scripted(item)
        )

    def finish(self, thing: Thing) -> None:
        """Gives the entity back to the server, and takes it from the visitor if they have it."""
        item = thing.item
        del self.by_key[item.key]
        if thing.move.state != MoveState.RESTING:
            self._session.publisher.emit(Refused(item.key))
        withheld, item.withheld, item.taken_at = item.withheld, None, None
        if withheld and self.store.items.get(thing.identity) is item:
            self.store.refresh(thing.identity)
            self.store.refresh_children(thing.identity)
            self.store.merge(thing.identity, item.kind, withheld, item.created)

    def _take(self, message: Taken) -> None:
        move = message.move
        thing = self.by_key.get(move.key)
        if thing is None or self.store.items.get(thing.identity) is not thing.item:
            thing = self._begin(move)
        if thing:
            values = thing.item.values
            if thing.item.taken_at is None:
                thing.item.taken_at = {name: values[name] for name in ("position", "rotation")}
            self.store.refresh(thing.identity)
            self._move(thing, move)
            self._pass_on()

    def _begin(self, move: Move) -> Thing | None:
        if (entity := self._session.publisher.entities.get(move.key)) is None:
            return None
        if (item := self.store.items.get(identity := UUID(str(entity.id)).bytes)) is None:
            return None
        shared = self.visit is not None and not _is_scripted(item)
        thing = Thing(identity, item, item.values["parentID"], move, shared)
        if shared:
            held = entity.attachment or item.owner[-1] >= HELD_PRIORITY
            if held or not (self.connected and self.may_share(thing)):
                self._session.publisher.emit(Refused(move.key))
                return None
            item.withheld = {name: item.values[name] for name in MOVEMENT}
        self.by_key[move.key] = thing
        return thing

    def _move_all(self, message: OwnMoves) -> None:
        for move in unpack_moves(message.rows):
            # These are coalesced, so one may come after the message that outdates it.
            if (thing := self.by_key.get(move.key)) and thing.move.state == move.state:
                self._move(thing, move)

    def _let_go(self, message: Released | Rested) -> None:
        if (thing := self.by_key.get(message.move.key)) is None:
            return
        self._move(thing, message.move)
        if isinstance(message, Rested):
            thing.item.taken_at = None
            self.store.refresh(thing.identity)
            if not thing.shared:
                del self.by_key[message.move.key]
        self._pass_on()

    def _move(self, thing: Thing, move: Move) -> None:
        if not is_finite((move.position, move.rotation, move.velocity, move.spin)):
            move = Move(move.key, move.state, thing.item.values["position"])
        thing.move = move
        if self.store.items.get(thing.identity) is thing.item:
            values = STILL | {"position": move.position, "rotation": move.rotation}
            if self.visit and not thing.shared:
                local_layer.edit(self.store, thing.identity, values)
            else:
                self.store.write(thing.identity, values)

    def _pass_on(self) -> None:
        self.store.publish()
        if self.visit:
            self.visit.wake()


def _is_scripted(item: Item) -> bool:
    """Whether a script made the entity, or changed where it is or how it moves."""
    return item.added or not _PHYSICAL.isdisjoint(item.served or ())
