"""The protocol code against the test domain, with no sockets and a clock of the test's own."""

import random
import struct
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scene_sync.overte.domain import encoding
from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.nodes import Node
from tests.scene_sync.overte.domain.server import CLOCK_SKEW, Domain
from tests.scene_sync.overte.worlds import Opened, boxes, differences, entity, id_of
from tests.scene_sync.overte.zoo import ZOO
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte import domain_messages, events, transport
from worldbridge.scene_sync.overte.client import HANDLERS, DomainClient
from worldbridge.scene_sync.overte.entity_data import Decoder, read_bits
from worldbridge.scene_sync.overte.entity_stream import EntityStream
from worldbridge.scene_sync.overte.grab.handler import EditingHandler
from worldbridge.scene_sync.overte.grab.things import MovedThings
from worldbridge.scene_sync.overte.handler import Handler
from worldbridge.scene_sync.overte.mixers import MIXERS
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.overte.wire import PacketError
from worldbridge.scene_sync.settings import OverteSettings
from worldbridge.scene_sync.source.chat import IncomingChat
from worldbridge.scene_sync.source.session import Request, Session


class Caller:
    """A client on the simulated network, and the world that it hears of.

    It talks to those of `MIXERS` that `roles` names. Give `session.receive` the world's messages;
    the session's own collect in `messages`.
    """

    def __init__(self, domain, path=None, credentials=None, limits=None, roles=(), editing=False):
        self.network, self.domain = domain.network, domain
        self.address = self.network.listen(self)
        protocol = next(p for p in protocols() if p.number == domain.protocol)
        me = domain_messages.Introduction(b"f" * 16, self.address, ("", self.address[1]))
        me, limits = me._replace(credentials=credentials), limits or Limits()
        self.world, self.heard, self.messages = Opened(server_mixes=True), [], []
        self.session = Session(Request(address=domain.url))
        self.session.publisher = self.world.publisher
        self.session.publisher.emit = self.messages.append
        self.session.chat = IncomingChat(self.messages.append, self.session.warn)
        self.visit = Visit(self.session, self.world.store)
        self.mixers = {role: MIXERS[role](self.visit) for role in roles}
        connects = {role: mixer.connect for role, mixer in self.mixers.items()}
        self.things = MovedThings(self.session, self.world.store)
        self.things.visit = self.visit
        if editing:
            connects[domain_messages.ENTITY_SERVER] = partial(EditingHandler, self.things)
        self.client = DomainClient(
            domain.address, protocol, me, path, OverteSettings(), limits, self.network.now, connects
        )

    def receive(self, datagram, source):
        self.client.receive(datagram, source, self.network.now)

    def tick(self):
        self.client.tick(self.network.now)
        for datagram, address in self.client.outbox:
            self.network.transmit(datagram, self.address, address)
        store = self.world.store
        for event in self.client.events:
            for record in getattr(event, "records", ()):
                store.merge(record.id, record.kind, record.values, record.created)
            for identity in getattr(event, "ids", ()):
                store.erase(identity)
        store.publish()
        self.heard += self.client.events
        self.client.outbox.clear()
        self.client.events.clear()

    def said(self, kind):
        return [event for event in self.heard + self.messages if isinstance(event, kind)]

    def join(self):
        assert self.network.run(30, lambda: self.said(events.PassEnded))
        return self

    def differences(self):
        return differences(self.world.scene(), Opened(*self.domain.entities.values()).scene())


@pytest.mark.parametrize("number", [154, 147, 133])
def test_every_type_is_the_same_by_wire_as_by_file(number):
    newer = ("unlit", "innerRadius", "verticalAlignment")
    held = [e for e in ZOO if e["type"] in encoding.table(number)["types"]]
    held = [e for e in held if number == 154 or e.keys().isdisjoint(newer)]
    caller = Caller(Domain(Simulated(), held, number)).join()
    assert not caller.differences()
    assert not caller.said(events.Trouble)
    assert not caller.domain.faults


def test_a_role_in_the_table_is_asked_for_and_its_handler_lasts_as_long_as_its_server(monkeypatch):
    calls = []

    class Probe(Handler):
        def __init__(self, context):
            context.send_reliably(Kind.ASSET_INFO, bytes(36))

        def receive(self, kind, payload):
            calls.append(kind)

        def tick(self, now):
            calls.append("tick")

        def close(self):
            calls.append("close")

    monkeypatch.setitem(HANDLERS, domain_messages.ASSET_SERVER, Probe)
    monkeypatch.setitem(HANDLERS, b"M", Probe)
    caller = Caller(Domain(Simulated(), boxes(1))).join()
    caller.network.run(2)
    assert [visitor.wanted for visitor in caller.domain.visitors.values()] == [b"oAM"]
    assert set(calls) == {"tick", Kind.ASSET_INFO_REPLY}
    first = caller.client.handler(Probe)
    caller.domain.restart()
    assert caller.network.run(10, lambda: caller.client.handler(Probe) not in (None, first))
    assert calls.count("close") == 1


