"""Bytes that real servers sent, against what the tests of their recorder expect."""

import json
import math
import struct
import uuid

import pytest

from tests.scene_sync.overte.domain.encoding import coded, section
from tests.scene_sync.overte.worlds import Opened
from worldbridge.scene_sync.overte import domain_messages, events, packets, transport
from worldbridge.scene_sync.overte.entity_data import Decoder, read_bits, sections_of
from worldbridge.scene_sync.overte.entity_stream import EntityStream
from worldbridge.scene_sync.overte.nodes import Node
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.properties import defaults_of
from worldbridge.scene_sync.overte.protocols import ENUMS, Property, protocols, with_signature
from worldbridge.scene_sync.overte.values import ReadPlan
from worldbridge.scene_sync.overte.wire import Reader, short_text

OLDEST = protocols()[-1]


@pytest.fixture
def cases(shared):
    def read(name, packet=None):
        found = json.loads((shared / f"overte/captures/{name}.json").read_text())["cases"]
        return [case for case in found if packet in (None, case.get("packet"))]

    return read


def payload_of(case):
    return Reader(bytes.fromhex(case["hex"]), case["payload_offset"])


def asserted(case):
    return {a["field"]: a.get("equals", a.get("length")) for a in case["upstream_assertions"]}


def everything():
    return Decoder(OLDEST, lambda kind: {p.name for p in OLDEST.properties[kind]})


def check(record, assertion):
    name = assertion["name"]
    header = {"id": record.id, "typeNumber": OLDEST.types.index(record.kind)}
    if name in ("lastEdited", "updateDelta", "simulatedDelta"):
        return 0  # only their sum is kept, which the caller checks
    value = (header | {"created": round(record.created * 1e6)} | record.values).get(name)
    for index in assertion.get("index", ()):
        value = value[index]
    expected = assertion.get("equals")
    described = next((p for p in OLDEST.properties[record.kind] if p.name == name), None)
    if "empty" in assertion:
        assert not value, assertion
    elif "length" in assertion:
        assert len(value) == assertion["length"], assertion
    elif "near" in assertion:
        assert value == pytest.approx(assertion["near"], abs=assertion["tolerance"]), assertion
    elif described and described.enum in ENUMS:
        assert ENUMS[described.enum].index(value) == expected, assertion
    elif described and described.encoding == "bool[]":
        assert int.from_bytes(value, "little") == sum(on << n for n, on in enumerate(expected))
    elif isinstance(value, bytes):
        spelled = expected.replace("-", "") if isinstance(expected, str) else bytes(expected).hex()
        assert value.hex() == spelled, assertion
    elif expected == "NaN":
        assert math.isnan(value), assertion
    elif name == "subImage":  # upstream gives its edges
        x, y, width, height = value
        assert [x, y, x + width - 1, y + height - 1] == expected
    elif name == "shape":
        assert value == expected.lower()
    else:
        assert (list(value) if isinstance(value, tuple) else value) == expected, assertion
    return 1


def test_entity_data(cases):
    checked = 0
    for case in cases("entity-data"):
        decoder = everything()
        sections = sections_of(bytes.fromhex(case["payload_hex"]))
        records = [record for data in sections for record in decoder.read_section(data)]
        checked += sum(check(records[a["entity"]], a) for a in case["upstream_assertions"])
        for record, known in zip(records, case["decoded"], strict=True):
            assert record.values.keys() == known["properties"].keys()
            assert record.simulated == (known["lastEdited"] + known["simulatedDelta"]) / 1e6
        if all(known["complete"] for known in case["decoded"]):
            assert not list(decoder.check_for_absent_properties())
    assert checked > 300


def test_entity_fragments(cases):
    checked = 0
    for case in cases("entity-fragments"):
        kind = case["type"]
        flags, _ = read_bits(bytes.fromhex(case["flags_hex"]), 0)
        own = sum(1 << p.id for p in OLDEST.properties[kind][72:])
        start = bytes(16) + coded(OLDEST.types.index(kind)) + bytes(18) + coded(flags & own)
        (data,) = sections_of(
            b"\xc0" + bytes(10) + section([start + bytes.fromhex(case["values_hex"])])
        )
        (record,) = everything().read_section(data)
        checked += sum(check(record, a) for a in case["upstream_assertions"])
    assert checked > 150


def test_real_entities_reach_the_scene(cases):
    world, identities = Opened(), set()
    for case in cases("entity-data"):
        for event in Decoder(OLDEST).events_of(41, bytes.fromhex(case["payload_hex"])):
            for record in event.records:
                world.store.merge(record.id, record.kind, record.values, record.created)
        identities |= {f"{{{known['id']}}}" for known in case["decoded"]}
    world.store.publish()
    assert {entity.id for entity in world.publisher.entities.values()} == identities
    assert not world.warnings


def test_domain_list(cases):
    (case,) = cases("domain", "DomainList")
    listed, known = domain_messages.read_domain_list(payload_of(case)), case["decoded"]
    assert len(listed.nodes) == asserted(case)["nodes"]
    assert (listed.local_id, listed.server_time) == (known["sessionLocalID"], known["serverTime"])
    assert [(n.public, n.secret) for n in listed.nodes] == [
        ((n["public"]["address"], n["public"]["port"]), uuid.UUID(n["secret"]).bytes)
        for n in known["nodes"]
    ]


