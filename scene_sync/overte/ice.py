"""Finds a way through NAT: STUN for our own address, and Overte's ICE server for a domain's."""

import secrets
import socket
import struct
from contextlib import suppress

from worldbridge.scene_sync.overte import transport
from worldbridge.scene_sync.overte.packets import Kind, read_packet, write_packet
from worldbridge.scene_sync.overte.places import is_private
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.wire import Address, PacketError, Reader, qt_address

_COOKIE = 0x2112A442
_BINDING_REQUEST, _BINDING_SUCCESS, _XOR_MAPPED_ADDRESS = 0x0001, 0x0101, 0x0020
_LOCAL, _PUBLIC = 1, 2
_RESEND_SECONDS = 0.25
"""The time between STUN requests, and between pings, until one is answered."""
_QUERY_SECONDS = 2.0


def ping_reply(our_id: bytes, ping: Reader) -> bytes:
    """The answer to a ping, which repeats whether the local or the public address was tried."""
    _sender_id, address_kind = ping.take(16), ping.take(1)
    return our_id + address_kind


def mapped_address(response: bytes, transaction: bytes) -> Address | None:
    """Our public address, from a STUN binding response (RFC 5389)."""
    reader = Reader(response)
    if reader.unpack(">H2xI12s") != (_BINDING_SUCCESS, _COOKIE, transaction):
        return None
    while reader.left:
        attribute, length = reader.unpack(">HH")
        value = reader.take(length + -length % 4)
        if attribute == _XOR_MAPPED_ADDRESS and length == 8:
            port, host = struct.unpack(">2xHI", value)
            return socket.inet_ntoa((host ^ _COOKIE).to_bytes(4)), port ^ _COOKIE >> 16
    return None


def stun_helps(domain_ip: str, stun_host: str) -> bool:
    """Whether the domain sees us as the STUN server does. A private domain may not."""
    with suppress(ValueError):
        if is_private(stun_host):
            return True
    return not is_private(domain_ip)


class StunQuery:
    """Asks for the address that others see, with no I/O. It has finished when `public` is set."""

    tick_interval = _RESEND_SECONDS

    def __init__(self, server: Address) -> None:
        self._server, self._transaction = server, secrets.token_bytes(12)
        self._due = 0.0
        self.public: Address | None = None
        self.outbox: list[tuple[bytes, Address]] = []

    def tick(self, now: float) -> None:
        if self.public is None and now >= self._due:
            self._due = now + _RESEND_SECONDS
            request = struct.pack(">HHI12s", _BINDING_REQUEST, 0, _COOKIE, self._transaction)
            self.outbox.append((request, self._server))

    def receive(self, datagram: bytes, source: Address, now: float) -> None:
        if self.public is None and source == self._server:
            with suppress(PacketError):
                self.public = mapped_address(datagram, self._transaction)


class IceClient:
    """Finds the address at which a domain answers. Once `domain` is set, use the same socket."""

    tick_interval = _RESEND_SECONDS

    def __init__(self, domain_id: bytes, local: Address, stun: Address, ice: Address) -> None:
        self._domain_id, self._local, self._ice = domain_id, local, ice
        self._stun = StunQuery(stun)
        self._candidates: dict[int, Address] = {}
        self._due = self._query_due = 0.0
        self.id = secrets.token_bytes(16)
        self.domain: Address | None = None
        self.outbox = self._stun.outbox

    @property
    def public(self) -> Address | None:
        return self._stun.public

    @property
    def failure_reason(self) -> str:
        """Why the domain has not been found so far, in words for the user."""
        if self.public is None:
            return "the STUN server does not answer (overte.stun)"
        if not self._candidates:
            return "its ICE server does not know of it, so it is probably offline"
        return "it is behind a router that lets nothing of ours through"

    def tick(self, now: float) -> None:
        self._stun.tick(now)
        if self.public is None or now < self._due:
            return
        self._due = now + _RESEND_SECONDS
        if now >= self._query_due:
            self._query_due = now + _QUERY_SECONDS
            addresses = qt_address(self.public) + qt_address(self._local)
            self._send(Kind.ICE_QUERY, self.id + addresses + self._domain_id, self._ice)
        for kind, address in self._candidates.items():
            self._send(Kind.ICE_PING, self.id + bytes([kind]), address)

    def receive(self, datagram: bytes, source: Address, now: float) -> None:
        with suppress(PacketError):
            if self.public is None:
                self._stun.receive(datagram, source, now)
            elif isinstance(data := transport.read_datagram(datagram), transport.Data):
                packet = read_packet(data.body)
                self._take(packet.kind, Reader(packet.payload), source, self.public)

    def _take(self, kind: int, reader: Reader, source: Address, ours: Address) -> None:
        if kind == Kind.ICE_PEER and source == self._ice and reader.take(16) == self._domain_id:
            public, local = reader.address(), reader.address()
            # Its private address means something only if we are behind the same router.
            nearby = public[0] == ours[0] or is_private(self._ice[0])
            offered = {_PUBLIC: public, _LOCAL: local}.items()
            self._candidates = {
                k: a for k, a in offered if a[0] and (nearby or not is_private(a[0]))
            }
            self._due = 0.0
        elif source in self._candidates.values():
            if kind == Kind.ICE_PING:
                self._send(Kind.ICE_PING_REPLY, ping_reply(self.id, reader), source)
            elif kind == Kind.ICE_PING_REPLY:
                self.domain = self.domain or source

    def _send(self, kind: Kind, payload: bytes, address: Address) -> None:
        body = write_packet(protocols()[0], kind, payload)  # alike in every protocol
        self.outbox.append((transport.unreliable(body), address))