def test_a_mixer_gets_long_messages_again_when_it_restarts_and_may_go_for_good(monkeypatch):
    text, got = random.Random(0).randbytes(5000), []

    class Mixer(Node):
        role = b"m"

        def serve(self, kind, payload, guest):
            got.append(payload == guest.id + text)

    class Talker(Handler):
        def __init__(self, visit):
            pass

        def connect(self, context):
            context.send_reliably(Kind.MESSAGES_DATA, context.session_id + text)
            return self

        def receive(self, kind, payload):
            pass

        def tick(self, now):
            self.due = now + 0.01

    monkeypatch.setitem(MIXERS, b"m", Talker)
    domain = Domain(network := Simulated(0.2), boxes(1))
    domain.add_mixer(Mixer)
    caller = Caller(domain, roles=[b"m"]).join()
    assert network.run(20, lambda: got == [True])
    assert caller.client.tick_interval == pytest.approx(0.01, abs=1e-5)
    domain.restart_mixer(b"m")
    assert network.run(20, lambda: got == [True, True])
    domain.remove_mixer(b"m")
    network.run(12)
    assert not caller.said(events.Lost)
    assert not domain.faults


@pytest.mark.parametrize("seed", range(8))
def test_edits_and_erasures_converge_on_a_bad_network(seed):
    network, chance = Simulated(0.2, seed), random.Random(seed)
    domain = Domain(network, boxes(60))
    caller = Caller(domain).join()
    for step in range(200):
        name = f"box {chance.randrange(10)}"
        if id_of(name) in domain.entities and chance.random() < 0.3:
            domain.erase(id_of(name))
        else:
            domain.put(entity(name, position=[step, 0, 0], userData=chance.randbytes(500).hex()))
        network.run(0.02)
    network.run(12)
    assert not caller.differences()
    assert not caller.said(events.Lost | events.Trouble)
    assert caller.client.clock_offset == pytest.approx(CLOCK_SKEW, abs=0.03)


def test_the_last_edits_are_recovered_once_an_idle_packet_shows_the_gap():
    caller = Caller(domain := Domain(network := Simulated(), boxes(80))).join()
    network.blocked = lambda _: True
    for identity in list(domain.entities):
        domain.erase(identity)
    network.run(0.2)
    network.blocked = lambda _: False
    network.run(2.5)
    assert not caller.world.publisher.entities


def test_a_packet_lost_for_good_holds_nothing_up_and_asks_for_a_new_visit():
    caller = Caller(domain := Domain(network := Simulated(), boxes(1))).join()
    (guest,) = domain.entity_server.guests.values()
    guest.sequence += 1
    domain.erase(id_of("box 0"))
    assert network.run(8, lambda: not caller.world.publisher.entities)
    assert network.run(30, lambda: caller.said(events.Lost))[0].reason == "some changes were lost"


def test_an_entity_server_that_forgot_us_is_noticed():
    caller = Caller(domain := Domain(network := Simulated(), boxes(1))).join()
    domain.entity_server.guests.clear()
    assert "started over" in network.run(5, lambda: caller.said(events.Lost))[0].reason


def test_a_packet_with_the_wrong_hash_is_ignored():
    caller = Caller(domain := Domain(network := Simulated(), boxes(1))).join()
    (guest,) = domain.entity_server.guests.values()
    erasure = struct.pack("<BHQH", 0, guest.sequence, 0, 1) + bytes.fromhex(
        id_of("box 0")[1:-1].replace("-", "")
    )
    for secret, left in ((bytes(16), 1), (guest.secret, 0)):
        domain.entity_server.send(44, erasure, caller.address, secret)
        network.run(0.1)
        assert len(caller.world.publisher.entities) == left


def test_the_entity_servers_sequence_wraps_around():
    heard = []
    stream = EntityStream(protocols()[0], 0, 600, lambda *_: None, heard.append)
    for pair in range(0, 66_000, 2):
        for number in (pair + 1, pair, pair):
            stream.receive(44, struct.pack("<BHQH", 0, number % 65536, 0, 1) + number.to_bytes(16))
    erased = [int.from_bytes(e.ids[0]) for e in heard if isinstance(e, events.Erased)]
    assert sorted(erased) == list(range(66_000))
    assert not stream.damaged


