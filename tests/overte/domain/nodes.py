"""The test domain's entity server and asset server."""

import hashlib
import struct
import uuid
from collections import deque
from dataclasses import dataclass, field

from tests.overte.domain.encoding import bodies
from tests.overte.domain.peers import SILENCE, Server

HISTORY = 1000


@dataclass
class Guest:
    secret: bytes
    heard: float
    address: tuple | None = None
    ping_due: float = 0.0
    query: tuple | None = None
    begun: bool = False
    reliable: bool = True
    sequence: int = 0
    history: dict = field(default_factory=dict)
    queue: deque = field(default_factory=deque)
    credit: float = 0.0


class Node(Server):
    """Sends a visitor nothing but pings until one is answered."""

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.id = network.random.randbytes(16)
        self.local_id = network.random.randrange(1, 1 << 16)
        self.guests = {}

    def secret_for(self, visitor):
        return hashlib.md5(self.id + visitor.id).digest()

    def guest(self, visitor):
        if visitor.id not in self.guests:
            self.channels.pop(visitor.address, None)
            self.guests[visitor.id] = Guest(self.secret_for(visitor), self.network.now)
        return self.guests[visitor.id]

    def handle(self, kind, payload, address, visitor):
        guest = self.guest(visitor)
        guest.heard = self.network.now
        if kind == 3:
            ping, sent, connection = struct.unpack("<BQq", payload)
            assert connection == 0
            reply = struct.pack("<BQQ", ping, sent, self.domain.microseconds)
            self.send(4, reply, address, guest.secret)
        elif kind == 4:
            if struct.unpack("<BQQ", payload)[0]:
                guest.address = guest.address or address
        else:
            self.serve(kind, payload, guest, address)

    def tick(self):
        now = self.network.now
        for visitor in self.domain.visitors.values():
            guest = self.guest(visitor)
            if now - guest.heard > SILENCE:
                del self.guests[visitor.id]
            elif guest.address is None and now >= guest.ping_due:
                guest.ping_due = now + 0.25
                ping = struct.pack("<BQq", 2, self.domain.microseconds, 5)
                self.send(3, ping, visitor.address, guest.secret)
        present = {visitor.id for visitor in self.domain.visitors.values()}
        self.guests = {key: guest for key, guest in self.guests.items() if key in present}
        super().tick()


class EntityServer(Node):
    role = b"o"

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.ticked = network.now

    def serve(self, kind, payload, guest, address):
        if kind == 42:
            _, views, rate, _, _, filter_size, flags = struct.unpack("<HBifiHH", payload)
            assert views == filter_size == 0
            guest.query = rate, flags & 1
        elif kind == 34:
            for (sequence,) in struct.iter_unpack("<H", payload):
                if old := guest.history.get(sequence):
                    # The real one resends unreliably, but leaves a reliable packet's flag set.
                    word = struct.pack("<I", old[2] << 30 | 1 << 26)
                    self.transmit(word + self.body(*old[:2], guest.secret), guest.address)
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
            if guest.query and guest.address:
                self.feed(guest, elapsed)
        super().tick()

    def feed(self, guest, elapsed):
        domain, (rate, wants_completion) = self.domain, guest.query
        if not guest.begun:
            guest.begun = True
            everything = domain.packed or bodies(
                domain.entities.values(), domain.protocol, domain.microseconds
            )
            guest.queue += [(41, body) for body in everything]
        guest.credit = min(guest.credit + rate * elapsed, rate / 20)
        while guest.queue and guest.credit >= 1:
            guest.credit -= 1
            self.send_numbered(guest, *guest.queue.popleft())
        if wants_completion and not guest.queue:
            guest.query, guest.reliable = (rate, 0), False
            following = struct.pack("<H", guest.sequence)
            self.send(99, following, guest.address, guest.secret, reliable=True)

    def send_numbered(self, guest, kind, body):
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

    def serve(self, kind, payload, guest, address):
        assets, number = self.domain.assets, payload[:4]
        if kind == 61:
            assert payload[4:9] == struct.pack("<BI", 0, len(payload) - 9)
            path = payload[9:].decode()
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
