"""One session with a domain. Datagrams and times go in; datagrams and events come out.

The domain server admits us and lists the domain's other servers, which Overte calls nodes. Each
node is pinged until it answers, and then gets the handler that `HANDLERS` names for its role,
or one from the visit's client for that mixer.
This module checks who sent each packet, and routes it to the membership or to a handler.
"""

from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte import domain_messages, events, ice, transport
from worldbridge.scene_sync.overte.atp import AssetHandler
from worldbridge.scene_sync.overte.domain_messages import ASSET_SERVER, ENTITY_SERVER
from worldbridge.scene_sync.overte.endpoint import Endpoint
from worldbridge.scene_sync.overte.entity_handler import EntityHandler
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext, HandlerFactory
from worldbridge.scene_sync.overte.membership import Membership
from worldbridge.scene_sync.overte.nodes import Node
from worldbridge.scene_sync.overte.packets import Kind, Packet, read_packet
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.spawn_query import SpawnQuery
from worldbridge.scene_sync.overte.wire import Address, PacketError, Reader
from worldbridge.scene_sync.settings import OverteSettings

HANDLERS: dict[bytes, HandlerFactory] = {
    ENTITY_SERVER: EntityHandler,
    ASSET_SERVER: AssetHandler,
}
"""By server role. The domain is asked to list the servers of these roles, and the mixers."""

_BUSY_PAUSE, _IDLE_PAUSE = 0.02, 0.25
H = TypeVar("H", bound=Handler)