@given(st.permutations([*range(12), 3, 3, 7]), st.integers(-13, 13))
def test_interleaved_messages_arrive_once_in_any_order(order, start):
    acks = []
    receiver = transport.Receiver(acks.append, 1 << 20)
    receiver.handshake(start % transport.SEQUENCES)
    whole = []
    for n in order:
        data = transport.Data(
            (start + n) % transport.SEQUENCES, True, transport.Part(n % 2, n // 2, n > 9), b""
        )
        whole.append(receiver.accept(data, bytes([n])))
    assert sorted(filter(None, whole)) == [bytes(range(0, 12, 2)), bytes(range(1, 12, 2))]
    assert transport.read_datagram(acks[-1]) == (0, (start + 11) % transport.SEQUENCES)


def test_endless_messages_are_refused():
    receiver = transport.Receiver(lambda _: None, 10_000)
    receiver.handshake(0)
    with pytest.raises(PacketError, match="over the limit of 80,536 bytes"):
        for n in range(1000):
            receiver.accept(transport.Data(n, True, transport.Part(n, 0, False), b""), b"")


@given(st.integers(0, 1 << 300), st.binary(max_size=4))
def test_counts_and_flags_round_trip(value, after):
    assert read_bits(b"x" + encoding.coded(value) + after, 1) == (
        value,
        1 + len(encoding.coded(value)),
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.pop("fadeOutMode"), "no Box entity came with fadeOutMode"),
        (lambda rows: rows.update(extra=[99, "u8"]), "has property 99, which the table lacks"),
        (lambda rows: rows.update(scriptTimestamp=[94, "u8"]), "so some entities are missing"),
    ],
)
def test_a_table_that_does_not_fit_is_noticed(monkeypatch, change, words):
    change(rows := dict(encoding.table(154)["properties"]["base"]))
    monkeypatch.setitem(encoding.table(154)["properties"], "base", rows)
    assert words in Caller(Domain(Simulated(), boxes(1))).join().said(events.Trouble)[0].text


def test_a_section_may_not_inflate_without_bound():
    bomb = encoding.section([bytes(30_000_000)])
    (trouble,) = Decoder(protocols()[0]).events_of(41, b"\xc0" + bytes(10) + bomb)
    assert "the limit of 65,536 bytes" in trouble.text


def test_an_unknown_spot_delays_the_world_only_briefly():
    caller = Caller(Domain(Simulated(), boxes(1)), "/nowhere").join()
    assert caller.said(events.Trouble)[0].text == "the domain knows no spot called /nowhere"


def test_a_restarted_domain_is_rejoined_before_it_counts_as_gone():
    caller = Caller(domain := Domain(network := Simulated(), boxes(1))).join()
    domain.restart()
    assert network.run(5, lambda: len(caller.said(events.PassEnded)) == 2)
    assert not caller.said(events.Lost)


def test_a_token_and_then_silence_is_a_failed_sign_in():
    domain = Domain(network := Simulated(), boxes(1))
    caller = Caller(
        domain, credentials=domain_messages.Credentials("keyless", lambda _: b"signature")
    )
    (denial, *_) = network.run(6, lambda: caller.said(events.Denied | events.Lost))
    assert denial.code == domain_messages.UNCHECKED_LOGIN


def test_an_entity_server_that_is_still_loading_is_reported_and_waited_for():
    domain = Domain(network := Simulated(), boxes(1))
    domain.loading, caller = True, Caller(domain)
    assert "sends nothing" in network.run(20, lambda: caller.said(events.Waiting))[0].reason
    domain.loading = False
    assert not caller.join().differences()


def test_a_sender_keeps_to_its_window_and_starts_over_when_it_is_forgotten():
    sent = []
    sender = transport.Sender(sent.append, 5)
    for _ in range(40):
        sender.queue(b"request")

    def after(signal, sequence, now):
        sent.clear()
        sender.receive(transport.Control(signal, sequence))
        sender.tick(now)
        return [transport.read_datagram(datagram).sequence for datagram in sent]

    assert after(transport.Signal.ACK, 9, 0) == [5], "only a handshake; the ACK is too early"
    assert after(transport.Signal.HANDSHAKE_ACK, 5, 0) == list(range(5, 21))
    assert after(transport.Signal.ACK, 9, 0) == list(range(21, 26))
    assert after(transport.Signal.HANDSHAKE_REQUEST, 0, 1) == [10]
    assert after(transport.Signal.HANDSHAKE_ACK, 10, 1) == list(range(10, 26))
