"""The test domain's avatar mixer. It passes on only what has changed, as Overte's does."""

import io
import itertools
import math
import struct
from collections import defaultdict
from dataclasses import dataclass, field

from tests.scene_sync.overte.domain import avatar_wire as wire
from tests.scene_sync.overte.domain.avatar_wire import Avatar
from tests.scene_sync.overte.domain.encoding import table
from tests.scene_sync.overte.domain.nodes import Guest, Node
from tests.scene_sync.overte.domain.server import QtStream

FRAME, WHOLE_SHARE, PACKET_ROOM, BUBBLE = 1 / 45, 0.02, 1400, 1.2
LEFT, ENTERED_BUBBLE = 1, 3


@dataclass
class Told:
    """What one listener has been sent of one avatar."""

    avatar: Avatar = field(default_factory=lambda: Avatar(b""))
    traits: dict = field(default_factory=dict)
    unacknowledged: dict = field(default_factory=dict)
    """The number of the message that each trait went in."""
    in_bubble: bool = False


@dataclass
class Listener(Guest):
    told: dict = field(default_factory=lambda: defaultdict(Told))
    ignored: set = field(default_factory=set)
    traits_sent: int = 0


class AvatarMixer(Node):
    role, guest_type = b"W", Listener

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.avatars = {}
        """By UUID: the guests that have spoken, and the bots."""
        self.bots, self.frame_due = set(), 0.0
        self.only_model = None
        """With a URL here, it replaces every other."""
        self.identity_version = table(domain.protocol)["versions"][29]

    @property
    def shown(self):
        """The guests' avatars that others are sent."""
        return [a for a in [*self.avatars.values()] if a.sequence and a.id not in self.bots]

    def add_bot(self, name, position=(0, 1, 0), identity=None, **fields):
        """An avatar with no client, which the test moves."""
        bot = Avatar(identity or self.network.random.randbytes(16), name, name or "", 1, **fields)
        bot.parts[wire.POSITION] = struct.pack("<3f", *position)
        self.avatars[bot.id] = bot
        self.bots.add(bot.id)
        return bot

    def kill(self, identity):
        self.bots.discard(identity)
        if self.avatars.pop(identity, None):
            for guest in self.guests.values():
                guest.told.pop(identity, None)
                self.tell(guest, 5, identity + bytes([LEFT]), reliable=True)

    def serve(self, kind, payload, guest):
        if kind == 5:
            assert payload == guest.id + b"\0"
            guest.told.clear()
            return self.kill(guest.id)
        if kind == 30:
            return self.ignore(payload, guest)
        avatar = self.avatars.setdefault(guest.id, Avatar(guest.id))
        if kind == 6:
            (avatar.sequence,) = struct.unpack_from("<H", payload)
            avatar.read(io.BytesIO(payload[2:]))
        elif kind == 29:
            self.take_identity(QtStream(payload), avatar)
        elif kind == 25:
            self.take_traits(io.BytesIO(payload), avatar, guest)
        elif kind == 102:
            (number,) = struct.unpack("<q", payload)
            for told in guest.told.values():
                told.unacknowledged = {k: n for k, n in told.unacknowledged.items() if n != number}
        elif kind == 69:
            (avatar.bubble,) = struct.unpack("?", payload)
        else:
            assert kind == 72 and len(payload) == 1 + 32 * payload[0]
            guest.view = struct.unpack_from("<6f", payload, 1)
        return None

    def take_identity(self, stream, avatar):
        assert stream.read(16) == avatar.id
        sequence = stream.number("I")
        assert self.identity_version > 54 or stream.number("I") == 0
        name = stream.array().decode("utf-16-be")
        assert stream.read() == b"\xff\xff\xff\xff\0\0\0\2"
        if avatar.name is None or sequence > avatar.identity_sequence:
            avatar.identity_sequence = sequence
            if name != avatar.name:
                avatar.name, avatar.session_name = name, ""

    def give_name(self, avatar, guest):
        taken, base = {a.session_name for a in self.avatars.values()}, avatar.name or "anonymous"
        names = itertools.chain([base], (f"{base}_{n}" for n in itertools.count(1)))
        avatar.session_name = next(name for name in names if name not in taken)
        for step in (0, 1):
            avatar.identity_sequence += step
            self.tell(guest, 29, avatar.identity(self.identity_version), message=True)

    def take_traits(self, stream, avatar, guest):
        (version,) = struct.unpack("<i", stream.read(4))
        while header := stream.read(3):
            kind, size = struct.unpack("<bh", header)
            data = stream.read(size)
            assert kind in (wire.MODEL, wire.SKELETON) and len(data) == size
            if kind == wire.SKELETON:
                assert size == 11 + 22 * data[8] + int.from_bytes(data[9:11], "little")
            if version > avatar.traits.get((kind, b""), (0,))[0]:
                if kind == wire.MODEL and self.only_model not in (None, data):
                    data = self.only_model
                    replacement = struct.pack("<bih", kind, version, len(data)) + data
                    self.tell(guest, 25, replacement, reliable=True)
                avatar.traits[kind, b""] = version, data

    def ignore(self, payload, guest):
        assert len(payload) % 16 == 1
        for other in (payload[at : at + 16] for at in range(1, len(payload), 16)):
            (guest.ignored.add if payload[0] else guest.ignored.discard)(other)
            guest.told.pop(other, None)
            if ignored := self.guests.get(other):
                ignored.told.pop(guest.id, None)
                if payload[0]:
                    self.tell(ignored, 5, guest.id + bytes([LEFT]), reliable=True)

    def tick(self):
        super().tick()
        for identity in self.avatars.keys() - self.guests.keys() - self.bots:
            self.kill(identity)
        if self.network.now < self.frame_due:
            return
        self.frame_due = max(self.frame_due + FRAME, self.network.now)
        for identity in self.bots:
            self.avatars[identity].sequence += 1
        for guest in self.guests.values():
            if guest.address and (own := self.avatars.get(guest.id)):
                if own.name is not None and not own.session_name:
                    self.give_name(own, guest)
                self.broadcast(guest, [a for a in self.avatars.values() if self.sees(guest, a)])

    def sees(self, guest, other):
        own, their_guest = self.avatars[guest.id], self.guests.get(other.id)
        if other is own or other.id in guest.ignored:
            return False
        if their_guest and guest.id in their_guest.ignored:
            return False
        near = wire.POSITION in other.parts and math.dist(own.position, other.position) < BUBBLE
        if near and (own.bubble or other.bubble):
            if not guest.told[other.id].in_bubble:
                guest.told[other.id] = Told(in_bubble=True)
                self.tell(guest, 5, other.id + bytes([ENTERED_BUBBLE]), reliable=True)
            return False
        guest.told[other.id].in_bubble = False
        return other.sequence not in (0, guest.told[other.id].avatar.sequence)

    def broadcast(self, guest, others):
        packets, identities, traits = [b""], b"", b""
        for other in others:
            sent = guest.told[other.id].avatar
            if self.network.random.random() < WHOLE_SHARE:
                sent.parts, sent.rotations, sent.translations = {}, {}, {}
            for record in other.records(sent):
                if len(packets[-1]) + len(record) > PACKET_ROOM:
                    packets.append(b"")
                packets[-1] += record
            if other.session_name and other.identity_sequence != sent.identity_sequence:
                identities += other.identity(self.identity_version)
                sent.identity_sequence = other.identity_sequence
            sent.sequence = other.sequence
            traits += self.changed_traits(other, guest.told[other.id], guest.traits_sent + 1)
        for packet in filter(None, packets):
            self.tell(guest, 11, packet)
        if traits:
            guest.traits_sent += 1
            self.tell(guest, 100, struct.pack("<q", guest.traits_sent) + traits, message=True)
        if identities:
            self.tell(guest, 29, identities, message=True)

    def changed_traits(self, other, told, number):
        written = b""
        for key, (version, data) in other.traits.items():
            if version > told.traits.get(key, 0) and key not in told.unacknowledged:
                told.traits[key], told.unacknowledged[key] = version, number
                written += struct.pack("<bi", key[0], version) + key[1]
                written += struct.pack("<h", -1 if data is None else len(data)) + (data or b"")
        return other.id + written + b"\xff" if written else b""
