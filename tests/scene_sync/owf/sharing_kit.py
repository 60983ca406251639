"""A shared room and its guests, joined by queues that the test empties when it likes."""

import json
from collections import deque

from msgspec import msgpack

from tests.scene_sync.owf.kit import LIMITS, LOCATE, box, manifest
from worldbridge.base.pose import Pose
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.owf.client import RoomClient
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.revision import revision_of
from worldbridge.scene_sync.owf.room import GuestConnection, Room
from worldbridge.scene_sync.owf.shared.frames import write_moves
from worldbridge.scene_sync.owf.shared.guest import SharedGuest
from worldbridge.scene_sync.owf.shared.host import SharedHost
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.source import messages, sharing
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.moves import Move, MoveState, pack_moves, unpack_moves
from worldbridge.scene_sync.source.session import Request, Session

HELD, FREE, RESTING = MoveState
WALL, BALL, VASE, LID, DOOR, BUTTON, BOULDER = range(1, 8)
TOGGLE, SWING, SLIDE, GROW, REMOVE, CAPTION = range(6)
SMASH, STAIN, MEND, NUDGE, START, TICK, ONCE, TELEPORT = range(8)
DYNAMIC = {"ext-physics": {"body": "dynamic"}}


def on(event, action, *, once=False, **details):
    return {"on": {"event": event, **details}, "action": action, "once": once}


def host(name, **args):
    return {"action": "host", "name": name, "args": args}


def animate(property_, to):
    return {"action": "animate", "property": property_, "to": to, "duration": 2}


def entities():
    door = [
        {"action": "toggle"},
        animate("rotation", [0, 90, 0]),
        animate("position", [8, 0, 0]),
        animate("scale", 3),
        {"action": "remove"},
        {"action": "show_text", "text": "Mind the step"},
    ]
    button = [
        on("click", host("fracture", entity="wall", strength=0.5, kind="shot")),
        on("click", host("decal")),
        on("click", host("act", entity="vase", action={"action": "show"})),
        on("click", host("act", entity="ball", action=animate("position", [0, 4, 0]))),
        on("start", {"action": "toggle"}),
        on("timer", host("play_sound"), interval=1),
        on("click", animate("scale", 2), once=True),
        on(
            "click",
            host("act", entity="ball", action={"action": "teleport", "destination": [0] * 3}),
        ),
    ]
    return {
        WALL: box(WALL, "wall"),
        BALL: box(BALL, "ball", **DYNAMIC),
        VASE: box(VASE, "vase", **{"ext-worldbridge": {"breakable": True, "grabbable": True}}),
        LID: box(LID, "lid", parent=VASE, **{"ext-worldbridge": {"grabbable": True}}),
        DOOR: box(DOOR, "door", triggers=[on("click", action) for action in door]),
        BUTTON: box(BUTTON, "button", triggers=button),
        BOULDER: box(BOULDER, "boulder", **DYNAMIC, **{"ext-worldbridge": {"grabbable": False}}),
    }


def blow(entity, strength=1.0, *, breaks=True, point=(0.0, 0.0, 0.0), pose=None):
    return sharing.Blow(
        entity, point, (0.0, 0.0, -1.0), strength=strength, breaks=breaks, pose=pose or Pose()
    )


class Party:
    """The room, with a clock that the test moves."""

    def __init__(self, *, shared=True):
        self.now, self.guests, self.entities = 100.0, [], entities()
        self.restart(shared=shared)

    def restart(self, *, shared=True):
        for guest in self.guests:
            guest.drop()
        revision = self._revision()
        self.room = Room(revision, shared=SharedHost(revision, self.clock) if shared else None)

    def clock(self):
        return self.now

    def save(self):
        self.room.publish(self._revision())

    def guest(self):
        self.guests.append(guest := Guest(self))
        guest.join()
        self.settle()
        return guest

    def settle(self, seconds=0.0):
        self.now += seconds
        for _ in range(2):
            for guest in self.guests:
                guest.upload()
            if self.room.shared:
                self.room.shared.free_timed_out()
            for guest in self.guests:
                guest.download()
                guest.frame()

    def _revision(self):
        document = WorldDocument.read(manifest(*self.entities.values()), LIMITS, print)
        return revision_of(document, Expander(), LOCATE, print)


