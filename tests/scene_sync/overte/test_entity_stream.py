"""What we ask of an entity server, and what we make of its gaps, lulls and strange tables."""

import struct
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scene_sync.overte.domain import encoding
from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import Opened, boxes, differences, entity, id_of
from tests.scene_sync.overte.zoo import ZOO
from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_data import Decoder
from worldbridge.scene_sync.overte.entity_stream import EntityStream
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.precedence import Precedence
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.table_check import TableCheck
from worldbridge.scene_sync.overte.wire import PacketError


def sent_to(domain):
    return Counter(kind for _, kind in domain.received)


def test_a_lossless_minute_has_no_nack_and_a_query_every_three_seconds():
    caller = Caller(domain := Domain(network := Simulated(), boxes(20))).join()
    for step in range(6):
        domain.put(entity("box 0", position=[step, 0, 0]))
        network.run(10)
    assert not sent_to(domain)[Kind.NACK]
    assert sent_to(domain)[Kind.ENTITY_QUERY] <= 22
    assert not (caller.differences() or domain.faults)


def test_a_gap_is_asked_about_once_a_second_until_it_is_given_up():
    Caller(domain := Domain(network := Simulated(), boxes(1))).join()
    (guest,) = domain.entity_server.guests.values()
    guest.sequence += 1
    network.run(30)
    assert 5 <= sent_to(domain)[Kind.NACK] <= 10
    assert not domain.faults


def test_the_lost_end_of_the_first_pass_is_left_to_the_transport():
    domain = Domain(network := Simulated(), boxes(3))
    caller, resent_at = Caller(domain), network.now + 4.5
    network.blocked = lambda datagram: datagram[3] >> 6 == 1 and network.now < resent_at
    assert not caller.join().differences()
    assert not sent_to(domain)[Kind.NACK]


@pytest.mark.parametrize("seed", range(10, 20))
def test_no_reliable_packet_is_asked_for_on_a_bad_network(seed):
    domain = Domain(network := Simulated(0.2, seed), boxes(6))
    caller = Caller(domain)
    for step in range(30):
        domain.put(entity("box 0", position=[step, 0, 0]))
        network.run(0.1)
    caller.join()
    assert not domain.faults


def test_an_erasure_that_a_blocked_server_lost_is_asked_for():
    domain = Domain(network := Simulated(), boxes(3))
    domain.oversized = {id_of("box 2")}
    caller = Caller(domain).join()
    network.blocked = lambda datagram: datagram[3] >> 6 == 0 and datagram[4] == Kind.ENTITY_ERASE
    domain.erase(id_of("box 0"))
    network.run(0.5)
    network.blocked = lambda _: False
    assert network.run(8, lambda: caller.said(events.Erased))
    assert not domain.faults


def test_a_blocked_queue_ends_in_a_warning_even_while_edits_come():
    domain = Domain(network := Simulated(), boxes(9))
    domain.oversized = {id_of("box 3")}
    caller = Caller(domain)
    for step in range(7):
        network.run(1)
        domain.put(entity("box 0", position=[0, 0, step]), entity(f"spark {step}"))
    assert caller.said(events.PassEnded) == [events.PassEnded(whole=False)]
    assert "too large to send" in caller.said(events.Trouble)[0].text

    def shown():
        return {e.name for e in caller.world.publisher.entities.values() if "box" in e.name}

    assert shown() == {"box 0", "box 1", "box 2"}
    caller.client.eyes = (8, 0, 0)
    network.run(1)
    assert shown() == {f"box {n}" for n in range(9) if n != 3}


def test_the_view_leaves_out_nothing_however_small_or_far():
    speck = entity("speck", position=[16_000] * 3, dimensions=[0.001] * 3)
    caller = Caller(Domain(Simulated(), [speck]))
    caller.client.eyes = (-1e6, -1e6, -1e6)
    assert caller.join().world["speck"]


CHANGE = st.none() | st.dictionaries(st.sampled_from("abc"), st.integers(0, 9), min_size=1)


