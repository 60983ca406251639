"""A domain for tests, which holds a client to what Overte's own servers require."""

import io
import socket
import struct
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from tests.scene_sync.overte.domain.encoding import bodies, counted, signature
from tests.scene_sync.overte.domain.nodes import AssetServer, EntityServer
from tests.scene_sync.overte.domain.peers import SILENCE, Server

CLOCK_SKEW = 3600.0


@dataclass
class Visitor:
    id: bytes
    local_id: int
    address: tuple
    user: str
    ice_id: bytes
    wanted: bytes
    heard: float
    public: tuple
    """Where it says that it is, which is where nodes ping it."""


class QtStream(io.BytesIO):
    def number(self, code):
        return struct.unpack(">" + code, self.read(struct.calcsize(code)))[0]

    def array(self):
        return self.read(self.number("I"))

    def address(self):
        host = {0: lambda: socket.inet_ntoa(self.read(4)), -1: str}[self.number("b")]()
        return host, self.number("H")


def qt_address(host, port):
    return (b"\0" + socket.inet_aton(host) if host else b"\xff") + struct.pack(">H", port)


class Domain(Server):
    """Its clock is an hour ahead of the client's."""

    def __init__(self, network, entities=(), protocol=154):
        super().__init__(self, network)
        self.protocol, self.id = protocol, network.random.randbytes(16)
        self.entities = {entity["id"]: entity for entity in entities}
        self.packed = None
        """The first pass, if it was encoded beforehand."""
        self.paths, self.assets, self.baked, self.keys = {}, {}, {}, {}
        self.denial = None
        self.members_only = False
        self.oversized = set()
        """The IDs of entities that fit no packet, and so block all that are queued behind them."""
        self.loading = False
        """The entity server answers pings, but sends nothing else."""
        self.firewalled = False
        """Nodes hear only from addresses that they have pinged."""
        self.received = []
        """The time and type of each packet that any of its servers was sent."""
        self.ice_peers, self.refetched = set(), set()
        self.permissions = 1
        self.tamper = lambda data: data
        self.visitors, self.tokens = {}, {}
        self.faults, self.signatures, self.farewells = [], [], 0
        self.entity_server = EntityServer(self, network)
        self.asset_server = AssetServer(self, network)
        self.mixers = {}
        """By role."""

    @property
    def url(self):
        return "hifi://{}:{}".format(*self.address)

    @property
    def microseconds(self):
        return int((self.network.now + CLOCK_SKEW) * 1e6)

    def put(self, *entities):
        self.entities |= {entity["id"]: entity for entity in entities}
        self.entity_server.broadcast(41, bodies(entities, self.protocol, self.microseconds))

    def erase(self, *identities):
        for identity in identities:
            del self.entities[identity]
        self.entity_server.erase(identities)

    def restart(self):
        """Everyone is forgotten, and nobody is told."""
        self.visitors, self.channels = {}, {}
        self.restart_entity_server()
        for role in list(self.mixers):
            self.restart_mixer(role)

    def add_mixer(self, kind):
        """Starts a `Node` of that class, and returns it."""
        mixer = self.mixers[kind.role] = kind(self, self.network)
        for visitor in self.visitors.values():
            if kind.role in visitor.wanted:
                self.send(21, self.listing(mixer, visitor), visitor.address)
        return mixer

    def remove_mixer(self, role):
        gone = self.mixers.pop(role)
        self.network.unlisten(gone.address)
        for visitor in self.visitors.values():
            self.send(56, gone.id, visitor.address)
        return gone

    def restart_mixer(self, role):
        return self.add_mixer(type(self.remove_mixer(role)))

    def restart_entity_server(self):
        gone = self.entity_server
        self.network.unlisten(gone.address)
        self.entity_server = EntityServer(self, self.network)
        for visitor in self.visitors.values():
            self.send(56, gone.id, visitor.address)
            self.send(21, self.listing(self.entity_server, visitor), visitor.address)

    def knows(self, address):
        return any(visitor.address == address for visitor in self.visitors.values())

    def secret_for(self, visitor):
        self.faults.append("the domain server, which shares no secret, was sent a hashed packet")
        return b""

    def handle(self, kind, payload, address, visitor):
        if visitor and visitor.address != address:
            return
        if kind == 31:
            self.admit(QtStream(payload), address)
        elif kind == 13:
            stream = QtStream(payload)
            self.send_list(visitor, self.read_check_in(stream, address)[0], False)
            assert not stream.read()
        elif kind == 55:
            del self.visitors[visitor.local_id]
            self.farewells += 1
        elif kind == 19 and (viewpoint := self.paths.get(payload[2:].decode())):
            self.send(20, payload + counted(viewpoint.encode()), address, reliable=True)
        elif kind == 39 and payload[:16] in self.ice_peers:
            self.send(40, self.id + payload[16:], address)

    def read_check_in(self, stream, address):
        sent, role = stream.number("Q"), stream.read(1)
        sockets = [(stream.read(1), stream.address()) for _ in range(2)]
        assert role == b"I"
        assert all(kind == b"\1" and port for kind, (_, port) in sockets)
        wanted, _place = stream.array(), stream.array()
        host, port = sockets[0][1]
        return sent, wanted, (host or address[0], port)

    def admit(self, stream, address):
        ice_id, offered = stream.read(16), stream.array()
        _, fingerprint, _, _ = stream.array(), stream.read(16), stream.array(), stream.read(12)
        sent, wanted, public = self.read_check_in(stream, address)
        user, proof = stream.array().decode("utf-16-be"), stream.array()
        assert any(fingerprint)
        assert not stream.read()
        self.signatures.append(offered)
        if offered != signature(self.protocol):
            return self.deny(address, 1, "Protocol version mismatch - Domain version: test")
        if user and not (proof and user in self.tokens):
            self.refetched.discard(user)
            token = self.tokens.setdefault(user, self.network.random.randbytes(16))
            return self.send(46, token, address)
        if user and user not in self.keys:
            return None  # the directory gave no key, and the visitor is not told
        if user and not self.is_genuine(user, proof):
            if user not in self.refetched:  # the key that it holds may be stale
                return self.refetched.add(user)
            return self.deny(address, 2, "Error decrypting username signature.")
        self.tokens.pop(user, None)  # a token is good for one visit
        if self.denial or (self.members_only and not user):
            return self.deny(address, *self.denial or (3, "You lack the required permissions."))
        self.visitors = {key: v for key, v in self.visitors.items() if v.address != address}
        self.channels.pop(address, None)
        random = self.network.random
        identity, local_id = random.randbytes(16), random.randrange(1, 1 << 16)
        visitor = Visitor(
            identity, local_id, address, user, ice_id, wanted, self.network.now, public
        )
        self.visitors[local_id] = visitor
        return self.send_list(visitor, sent, True)

    def is_genuine(self, user, proof):
        try:
            text = user.lower().encode() + self.tokens[user]
            self.keys[user].verify(proof, text, padding.PKCS1v15(), hashes.SHA256())
        except (KeyError, InvalidSignature):
            return False
        return True

    def deny(self, address, code, reason, extra=""):
        self.send(16, bytes([code]) + counted(reason.encode()) + counted(extra.encode()), address)

    def listing(self, node, visitor):
        host, port = node.address
        sockets = b"\1" + qt_address("", port) + b"\1" + qt_address(host, port)
        rest = struct.pack(">I?H", 3999, False, node.local_id)
        return node.role + node.id + sockets + rest + node.secret_for(visitor)

    def send_list(self, visitor, sent, new):
        """A datagram for each node, as when a long list is split."""
        visitor.heard = self.network.now
        start = self.id + b"\0\1" + visitor.id
        start += struct.pack(
            ">HI?QQQ?", visitor.local_id, self.permissions, True, sent, self.microseconds, 50, new
        )
        for node in (self.entity_server, self.asset_server, *self.mixers.values()):
            listed = node is not None and node.role in visitor.wanted
            self.send(2, start + (self.listing(node, visitor) if listed else b""), visitor.address)

    def tick(self):
        now = self.network.now
        self.visitors = {key: v for key, v in self.visitors.items() if now - v.heard < SILENCE}
        super().tick()


class Matchmaker:
    """A STUN server and an ICE server at one address, for one domain."""

    def __init__(self, domain):
        self.domain, self.network = domain, domain.network
        self.address = self.network.listen(self)

    def receive(self, datagram, address):
        if datagram[:8] == bytes.fromhex("000100002112a442"):
            plain = struct.pack(">H", address[1]) + socket.inet_aton(address[0])
            masked = bytes(a ^ b for a, b in zip(plain, bytes.fromhex("21122112a442"), strict=True))
            attributes = b"\x80\x22\0\3abc\0" + b"\0\x20\0\x08\0\1" + masked
            reply = struct.pack(">HH", 0x0101, len(attributes)) + datagram[4:] + attributes
            self.network.transmit(reply, self.address, address)
            return
        stream = QtStream(datagram[22:])
        assert datagram[4:6] == bytes([23, 17])
        public, _local = stream.address(), stream.address()
        assert public == address
        if stream.read() == self.domain.id:
            self.domain.ice_peers.add(datagram[6:22])
            reply = (
                bytes([0, 0, 0, 0, 22, 17]) + self.domain.id + qt_address(*self.domain.address) * 2
            )
            self.network.transmit(reply, self.address, address)

    def tick(self):
        pass
