"""The entity server's handler for a visitor who can move things."""

from worldbridge.scene_sync.overte.entity_handler import EntityHandler
from worldbridge.scene_sync.overte.grab.bids import GIVING_UP, Bid
from worldbridge.scene_sync.overte.grab.cubes import renew_cubes
from worldbridge.scene_sync.overte.grab.edits import EditSender, write_edit
from worldbridge.scene_sync.overte.grab.things import MovedThings, Thing
from worldbridge.scene_sync.overte.handler import HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.properties import Properties


class EditingHandler(EntityHandler):
    def __init__(self, things: MovedThings, context: HandlerContext) -> None:
        super().__init__(context)
        self._things, self._sender = things, EditSender(context.send)
        self._bids: dict[Thing, Bid] = {}
        self._now = context.connected_at
        things.connected = True

    @property
    def busy(self) -> bool:
        return super().busy or bool(self._bids)

    def receive(self, kind: int, payload: bytes) -> None:
        if kind != Kind.EDIT_NACK:
            super().receive(kind, payload)
        elif self._sender.answer_nack(payload, self._microseconds):
            for bid in self._bids.values():
                bid.resend()

    def tick(self, now: float) -> None:
        super().tick(now)
        self._now, records = now, []
        for thing, bid in self._current_bids():
            if not (self._things.may_share(thing) and bid.update(now)):
                if bid.is_owned:
                    records.append(self._record(thing.identity, thing.item.kind, GIVING_UP))
                del self._bids[thing]
                self._things.finish(thing)
            elif values := bid.edit(now):
                records += self._with_cubes(thing, bid, values)
        self._sender.send(records, self._microseconds)

    def close(self) -> None:
        """Stops each thing where it is. With nobody to simulate it, it would fall for ever."""
        records = []
        for thing, bid in self._current_bids():
            if self._things.may_share(thing) and bid.update(self._now):
                records += self._with_cubes(thing, bid, bid.last_edit())
            self._things.finish(thing)
        self._sender.send(records, self._microseconds)
        self._things.connected = False

    @property
    def _microseconds(self) -> int:
        return min(max(int((self._now + self._context.clock_offset()) * 1e6), 0), 2**63)

    def _current_bids(self) -> list[tuple[Thing, Bid]]:
        self._bids = {
            thing: self._bids.get(thing) or Bid(thing, self._context.session_id, self._now)
            for thing in self._things.by_key.values()
            if thing.shared
        }
        return list(self._bids.items())

    def _with_cubes(self, thing: Thing, bid: Bid, values: Properties) -> list[bytes]:
        """The thing's edit, and one for each descendant that has left its cube."""
        store = self._things.store
        edits = {
            identity: {"queryAACube": bid.cubes[identity]}
            for identity in (thing.identity, *renew_cubes(store, thing.identity, bid.cubes))
        }
        edits[thing.identity] |= values
        return [self._record(one, store.items[one].kind, edit) for one, edit in edits.items()]

    def _record(self, identity: bytes, kind: str, values: Properties) -> bytes:
        return write_edit(self._context.protocol, identity, kind, values, self._microseconds)