@given(st.lists(CHANGE, max_size=8).flatmap(lambda c: st.permutations(list(enumerate(c)))))
def test_a_late_packet_never_undoes_a_later_one(arrivals):
    """`None` erases the entity. A server sends all of one that it makes again."""
    erasures = {sequence for sequence, change in arrivals if change is None}
    whole = {s: dict.fromkeys("abc", 0) if s - 1 in erasures else {} for s, _ in arrivals}

    def outcome(packets, screen):
        values = None
        for sequence, change in packets:
            event = events.Erased([b"id"])
            if change:
                event = events.Entities(
                    [events.EntityRecord(b"id", "Box", 0, 0, whole[sequence] | change)]
                )
            event = screen(event, sequence)
            values = None if getattr(event, "ids", ()) else values
            for record in getattr(event, "records", ()):
                values = (values or {}) | record.values
        return values

    precedence = Precedence()
    in_order = outcome(sorted(arrivals, key=lambda pair: pair[0]), lambda event, _: event)
    assert outcome(arrivals, precedence.still_true) == in_order
    for sequence in range(len(arrivals)):
        precedence.forget(sequence)
    assert not len(precedence)


@pytest.mark.parametrize(
    ("packets", "erased_by_each", "distinct"), [(8193, 0, 0), (820, 80, 1), (820, 80, 0)]
)
def test_what_is_kept_behind_a_gap_is_bounded(packets, erased_by_each, distinct):
    stream = EntityStream(protocols()[0], 0, 600, lambda *_: None, lambda _: None)
    for number in range(1, packets + 1):
        assert not stream.damaged
        ids = b"".join((distinct * number << 8 | n).to_bytes(16) for n in range(erased_by_each))
        stream.receive(44, struct.pack("<BHQH", 0, number, 0, erased_by_each) + ids)
    assert stream.damaged
    with pytest.raises(PacketError, match="over the limit of 2,048 bytes"):
        stream.receive(44, bytes(60_000))


def fade_variants():
    """Protocol 154's lists, as they would be if the fade groups had changed before its release."""
    lists = encoding.table(154)["properties"]

    def varied(member, encodings):
        ids = [row[0] for rows in lists.values() for n, row in rows.items() if n.endswith(member)]
        ids, changed = sorted(set(ids)), {}
        for kind, rows in lists.items():
            changed[kind] = {}
            for name, (identity, *rest) in rows.items():
                moved = identity + (len(encodings) - 1) * sum(n < identity for n in ids[:2])
                if kind == "base" and name.endswith(member):
                    changed[kind] |= {f"{name}{n}": [moved + n, e] for n, e in enumerate(encodings)}
                else:
                    changed[kind][name] = [moved, *rest]
        return changed

    for encodings in ([], ["u8"], ["u16"], ["color"], ["u64"], ["vec3"], ["string"], ["f32", "u8"]):
        for member in (".edgeWidth", ".noiseSpeed"):
            yield varied(member, encodings)


def shown_of(entities):
    world, check, decoder, warnings = Opened(), TableCheck(), Decoder(protocols()[0]), []
    bodies = encoding.bodies(entities, 154, 1)
    heard = [e for body in bodies for e in decoder.events_of(41, b"\xc0" + bytes(10) + body)]
    for event in (e for one in [*heard, events.PassEnded()] for e in check.filter(one)):
        warnings += [event.text] if isinstance(event, events.Trouble) else []
        for record in getattr(event, "records", ()):
            world.store.merge(record.id, record.kind, record.values, record.created)
    world.store.publish()
    return world, warnings


def test_other_fade_groups_give_a_warning_and_never_garbage(monkeypatch):
    refused = 0
    for lists in list(fade_variants()):
        monkeypatch.setitem(encoding.table(154), "properties", lists)
        for entities in (ZOO, *([one] for one in ZOO)):
            world, warnings = shown_of(entities)
            if warnings:
                assert "--record" in warnings[0]
                assert not world.publisher.entities
                refused += 1
            else:
                assert not differences(world.scene(), Opened(*entities).scene())
    assert refused > 14 * len(ZOO)


def test_one_unreadable_type_costs_only_its_own_sections(monkeypatch):
    lists = encoding.table(154)["properties"]
    monkeypatch.setitem(lists, "Light", lists["Light"] | {"extra": [200, "u8"]})
    world, warnings = shown_of([*boxes(30), entity("lamp", "Light")])
    assert "a Light has property 200" in warnings[0]
    assert len(world.publisher.entities) >= 27
