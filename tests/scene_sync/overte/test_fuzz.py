"""Damaged input costs a warning, and never a crash. WORLDBRIDGE_FUZZ=100 makes the run longer."""

import json
import os
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scene_sync.overte.domain import encoding
from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.server import Domain, Matchmaker
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import Opened
from tests.scene_sync.overte.zoo import ZOO
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.overte import events, recording
from worldbridge.scene_sync.overte.atp import AssetHandler
from worldbridge.scene_sync.overte.entity_data import Decoder, sections_of
from worldbridge.scene_sync.overte.ice import IceClient
from worldbridge.scene_sync.overte.places import parse_address
from worldbridge.scene_sync.overte.properties import defaults_of
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.viewpoints import link_destination, viewpoint_of
from worldbridge.scene_sync.overte.wire import PacketError

EFFORT = int(os.environ.get("WORLDBRIDGE_FUZZ", "1"))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
JSON = st.recursive(
    SCALARS | st.lists(st.floats(), min_size=3, max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyzw"), inner),
    max_leaves=6,
)


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 8))):
        at, size = chance.randrange(len(data) + 1), chance.choice((1, 1, 2, 4))
        fill = chance.choice((chance.randbytes(size), b"\xff" * size, bytes(size), b"\x7f" * size))
        data[at : at + size] = fill
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)


def test_damaged_sections_never_crash_the_decoder_or_the_scene():
    chance, decoder, world, read = random.Random(1), Decoder(protocols()[0]), Opened(), 0
    packed = [encoding.bodies([entity], 154, 1)[0] for entity in ZOO]
    sound = [data for body in packed for data in sections_of(b"\xc0" + bytes(10) + body)]
    for round_ in range(1, 4000 * EFFORT + 1):
        with suppress(PacketError):
            for record in decoder.read_section(damaged(chance.choice(sound), chance)):
                world.store.merge(record.id, record.kind, record.values, record.created)
                read += 1
        world.store.publish()
        if round_ % 2000 == 0:
            assert len(world.scene()) == len(world.publisher.entities)
            world = Opened()
    assert read > 1000


@pytest.mark.parametrize("seed", range(10 * EFFORT))
def test_a_domain_that_garbles_its_packets_never_crashes_the_client(seed):
    """The damage comes before the hash, so that it reaches the parsers."""
    network, chance = Simulated(seed=seed), random.Random(seed)
    domain = Domain(network, ZOO)
    domain.assets = {"/a": bytes(5000)}
    caller = Caller(domain).join()
    servers = (domain, domain.entity_server, domain.asset_server)
    for server in servers:
        server.body = lambda kind, payload, secret, sound=server.body: sound(
            kind, damaged(payload, chance), secret
        )
        server.transmit = lambda data, to, server=server: caller.receive(
            damaged(data, chance) if chance.random() < 0.3 else data, server.address
        )
    for number in range(100):
        if assets := caller.client.handler(AssetHandler):
            assets.request(number, "atp:/a")
        domain.put(chance.choice(ZOO))
        kind = chance.choice((16, 20, 21, 24, 39, 44, 46, 56, 99))
        server = domain if kind not in (24, 44, 99) else domain.entity_server
        server.send(kind, chance.randbytes(chance.randrange(1, 300)), caller.address, bytes(16))
        with suppress(AssertionError, KeyError):  # the strict domain may object to what it is told
            network.run(0.04)
    assert caller.said(events.Trouble)


def test_damaged_introductions_never_crash_the_rendezvous():
    network, chance = Simulated(), random.Random(2)
    matchmaker = Matchmaker(Domain(network))
    met = 0
    for _ in range(300 * EFFORT):
        meeting = IceClient(matchmaker.domain.id, ("127.0.0.1", 9), *[matchmaker.address] * 2)
        network.transmit = lambda data, source, _, meeting=meeting: meeting.receive(
            damaged(data, chance) if chance.random() < 0.3 else data, source, 0.0
        )
        for step in range(4):
            meeting.tick(step)
            while meeting.outbox:
                data, target = meeting.outbox.pop()
                with suppress(AssertionError):
                    network.arrive(data, ("127.0.0.1", 9), target)
        met += meeting.domain is not None
    assert met > 100


def test_damaged_recordings_never_crash_a_replay(tmp_path):
    recorder = recording.Recorder(tmp_path / "visit", "hifi://test")
    for event in Caller(Domain(Simulated(), ZOO)).join().heard:
        recorder.note(event, 1.0)
    recorder.close()
    chance, sound, read = random.Random(3), (tmp_path / "visit").read_bytes(), 0
    for _ in range(200 * EFFORT):
        with suppress(WorldbridgeError):
            read += bool(list(recording.replay(damaged(sound, chance))[1]))
    assert read > 100


@settings(max_examples=100 * EFFORT)
@given(st.sampled_from(ZOO), st.data())
def test_any_json_in_an_export_costs_only_itself(source, data):
    changed = json.loads(json.dumps(source))
    for name in data.draw(
        st.lists(st.sampled_from(sorted(defaults_of(source["type"]))), max_size=6)
    ):
        group, _, member = name.rpartition(".")
        (changed.setdefault(group, {}) if group else changed)[member] = data.draw(JSON)
    assert len(Opened(changed).scene()) == 1


@settings(max_examples=300 * EFFORT)
@given(st.text("hif:/@[].,-09%ae²#? \0", max_size=20) | st.text())
def test_any_address_is_read_or_refused(text):
    with suppress(WorldbridgeError):
        assert 0 < parse_address(text).port < 65536
    assert link_destination(text, "hifi://here") != ""
    assert viewpoint_of(text) is None or "," in text
