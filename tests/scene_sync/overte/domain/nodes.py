"""The test domain's entity server and asset server."""

import hashlib
import math
import struct
import uuid
from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile
from urllib.parse import unquote, urlsplit

from tests.scene_sync.overte.domain.editing import Editing
from tests.scene_sync.overte.domain.encoding import bodies, encode
from tests.scene_sync.overte.domain.peers import SILENCE, Server

HISTORY = 1000
SMALLEST_ANGLE = 0.0075


@dataclass
class Guest:
    id: bytes
    secret: bytes
    heard: float
    address: tuple | None = None
    learnt: tuple | None = None
    """Where its pings come from."""
    ping_due: float = 0.0
    query: tuple | None = None
    view: tuple | None = None
    """A centre, a radius and a level of detail."""
    searched: tuple | None = None
    known: set = field(default_factory=set)
    begun: bool = False
    blocked: bool = False
    idle_due: float = 0.0
    reliable: bool = True
    sequence: int = 0
    history: dict = field(default_factory=dict)
    queue: deque = field(default_factory=deque)
    credit: float = 0.0


def priority(entity, view):
    """How large an entity looks, or None if the view leaves it out. Parents are not followed."""
    if view is None:
        return 1.0
    centre, reach, detail = view
    position, size = (
        struct.unpack("<3f", encode(entity.get(name, default), "vec3"))
        for name, default in (("position", [0] * 3), ("dimensions", [0.1] * 3))
    )
    distance, radius = math.dist(position, centre), max(math.hypot(*size) / 2, 0.001)
    angle = radius / (distance + 0.001)
    return None if distance > reach + radius or angle < SMALLEST_ANGLE * 2**detail else angle


class Node(Server):
    """Sends a visitor nothing but pings until one is answered.

    A subclass has a `role`, and takes packets in `serve(kind, payload, guest)`.
    """

    guest_type = Guest

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.id = network.random.randbytes(16)
        self.local_id = network.random.randrange(1, 1 << 16)
        self.guests, self.pinged = {}, set()

    def receive(self, datagram, address):
        if address in self.pinged or not self.domain.firewalled:
            super().receive(datagram, address)

    def knows(self, address):
        learnt = any(guest.learnt == address for guest in self.guests.values())
        return learnt or any(address == v.public for v in self.domain.visitors.values())

    def secret_for(self, visitor):
        return hashlib.md5(self.id + visitor.id).digest()

    def guest(self, visitor):
        if visitor.id not in self.guests:
            self.channels.pop(visitor.address, None)
            self.guests[visitor.id] = self.guest_type(
                visitor.id, self.secret_for(visitor), self.network.now
            )
        return self.guests[visitor.id]

    def tell(self, guest, kind, payload, **how):
        if guest.address:
            self.send(kind, payload, guest.address, guest.secret, **how)

    def handle(self, kind, payload, address, visitor):
        guest = self.guest(visitor)
        guest.heard = self.network.now
        if kind == 3:
            ping, sent, connection = struct.unpack("<BQq", payload)
            assert connection == 0
            guest.learnt = guest.learnt or address
            reply = struct.pack("<BQQ", ping, sent, self.domain.microseconds)
            self.send(4, reply, address, guest.secret)
        elif kind == 4:
            if struct.unpack("<BQQ", payload)[0]:
                guest.address = guest.address or address
        else:
            self.serve(kind, payload, guest)

    def tick(self):
        now = self.network.now
        for visitor in self.domain.visitors.values():
            guest = self.guest(visitor)
            if now - guest.heard > SILENCE:
                del self.guests[visitor.id]
            elif guest.address is None and now >= guest.ping_due:
                guest.ping_due = now + 0.25
                for kind, address in ((2, visitor.public), (3, guest.learnt)):
                    if address and (kind == 2 or address != visitor.public):
                        self.pinged.add(address)
                        ping = struct.pack("<BQq", kind, self.domain.microseconds, 5)
                        self.send(3, ping, address, guest.secret)
        present = {visitor.id for visitor in self.domain.visitors.values()}
        self.guests = {key: guest for key, guest in self.guests.items() if key in present}
        super().tick()