class Guest:
    """The real client and source, and the least of a world: it only does as it is told."""

    def __init__(self, party):
        self.party, self.session = party, Session(Request(address="ws://room.test"))
        self.shared = SharedGuest(self.session, lambda: None, party.clock)
        self._world_sync = WorldSync(self.session.publisher, self.session.warn)
        self.connection, self.frozen = None, False
        self.heard, self.own, self.values, self.hits, self.marks = [], {}, {}, [], []

    def join(self):
        self.down = deque()
        self.connection = GuestConnection(self.down.append, "http://room.test/")
        self._client = RoomClient(
            self._world_sync, "http://room.test/", Origin(), LIMITS, print, self.shared.receive
        )
        self.party.room.receive(self.connection, self._client.hello("Guest", None).encode())

    def drop(self):
        if self.connection:
            self.party.room.leave(self.connection)
            self.shared.disconnect()
            self.connection = None

    def upload(self):
        for data in self.shared.take() if self.connection else ():
            self.party.room.receive_live(self.connection, data, self.party.now)

    def download(self, most=1 << 30):
        """As on a socket, moves are sent only when no text waits."""
        if self.connection:
            for _ in range(min(most, len(self.down))):
                assert self._client.receive(self.down.popleft().decode()) is None
            if not self.down:
                self.shared.receive_moves(write_moves(self.connection.live.take_moves()))

    def tell(self, event):
        """Stands for a host that sends whatever it likes."""
        self._client.receive(json.dumps({"type": "ext-worldbridge-shared", "events": [event]}))

    def take(self, key, state=HELD, at=(1.0, 1.0, 1.0)):
        self.session.receive(messages.Taken(self._put(key, state, at)))
        self._report()

    def move(self, key, at, state=HELD):
        self._put(key, state, at)
        self._report()

    def rest(self, key, at=(2.0, 0.0, 2.0)):
        self.session.receive(messages.Rested(self._put(key, RESTING, at)))
        del self.own[key]
        self._report()

    def ask(self, request):
        self.session.receive(messages.RoomRequest(request))

    def fire(self, entity, trigger, **details):
        self.ask(sharing.Fire(entity, trigger, **details))

    def frame(self, cost_limit=1 << 30):
        while self.session.publisher.pending and not self.frozen:
            delta = msgpack.decode(
                msgpack.encode(self.session.publisher.cut(cost_limit)), type=Delta
            )
            for message in delta.messages:
                if isinstance(message, messages.OthersMoved):
                    news = unpack_moves(message.rows)
                else:
                    news = getattr(message, "events", [message])
                for event in news:
                    self.heard.append(event)
                    self._obey(event)
            self._report()

    def got(self, kind):
        return [event for event in self.heard if isinstance(event, kind)]

    def denials(self):
        return [denied.reason for denied in self.got(sharing.Denied)]

    def losses(self):
        return [line.text.partition(": ")[2] for line in self.got(messages.Logged)]

    def value(self, key, name):
        authored = self.session.publisher.entities.get(key)
        return self.values.get(key, {}).get(name, getattr(authored, name, None))

    def view(self):
        """All that should be the same for every guest."""
        numbers = {hit.number for hit in self.hits}
        pieces = [k for k in self.values if k < 0 and sharing.break_and_part(k)[0] in numbers]
        names = "position", "rotation", "scale", "visible"
        things = {
            key: [*(self.value(key, name) for name in names), self.value(key, "spent") or ()]
            for key in (*self.session.publisher.entities, *pieces)
        }
        return things, [(hit.number, hit.blow) for hit in self.hits], self.marks

    def _put(self, key, state, at):
        if key not in self.own:
            self.values.setdefault(key, {}).update(start=self.value(key, "position"), state=None)
        move = self.own[key] = Move(key, state, at, self.value(key, "rotation") or (0, 0, 0, 1.0))
        self._set(key, position=move.position, rotation=move.rotation)
        return move

    def _report(self):
        self.session.receive(messages.OwnMoves(pack_moves(self.own.values())))

    def _set(self, key, **values):
        self.values.setdefault(key, {}).update({k: v for k, v in values.items() if v is not None})

    def _obey(self, event):
        match event:
            case sharing.Sharing(restored=True):
                self.own, self.values, self.hits, self.marks = {}, {}, [], []
            case sharing.Restored(keys):
                self.values = {key: value for key, value in self.values.items() if key not in keys}
                self.hits = [hit for hit in self.hits if hit.blow.entity not in keys]
                self.marks = [mark for mark in self.marks if mark[0] not in keys]
            case sharing.Changed(key, visible, position, rotation, scale, animation, _, spent):
                self._set(key, visible=visible, position=position, rotation=rotation, scale=scale)
                self._set(key, state=RESTING if position else None)
                self._set(
                    key, spent=spent, **{animation.channel: animation.to} if animation else {}
                )
            case sharing.Hit(number=0):
                self.marks.append((event.blow.entity, event.blow.point))
            case sharing.Hit():
                self.hits.append(event)
                self._set(event.blow.entity, visible=False)
            case sharing.Fired(surface=tuple(surface)):
                self.marks.append((event.entity, surface))
            case messages.Refused(key, restore) if self.own.pop(key, None) and restore:
                self._set(key, position=self.values.get(key, {}).get("start"))
            case Move(key) if (
                key not in self.own or event.state == HELD or self.own[key].state == FREE
            ):
                self.own.pop(key, None)
                self._set(key, position=event.position, rotation=event.rotation, state=event.state)