class DomainClient:
    """Times are seconds since 1970. The owner empties `outbox` and `events`.

    After `Denied` or `Lost` it cannot be used again. Start another on a new socket, so that no late
    packet of this session is taken for part of the next.
    """

    def __init__(
        self,
        domain: Address,
        protocol: Protocol,
        me: domain_messages.Introduction,
        path: str | None,
        settings: OverteSettings,
        limits: Limits,
        now: float,
        mixers: Mapping[bytes, HandlerFactory],
    ) -> None:
        """`path` is the name of a spot to ask the domain about."""
        self._factories = {**HANDLERS, **mixers}
        self._domain, self._protocol, self._me = domain, protocol, me
        self._settings, self._limits = settings, limits
        self._began = self._now = now
        self._endpoint = Endpoint(protocol, self._is_peer)
        self.outbox = self._endpoint.outbox
        self.events: list[events.Event] = []
        self.eyes: Vec3 = ZERO
        """Where the visitor is or will be. What is near there is asked for first."""
        self._send_to_domain = partial(self._endpoint.send, address=domain)
        roles = b"".join(self._factories)
        self._membership = Membership(protocol, me, roles, self._send_to_domain, now)
        self._spawn_query = SpawnQuery(path, self._endpoint, domain, self.events.append)
        self._nodes: dict[bytes, Node] = {}
        """By role."""
        self._handlers: dict[bytes, Handler] = {}
        """By role, for the nodes that have answered."""

    @property
    def clock_offset(self) -> float:
        """Seconds that the entity server's clock is ahead of ours."""
        node = self._nodes.get(ENTITY_SERVER)
        return node.clock_offset if node else 0.0

    @property
    def tick_interval(self) -> float:
        """How long the next `tick` can wait."""
        busy = self._endpoint.busy or any(handler.busy for handler in self._handlers.values())
        waits = [max(handler.due - self._now, 0.0) for handler in self._handlers.values()]
        return min([_BUSY_PAUSE if busy else _IDLE_PAUSE, *waits])

    def handler(self, kind: type[H]) -> H | None:
        """The handler of that class, if its server has answered."""
        return next((one for one in self._handlers.values() if isinstance(one, kind)), None)

    def disconnect(self) -> None:
        while self._handlers:
            self._handlers.popitem()[1].close()
        self._endpoint.tick(self._now)
        self._membership.leave()

    def receive(self, datagram: bytes, source: Address, now: float) -> None:
        self._now = now
        try:
            match transport.read_datagram(datagram):
                case transport.Data() as data:
                    self._receive_data(data, source)
                case transport.Control() as control if self._is_peer(source):
                    self._receive_control(control, source)
        except PacketError as error:
            if self._is_peer(source):
                self.events.append(events.Trouble(f"the domain sent a damaged packet: {error}"))

    def tick(self, now: float) -> None:
        self._now = now
        self._membership.tick(now, max((node.heard for node in self._nodes.values()), default=0.0))
        for node in self._nodes.values():
            node.tick(now)
        for handler in self._handlers.values():
            handler.tick(now)
        self._endpoint.tick(now)
        self._spawn_query.tick(now)
        if self._membership.login_timed_out(now, self._settings.patience):
            self.events.append(events.Denied(domain_messages.UNCHECKED_LOGIN, "", ""))
        elif reason := self._reason_to_give_up():
            self.events.append(events.Lost(reason))

    def _reason_to_give_up(self) -> str | None:
        if self._is_long_ago(self._membership.heard):
            admitted = self._membership.latest
            return "the domain stopped answering" if admitted else "nothing answers there"
        if (node := self._nodes.get(ENTITY_SERVER)) and self._is_long_ago(node.heard):
            return "the domain's entity server does not answer"
        reasons = (handler.reason_to_reconnect(self._now) for handler in self._handlers.values())
        return next(filter(None, reasons), None)

    def _is_long_ago(self, time: float) -> bool:
        return self._now - time > self._settings.patience

    def _is_peer(self, address: Address) -> bool:
        return address == self._domain or any(node.is_at(address) for node in self._nodes.values())

    def _receive_control(self, control: transport.Control, source: Address) -> None:
        connection = self._endpoint.connection_to(source)
        handlers = (one for role, one in self._handlers.items() if self._nodes[role].is_at(source))
        if control.signal == transport.Signal.HANDSHAKE:
            if connection.receiver.handshake(control.sequence):
                for handler in handlers:
                    handler.on_restart()
        elif connection.sender.receive(control):
            for handler in handlers:
                handler.on_forgotten()

    def _receive_data(self, data: transport.Data, source: Address) -> None:
        packet = read_packet(data.body)
        node = self._sender_of(packet, source)
        if node is None and (packet.sender is not None or source != self._domain):
            return
        if node:
            node.heard = self._now
        if self._protocol.versions[packet.kind : packet.kind + 1] != bytes([packet.version]):
            raise PacketError(f"type {packet.kind} has version {packet.version}, not the table's")
        payload = self._reassemble(data, packet, node, source) if data.reliable else packet.payload
        if payload is None:
            return
        if node:
            self._receive_from_node(node, packet.kind, payload, source)
        else:
            self._receive_from_domain(packet.kind, Reader(payload))

    def _sender_of(self, packet: Packet, source: Address) -> Node | None:
        listed = self._membership.latest
        for node in self._nodes.values():
            if listed and node.listing.local_id == packet.sender:
                if packet.kind == Kind.EDIT_NACK:  # it has no hash
                    return node if node.is_at(source) else None
                genuine = not listed.authenticate or packet.is_signed_by(node.listing.secret)
                return node if genuine else None
        return None

    def _reassemble(
        self, data: transport.Data, packet: Packet, node: Node | None, source: Address
    ) -> bytes | None:
        """The message that a reliable packet completes, if any."""
        if not self._is_peer(source):
            return None
        receiver = self._endpoint.connection_to(source).receiver
        handler = self._handlers.get(node.listing.role) if node else None
        if handler is None:
            return receiver.accept(data, packet.payload)
        receiver.expected_bytes = handler.expected_bytes
        try:
            return receiver.accept(data, packet.payload)
        except transport.OverrunError as error:
            handler.on_overrun(error)
            return None

    def _receive_from_node(self, node: Node, kind: int, payload: bytes, source: Address) -> None:
        role = node.listing.role
        if kind == Kind.PING:
            node.answer_ping(payload, source, self._now)
        elif kind == Kind.PING_REPLY:
            node.take_reply(payload, source, self._now)
            if role not in self._handlers:
                self._handlers[role] = self._factories[role](self._context_for(node, source))
        elif handler := self._handlers.get(role):
            handler.receive(kind, payload)

    def _context_for(self, node: Node, address: Address) -> HandlerContext:
        send = partial(self._endpoint.send, address=address, secret=node.listing.secret)
        return HandlerContext(
            self._protocol,
            self._settings,
            self._limits,
            send=send,
            send_reliably=partial(send, reliable=True),
            emit=self._emit_for_handler,
            receivers=partial(self._endpoint.receivers, node.is_at),
            eyes=lambda: self.eyes,
            connected_at=self._began,
            session_id=self._membership.session_id,
            permissions=lambda: self._membership.permissions,
            clock_offset=lambda: node.clock_offset,
        )

    def _emit_for_handler(self, event: events.Event) -> None:
        if isinstance(event, events.PassEnded):
            self._spawn_query.hold(event, self._now)
        else:
            self.events.append(event)

    def _receive_from_domain(self, kind: int, reader: Reader) -> None:
        match kind:
            case Kind.DOMAIN_LIST:
                self._receive_list(domain_messages.read_domain_list(reader))
            case Kind.ADDED_NODE if self._membership.latest:
                self._add_node(domain_messages.read_listing(reader))
            case Kind.REMOVED_NODE:
                gone = reader.take(16)
                for role in [r for r, node in self._nodes.items() if node.listing.id == gone]:
                    self._drop_node(role)
            case Kind.TOKEN if self._me.credentials:
                self._membership.accept_token(reader.take(16), self._now)
            case Kind.DENIED:
                denial = domain_messages.read_denial(reader)
                if self._membership.accept_denial(denial, self._now):
                    self.events.append(denial)
            case Kind.PATH_RESPONSE:
                self._spawn_query.accept_answer(reader)
            case Kind.ICE_PING:
                self._send_to_domain(Kind.ICE_PING_REPLY, ice.ping_reply(self._me.ice_id, reader))

    def _receive_list(self, listed: domain_messages.DomainList) -> None:
        before = self._membership.latest
        if not self._membership.accept_list(listed, self._now):
            return
        self._endpoint.local_id = listed.local_id
        if before is None or before.session_id != listed.session_id:
            # A repeated connect request replaces the session, and all that went with it.
            for role in list(self._nodes):
                self._drop_node(role)
            self._endpoint.close_connections(lambda _: True)
            self.events.append(events.Admitted(listed.permissions))
            self._spawn_query.ask()
        elif before.permissions != listed.permissions:
            self.events.append(events.Admitted(listed.permissions))
        for listing in listed.nodes:
            self._add_node(listing)
        if ENTITY_SERVER not in self._nodes and self._is_long_ago(self._began):
            reason = "the domain has no entity server running"
            self.events.append(events.Waiting(reason, overdue=True))

    def _add_node(self, listing: domain_messages.Listing) -> None:
        if listing.role not in self._factories:
            return
        heard = self._now
        if known := self._nodes.get(listing.role):
            if (known.listing.id, known.listing.secret) != (listing.id, listing.secret):
                self._drop_node(listing.role)
            elif known.address or known.listing == listing:
                return
            else:  # it has learnt its public address since it was first listed
                heard = known.heard
        send = partial(self._endpoint.send, secret=listing.secret)
        self._nodes[listing.role] = Node(listing, self._domain[0], heard, send)

    def _drop_node(self, role: bytes) -> None:
        if handler := self._handlers.pop(role, None):
            handler.close()
        self._endpoint.close_connections(self._nodes.pop(role).is_at)
        if role == ENTITY_SERVER:
            self._spawn_query.discard_held()
            self.events.append(events.Waiting("waiting for the domain's entity server"))