class EntityServer(Node):
    role = b"o"

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.ticked, self.editing = network.now, Editing(self)

    def serve(self, kind, payload, guest):
        if kind == 42:
            views = payload[2]
            rate, _, detail, filter_size, flags = struct.unpack("<ifiHH", payload[3 + 32 * views :])
            assert views <= 1 and filter_size == 0
            if views:  # a query without one leaves the last view in force
                *centre, radius = struct.unpack_from("<3f16xf", payload, 3)
                guest.view = tuple(centre), radius, detail
            guest.query = rate, flags & 1
        elif kind == 78:
            self.editing.take(payload, guest)
        elif kind == 34:
            for (sequence,) in struct.iter_unpack("<H", payload):
                if (old := guest.history.get(sequence)) and old[2]:
                    # The real one resends it unreliably, which fails an assertion in a debug build.
                    self.domain.faults.append(f"reliable packet {sequence} was asked for again")
                elif old:
                    self.send(*old[:2], guest.address, guest.secret)
                elif (sequence - guest.sequence) % 65536 < 32768:
                    self.domain.faults.append(f"packet {sequence} was asked for before it was sent")
        else:
            self.domain.faults.append(f"the entity server was sent packet {kind}")

    def broadcast(self, kind, packed):
        for guest in self.guests.values():
            if guest.begun:
                guest.queue += [(kind, body) for body in packed]

    def erase(self, identities):
        ids = b"".join(uuid.UUID(identity).bytes for identity in identities)
        self.broadcast(44, [struct.pack("<H", len(identities)) + ids])

    def tick(self):
        elapsed, self.ticked = self.network.now - self.ticked, self.network.now
        for guest in self.guests.values():
            if guest.query and guest.address and not self.domain.loading:
                self.feed(guest, elapsed)
        self.editing.tick()
        super().tick()

    def feed(self, guest, elapsed):
        rate, wants_completion = guest.query
        if not guest.begun or guest.searched != guest.view:
            guest.queue += [(41, body) for body in self.search(guest)]
            guest.begun, guest.searched = True, guest.view
        if not guest.queue and self.network.now >= guest.idle_due:
            guest.queue.append((41, b""))  # an idle server still numbers a packet each second
        guest.credit = min(guest.credit + rate * elapsed, rate / 20)
        while guest.queue and guest.credit >= 1:
            guest.credit -= 1
            self.send_numbered(guest, *guest.queue.popleft())
        if wants_completion and not guest.queue and not guest.blocked:
            guest.query, guest.reliable = (rate, 0), False
            following = struct.pack("<H", guest.sequence)
            self.send(99, following, guest.address, guest.secret, reliable=True)

    def search(self, guest):
        """What the guest lacks and can see, largest first, as far as the first oversized entity."""
        domain = self.domain
        if domain.packed:
            return [] if guest.begun else domain.packed
        unsent = [entity for key, entity in domain.entities.items() if key not in guest.known]
        ranks = {entity["id"]: priority(entity, guest.view) for entity in unsent}
        seen = sorted((e for e in unsent if ranks[e["id"]]), key=lambda e: -ranks[e["id"]])
        sent = list(takewhile(lambda entity: entity["id"] not in domain.oversized, seen))
        guest.blocked = len(sent) < len(seen)
        guest.known |= {entity["id"] for entity in sent}
        return bodies(sent, domain.protocol, domain.microseconds)

    def send_numbered(self, guest, kind, body):
        guest.idle_due = self.network.now + 1
        flags, reliable = (0xC0, guest.reliable) if kind == 41 else (0, False)
        payload = struct.pack("<BHQ", flags, guest.sequence, self.domain.microseconds) + body
        guest.history[guest.sequence] = kind, payload, reliable
        guest.history.pop((guest.sequence - HISTORY) % 65536, None)
        guest.sequence = (guest.sequence + 1) % 65536
        if kind == 41 and len(payload) < 1150 and not guest.queue:
            carried = bytes(4) + self.body(41, payload, bytes(16))
            kind, payload = 24, bytes([41]) * 222 + carried
        self.send(kind, payload, guest.address, guest.secret, reliable=reliable)


class AssetServer(Node):
    role = b"A"

    def serve(self, kind, payload, guest):
        assets, number = self.domain.assets, payload[:4]
        if (address := guest.address) is None:
            return None  # the request has been acknowledged, but the reply has nowhere to go
        if kind == 61:
            assert payload[4:9] == struct.pack("<BI", 0, len(payload) - 9)
            path = unquote(urlsplit(payload[9:].decode()).path)
            baked = self.domain.baked.get(path)
            if (data := assets.get(baked or path)) is None:
                reply = number + b"\1"
            else:
                redirect = (
                    b"\1" + struct.pack("<I", len(baked)) + baked.encode() if baked else b"\0"
                )
                reply = number + b"\0" + hashlib.sha256(data).digest() + redirect
            return self.send(62, reply, address, guest.secret, message=True)
        digest = payload[4:36]
        data = next((d for d in assets.values() if hashlib.sha256(d).digest() == digest), None)
        outcome = b"\1" if data is None else b"\0" + struct.pack("<q", len(data))
        if kind == 53:
            return self.send(54, number + digest + outcome, address, guest.secret, reliable=True)
        assert (kind, payload[36:]) == (49, bytes(16))
        content = self.domain.tamper(data or b"")
        return self.send(
            50, digest + number + outcome + content, address, guest.secret, message=True
        )
