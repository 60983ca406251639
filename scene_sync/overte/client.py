"""One session with a domain. Datagrams and times go in; datagrams and events come out."""

import random
from functools import partial
from typing import NamedTuple

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte import domain_messages, events, ice, transport
from worldbridge.scene_sync.overte.atp import AssetConnection
from worldbridge.scene_sync.overte.entity_stream import EntityStream
from worldbridge.scene_sync.overte.nodes import Node
from worldbridge.scene_sync.overte.packets import Kind, Packet, read_packet, write_packet
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import Address, PacketError, Reader, short_text
from worldbridge.scene_sync.settings import OverteSettings

_CHECK_IN_PAUSE = 1.0
_FORGOTTEN_AFTER = 2.5
_BUSY_PAUSE, _IDLE_PAUSE = 0.02, 0.25
_SPAWN_PATIENCE = 2.0
_LEAST_BETWEEN_REPAIRS = 20.0
_LOGIN_TRIES = 3
_LOGIN_PATIENCE = 5.0
_LONGEST_PATH = 250


class _Connection(NamedTuple):
    receiver: transport.Receiver
    sender: transport.Sender


class Client:
    """Times are seconds since 1970. The owner empties `outbox` and `events`.

    After `Denied` or `Lost` it is spent. Start another on a new socket, so that nothing late from
    this session is taken for part of the next.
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
    ) -> None:
        """`path` is the name of a spot to ask the domain about."""
        self._domain, self._protocol, self._me, self._path = domain, protocol, me, path
        self._settings, self._limits = settings, limits
        self.outbox: list[tuple[bytes, Address]] = []
        self.events: list[events.Event] = []
        self.eyes: Vec3 = ZERO
        """Where the visitor is or will be. What is near there is asked for first."""
        self._session: domain_messages.DomainList | None = None
        self._token: bytes | None = None
        self._token_since = now
        self._failed_logins = 0
        self._nodes: dict[bytes, Node] = {}
        """By role."""
        self._connections: dict[Address, _Connection] = {}
        self._stream: EntityStream | None = None
        self._assets: AssetConnection | None = None
        self._stream_due: float | None = None
        """When an entity server that has sent nothing is reported."""
        self._pass_end: events.PassEnded | None = None
        self._pass_held_since = now
        self._began = self._heard = self._now = now
        self._check_in_due = 0.0

    @property
    def admitted(self) -> bool:
        return self._session is not None

    @property
    def clock_offset(self) -> float:
        """Seconds that the entity server's clock is ahead of ours."""
        node = self._nodes.get(domain_messages.ENTITY_SERVER)
        return node.clock_offset if node else 0.0

    @property
    def pause(self) -> float:
        """How long the next `tick` can wait."""
        sending = any(connection.sender.busy for connection in self._connections.values())
        return _BUSY_PAUSE if sending or (self._stream and self._stream.busy) else _IDLE_PAUSE

    def request_asset(self, number: int, url: str) -> bool:
        """False while no asset server has answered. Otherwise `AssetArrived` will follow."""
        if self._assets:
            self._assets.request(number, url)
        return self._assets is not None

    def disconnect(self) -> None:
        if self._session:
            self._send(Kind.DISCONNECT, b"", self._domain)

    def receive(self, datagram: bytes, source: Address, now: float) -> None:
        self._now = now
        try:
            match transport.read_datagram(datagram):
                case transport.Data() as data:
                    self._take_data(data, source)
                case transport.Control() as control if self._is_peer(source):
                    self._take_control(control, source)
        except PacketError as error:
            if self._is_peer(source):
                self.events.append(events.Trouble(f"the domain sent a damaged packet: {error}"))

    def tick(self, now: float) -> None:
        self._now = now
        if now >= self._check_in_due:
            self._check_in()
        for node in self._nodes.values():
            node.tick(now)
        if self._stream:
            self._tick_stream(self._stream)
        if self._assets:
            self._assets.tick(
                now, sum(r.held for r in self._receivers(domain_messages.ASSET_SERVER))
            )
        for connection in self._connections.values():
            connection.sender.tick(now)
        if self._pass_end and (self._path is None or now - self._pass_held_since > _SPAWN_PATIENCE):
            if self._path not in (None, "/"):
                self.events.append(events.Trouble(f"the domain knows no spot called {self._path}"))
            if self._path is not None:
                self._connections.pop(self._domain, None)  # or it would go on asking
            self.events.append(self._pass_end)
            self._pass_end = self._path = None
        if self._token and now - self._token_since > min(_LOGIN_PATIENCE, self._settings.patience):
            self.events.append(events.Denied(domain_messages.UNCHECKED_LOGIN, "", ""))
        elif reason := self._reason_to_give_up():
            self.events.append(events.Lost(reason))

    def _tick_stream(self, stream: EntityStream) -> None:
        stream.look_from(self.eyes)
        stream.tick(
            self._now, any(r.has_gap for r in self._receivers(domain_messages.ENTITY_SERVER))
        )
        if not stream.started and self._stream_due is not None and self._now > self._stream_due:
            self._stream_due = None
            reason = "the domain's entity server sends nothing; it may still be loading its world"
            self.events.append(events.Waiting(reason, True))

    def _receivers(self, role: bytes) -> list[transport.Receiver]:
        node = self._nodes[role]
        return [link.receiver for address, link in self._connections.items() if node.is_at(address)]

    def _reason_to_give_up(self) -> str | None:
        patience = self._settings.patience
        if self._now - self._heard > patience:
            return "the domain stopped answering" if self._session else "nothing answers there"
        node = self._nodes.get(domain_messages.ENTITY_SERVER)
        if node and self._now - node.heard > patience:
            return "the domain's entity server does not answer"
        stream, settled = self._stream, self._now - self._began > _LEAST_BETWEEN_REPAIRS
        return (
            "some changes were lost"
            if stream and stream.damaged and stream.whole and settled
            else None
        )

    def _check_in(self) -> None:
        self._check_in_due = self._now + _CHECK_IN_PAUSE
        time = int(self._now * 1e6)
        # A domain that has restarted, or took our request twice, ignores the session that we hold.
        heard = max([self._heard, *(node.heard for node in self._nodes.values())])
        if self._session and self._now - heard < _FORGOTTEN_AFTER:
            self._send(
                Kind.LIST_REQUEST, domain_messages.list_request(self._me, time), self._domain
            )
        else:
            request = domain_messages.connect_request(self._me, self._protocol, time, self._token)
            self._send(Kind.CONNECT_REQUEST, request, self._domain)

    def _take_control(self, control: transport.Control, source: Address) -> None:
        connection = self._connection(source)
        if control.signal != transport.Signal.HANDSHAKE:
            connection.sender.hear(control)
            return
        again = connection.receiver.handshake(control.sequence)
        feeding = self._stream is not None and self._stream.started
        if again and feeding and self._nodes[domain_messages.ENTITY_SERVER].is_at(source):
            self.events.append(events.Lost("the domain's entity server started over"))

    def _take_data(self, data: transport.Data, source: Address) -> None:
        packet = read_packet(data.body)
        node = self._sender_of(packet)
        if node is None and (packet.sender is not None or source != self._domain):
            return
        if node:
            node.heard = self._now
        versions = self._protocol.versions
        if versions[packet.kind : packet.kind + 1] != bytes([packet.version]):
            raise PacketError(f"type {packet.kind} has version {packet.version}, not the table's")
        payload: bytes | None = packet.payload
        if data.reliable:
            if not self._is_peer(source):
                return
            payload = self._take_reliable(data, packet.payload, source)
        if payload is None:
            return
        if node:
            self._take_from_node(node, packet.kind, payload, source)
        else:
            self._take_from_domain(packet.kind, Reader(payload))

    def _take_reliable(self, data: transport.Data, payload: bytes, source: Address) -> bytes | None:
        receiver = self._connection(source).receiver
        assets = self._assets
        if not (assets and self._nodes[domain_messages.ASSET_SERVER].is_at(source)):
            return receiver.accept(data, payload)
        receiver.expected_bytes = assets.expected_bytes
        try:
            return receiver.accept(data, payload)
        except transport.OverrunError as error:
            assets.abandon(f"the asset server sent too much: {error}")
            return None

    def _sender_of(self, packet: Packet) -> Node | None:
        for node in self._nodes.values():
            if node.listing.local_id == packet.sender and self._session:
                genuine = not self._session.authenticate or packet.is_signed_by(node.listing.secret)
                return node if genuine else None
        return None

    def _take_from_node(self, node: Node, kind: int, payload: bytes, source: Address) -> None:
        if kind == Kind.PING:
            node.answer_ping(payload, source, self._now)
        elif kind == Kind.PING_REPLY:
            first = node.address is None
            node.take_reply(payload, source, self._now)
            if first:
                self._open_conversation(node, source)
        elif (
            talk := self._stream
            if node.listing.role == domain_messages.ENTITY_SERVER
            else self._assets
        ):
            talk.receive(kind, payload)

    def _open_conversation(self, node: Node, address: Address) -> None:
        send = partial(self._send, address=address, secret=node.listing.secret)
        if node.listing.role == domain_messages.ASSET_SERVER:
            self._assets = AssetConnection(
                self._limits, partial(send, reliable=True), self.events.append
            )
        else:
            rate = self._settings.packets_per_second
            self._stream = EntityStream(
                self._protocol, random.getrandbits(16), rate, send, self._relay
            )
            self._stream_due = self._now + 2 * self._settings.patience

    def _relay(self, event: events.Event) -> None:
        """A visitor is placed when the pass ends, so that waits a little for the spawn point."""
        if isinstance(event, events.PassEnded):
            self._pass_end, self._pass_held_since = event, self._now
        else:
            self.events.append(event)

    def _take_from_domain(self, kind: int, reader: Reader) -> None:
        match kind:
            case Kind.DOMAIN_LIST:
                self._take_list(domain_messages.read_domain_list(reader))
            case Kind.ADDED_NODE if self._session:
                self._add_node(domain_messages.read_listing(reader))
            case Kind.REMOVED_NODE:
                gone = reader.take(16)
                for role in [r for r, node in self._nodes.items() if node.listing.id == gone]:
                    self._drop_node(role)
            case Kind.TOKEN if self._me.credentials:
                if self._token is None:
                    self._check_in_due = 0.0
                    self._heard = self._token_since = self._now
                self._token = reader.take(16)
            case Kind.DENIED:
                denial, self._heard = domain_messages.read_denial(reader), self._now
                # A domain that holds an old key of ours denies once, and fetches the new one.
                self._failed_logins += denial.code == domain_messages.BAD_LOGIN
                if denial.code != domain_messages.BAD_LOGIN or self._failed_logins >= _LOGIN_TRIES:
                    self.events.append(denial)
            case Kind.PATH_RESPONSE if self._path is not None:
                _, viewpoint, self._path = reader.text(), reader.text(), None
                self.events.append(events.Spawn(viewpoint))
            case Kind.ICE_PING:
                reply = ice.ping_reply(self._me.ice_id, reader)
                self._send(Kind.ICE_PING_REPLY, reply, self._domain)

    def _take_list(self, listed: domain_messages.DomainList) -> None:
        before = self._session
        if before and (listed.echoed_time, listed.server_time) < (
            before.echoed_time,
            before.server_time,
        ):
            return  # overtaken by a newer one
        self._session, self._heard, self._token = listed, self._now, None
        if before is None or before.session_id != listed.session_id:
            # A repeated connect request replaces the session, and all that went with it.
            for role in list(self._nodes):
                self._drop_node(role)
            self._connections = {}
            self.events.append(events.Admitted(listed.permissions))
            if self._path is not None:
                query = short_text(self._path[:_LONGEST_PATH])
                self._send(Kind.PATH_QUERY, query, self._domain, reliable=True)
        elif before.permissions != listed.permissions:
            self.events.append(events.Admitted(listed.permissions))
        for listing in listed.nodes:
            self._add_node(listing)
        if (
            domain_messages.ENTITY_SERVER not in self._nodes
            and self._now - self._began > self._settings.patience
        ):
            self.events.append(events.Waiting("the domain has no entity server running", True))

    def _add_node(self, listing: domain_messages.Listing) -> None:
        if listing.role not in (domain_messages.ENTITY_SERVER, domain_messages.ASSET_SERVER):
            return
        heard = self._now
        if known := self._nodes.get(listing.role):
            if (known.listing.id, known.listing.secret) != (listing.id, listing.secret):
                self._drop_node(listing.role)
            elif known.address or known.listing == listing:
                return
            else:  # it has learnt its public address since it was first listed
                heard = known.heard
        send = partial(self._send, secret=listing.secret)
        self._nodes[listing.role] = Node(listing, self._domain[0], heard, send)

    def _drop_node(self, role: bytes) -> None:
        node = self._nodes.pop(role)
        self._connections = {a: c for a, c in self._connections.items() if not node.is_at(a)}
        if role == domain_messages.ENTITY_SERVER:
            self._stream = self._pass_end = None
            self.events.append(events.Waiting("waiting for the domain's entity server"))
        elif self._assets:
            self._assets.abandon()
            self._assets = None

    def _is_peer(self, address: Address) -> bool:
        return address == self._domain or any(node.is_at(address) for node in self._nodes.values())

    def _connection(self, address: Address) -> _Connection:
        if address not in self._connections:

            def send(datagram: bytes) -> None:
                self.outbox.append((datagram, address))

            self._connections = {a: c for a, c in self._connections.items() if self._is_peer(a)}
            self._connections[address] = _Connection(
                transport.Receiver(send),
                transport.Sender(send, random.randrange(transport.SEQUENCES)),
            )
        return self._connections[address]

    def _send(
        self,
        kind: Kind,
        payload: bytes,
        address: Address,
        *,
        secret: bytes | None = None,
        reliable: bool = False,
    ) -> None:
        local_id = self._session.local_id if self._session else 0
        body = write_packet(self._protocol, kind, payload, local_id, secret)
        if reliable:
            self._connection(address).sender.queue(body, as_message=kind == Kind.MAPPING_GET)
        else:
            self.outbox.append((transport.unreliable(body), address))