def test_added_node(cases):
    (case,) = cases("domain", "DomainServerAddedNode")
    node = domain_messages.read_listing(reader := payload_of(case))
    assert not reader.left
    assert list(asserted(case).values()) == [
        *(node.role.decode(), str(uuid.UUID(bytes=node.id)), node.permissions, node.replicated),
        *(node.local_id, str(uuid.UUID(bytes=node.secret))),
    ]


def test_denial_paths_token_and_removal(cases):
    (case,) = cases("domain", "DomainConnectionDenied")
    assert domain_messages.read_denial(reader := payload_of(case)) == events.Denied(
        1, *asserted(case).values()
    )
    assert not reader.left
    for case in cases("domain", "DomainServerPathResponse"):
        reader = payload_of(case)
        assert [reader.text(), reader.text(), reader.left] == [*asserted(case).values(), 0]
    for case in cases("domain", "DomainServerConnectionToken") + cases(
        "domain", "DomainServerRemovedNode"
    ):
        reader = payload_of(case)
        assert [str(uuid.UUID(bytes=reader.take(16))), reader.left] == [*asserted(case).values(), 0]


def test_a_ping_is_echoed(cases):
    (case,) = cases("domain", "Ping")
    listing = domain_messages.read_listing(payload_of(cases("domain", "DomainServerAddedNode")[0]))
    sent = []
    node = Node(listing, listing.public[0], 0.0, lambda *packet: sent.append(packet))
    node.answer_ping(
        packets.read_packet(bytes.fromhex(case["hex"])[4:]).payload, listing.public, 2.0
    )
    kind, time, _ = asserted(case).values()
    assert sent[0][:2] == (Kind.PING_REPLY, struct.pack("<BQQ", kind, time, 2_000_000))
    assert list(node.candidates.values()) == [listing.public], "its private address is not tried"


def test_we_write_what_the_sdk_writes(cases):
    sent = []
    sender = transport.Sender(sent.append, 0)
    sender.queue(packets.write_packet(OLDEST, Kind.PATH_QUERY, short_text("/somepath")))
    sender.receive(transport.Control(transport.Signal.HANDSHAKE_ACK, 0))
    sender.tick(0)
    assert sent[0].hex() == cases("domain", "DomainServerPathQuery")[0]["hex"]

    EntityStream(OLDEST, 0x6C41, 600, lambda *packet: sent.append(packet), lambda _: None).tick(0)
    ours = transport.unreliable(packets.write_packet(OLDEST, *sent[1]))
    theirs = bytes.fromhex(cases("domain", "EntityQuery")[0]["hex"])
    assert (len(ours), ours[:11], ours[43:51]) == (len(theirs), theirs[:11], theirs[43:51])
    assert ours[51:] == struct.pack("<iHH", -24, 0, 1), "the finest detail, no filter, one flag"


def test_transport(cases):
    for case in cases("transport", "ControlPacket"):
        control = transport.read_datagram(bytes.fromhex(case["hex"]))
        assert (control, bytes(control).hex()) == ((transport.Signal.HANDSHAKE, 7), case["hex"])
    part, obfuscated = cases("transport", "Packet")
    assert transport.read_datagram(bytes.fromhex(part["hex"])).part == (9, 2, True)
    assert len({transport.read_datagram(bytes.fromhex(level)) for level in obfuscated["hex"]}) == 1
    (flags,) = cases("transport", "PropertyFlags")
    assert read_bits(bytes.fromhex(flags["hex"]), 0)[1] == asserted(flags)["bytesConsumed"]
    (signed,) = cases("transport", "HMAC")
    digest = packets.sign(bytes.fromhex(signed["key_hex"]), bytes.fromhex(signed["hex"])[24:])
    assert digest.hex() == signed["hmac_md5_hex"]


def test_the_headers_of_mixer_packets(cases):
    """We do not talk to the mixers, but their packets are framed like any other."""
    framed = [case for case in cases("mixers") if case.get("payload_offset")]
    assert len(framed) > 5
    for case in framed:
        packet = packets.read_packet(transport.read_datagram(bytes.fromhex(case["hex"])).body)
        assert packet.payload == bytes.fromhex(case["hex"])[case["payload_offset"] :]


def test_signatures_are_those_of_real_servers():
    real = ["ViLohxhZMTalcuUKwgs63g==", "6xYA55jcXgPHValo3Ba3/A==", "rRXakOB9LHtAgyU4Oti3fQ=="]
    assert [with_signature(text).number for text in real] == [154, 147, 133]


def test_header_classes_and_defaults_agree_with_the_reference(shared):
    for known in json.loads((shared / "overte/packet-types.json").read_text())["types"]:
        packet = packets.read_packet(bytes([known["id"]]) + bytes(30))
        assert (packet.sender is not None, bool(packet.hash)) == (
            known["sourced"],
            known["verified"],
        )
    reference = json.loads((shared / "overte/entity-properties.json").read_text())
    for name, words in ENUMS.items():
        newer = ("triplanar",)  # than the reference
        listed = [word.lower() for word in reference["enums"][name]]
        assert [word for word in words if word not in newer] == listed
    layout = reference["layouts"]["154"]
    for kind, own in layout["types"].items():
        ours = defaults_of(kind)
        assert ours.keys() <= {p["name"] for p in layout["base"] + own}
        for known in layout["base"] + own:
            if known["type"] == "rect":  # the reference gives it as packets do
                plan = ReadPlan([Property("it", 0, "rect")], ["it"])
                known["default"] = plan.read(struct.pack("<4i", *known["default"]), 0)[0]["it"]
            if known["name"] in ours and "enum" not in known and known["default"] is not None:
                assert ours[known["name"]] == pytest.approx(known["default"], abs=1e-6), known
