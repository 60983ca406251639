"""The product's own source process against the test domain, over loopback UDP."""

import hashlib
import json

import msgspec
import pytest

from tests.scene_sync.overte.domain.encoding import signature, table
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.worlds import (
    EXPORTS,
    Opened,
    Visiting,
    boxes,
    differences,
    entity,
    exported,
    id_of,
)
from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte import recording
from worldbridge.scene_sync.overte.entity_data import sections_of
from worldbridge.scene_sync.overte.events import Heard


@pytest.fixture
def domain():
    network = Loopback()
    served = Domain(network, boxes(3))
    with network:
        yield served
    assert not served.faults


def test_real_worlds_converge_through_loss_and_restarts(shared):
    entities = [e for name in EXPORTS for e in exported(shared, name) if "id" in e]
    entities = list({e["id"]: e for e in entities}.values())
    network = Loopback(loss=0.1)
    domain = Domain(network, entities)

    def converge():
        expected = Opened(*domain.entities.values()).scene()
        visit.until(
            lambda: visit.link.status.state == "live" and not differences(visit.scene, expected)
        )

    with network, Visiting(domain.url) as visit:
        converge()
        assert len(visit.scene) > 650
        for round_, restart in enumerate((domain.restart_entity_server, domain.restart)):
            with network.lock:
                domain.put(*({**e, "position": [round_, 2, 3]} for e in entities[:200]))
                domain.erase(entities.pop()["id"])
            converge()
            with network.lock:
                del domain.entities[entities.pop()["id"]]
                restart()
            converge()
        assert not [text for text in visit.warnings if "not fit" in text or "damaged" in text]
    assert not domain.faults


@pytest.mark.parametrize("number", [154, 147, 133])
def test_protocols_are_tried_newest_first(domain, number):
    domain.protocol = number
    with Visiting(domain.url) as visit:
        assert visit.settle().state == "live"
        assert not differences(visit.scene, Opened(*boxes(3)).scene())
        assert not visit.warnings
    tried = list(dict.fromkeys(domain.signatures))
    assert tried == [signature(n) for n in (154, 147, 133) if n >= number]


def test_leaving_says_goodbye(domain):
    with Visiting(domain.url) as visit:
        visit.settle()
    for _ in range(200):
        if not domain.farewells:
            domain.network.thread.join(0.02)
    assert domain.farewells == 1


@pytest.mark.parametrize(
    ("path", "eyes"), [("", (1, 3.7, 3)), ("/attic", (0, 10.7, 0)), ("/4,5,6/0,0,0,1", (4, 6.7, 6))]
)
def test_the_spawn_point_is_known_when_the_world_is_whole(domain, path, eyes):
    domain.paths = {"/": "/1,2,3/0,0,0,1", "/attic": "/0,9,0"}
    with Visiting(domain.url + path) as visit:
        visit.settle()
        assert visit.scene.info.spawn.position == pytest.approx(eyes)


@pytest.mark.parametrize(
    ("denial", "words"),
    [
        ((4, "Too many connected users.", "hifi://annex"), "it is full, and suggests hifi://annex"),
        ((3, "Banned."), "not among those whom it admits"),
        ((1, ""), 'does not speak (it said "Protocol version mismatch - Domain version: test")'),
    ],
)
def test_a_denial_is_explained(domain, denial, words):
    domain.denial = denial
    with Visiting(domain.url) as visit:
        status = visit.settle()
    assert status.state == "failed"
    assert words in status.reason


def test_silence_and_a_missing_entity_server_are_failures(domain):
    domain.entity_server = None
    with Visiting(domain.url, patience=2) as visit:
        assert "no entity server" in visit.settle().reason
    domain.network.blocked = lambda _: True
    with Visiting(domain.url, patience=2) as visit:
        assert "nothing answers" in visit.settle().reason


def test_lifetimes_run_on_the_servers_clock(domain):
    born = domain.microseconds - 100_000_000
    domain.put(entity("spent", lifetime=50, born=born), entity("fresh", lifetime=500, born=born))
    with Visiting(domain.url) as visit:
        visit.settle()
        assert {"spent", "fresh"} & visit.names == {"fresh"}
        with domain.network.lock:
            domain.put(entity("fresh", lifetime=101, born=born))
        visit.until(lambda: "fresh" not in visit.names)


def test_assets_come_from_the_asset_server(domain):
    large = domain.network.random.randbytes(300_000)
    red = json.dumps({"materials": {"albedo": [1, 0, 0]}}).encode()
    domain.assets = {
        "/a b.bin": large,
        "/baked/x.ktx": b"baked",
        "/red.json": red,
        "/huge": bytes(500_001),
    }
    domain.baked = {"/x.png": "/baked/x.ktx"}
    domain.put(entity("coat", "Material", parentID=id_of("box 0"), materialURL="atp:/red.json"))
    with Visiting(domain.url, limits=Limits(download_bytes=500_000)) as visit:
        visit.settle()
        assert visit.scene.values["material"][visit.scene.find("box 0")].colour == (1, 0, 0, 1)
        domain.network.loss = 0.1
        assert visit.fetch(f"atp:{hashlib.sha256(large).hexdigest()}.bin").read() == large
        domain.network.loss = 0
        assert visit.fetch("atp:/a%20b.bin").read() == large
        assert visit.fetch("atp:/x.png").url == "atp:/baked/x.ktx"
        domain.tamper = lambda data: data[::-1]
        for url, words in (
            ("/none", "no such asset"),
            ("/huge", "download_bytes"),
            ("/x.png", "SHA"),
        ):
            with pytest.raises(AssetError, match=words):
                visit.fetch(f"atp:{url}")


def test_a_recording_is_an_address_and_holds_no_secret(domain, tmp_path):
    domain.permissions, domain.paths = 1025, {"/": "/1,2,3"}
    domain.put(entity("safe", privateUserData="combination 4711"))
    file = tmp_path / "visit.rec"
    with Visiting(domain.url, record=file) as visit:
        visit.settle()
        with domain.network.lock:
            domain.erase(id_of("box 1"))
            (visitor,) = domain.visitors.values()
        visit.until(lambda: "box 1" not in visit.names)
    with Visiting(file) as replayed:
        assert replayed.settle().state == "live"
        assert not differences(replayed.scene, visit.scene)
        assert replayed.scene.info.spawn == visit.scene.info.spawn
    lines = [json.loads(line)["event"] for line in file.read_bytes().splitlines()[2:]]
    heard = [msgspec.convert(line, Heard) for line in lines if line["type"] == "Heard"]
    plain = b"".join(
        s for packet in heard if packet.kind == 41 for s in sections_of(packet.payload)
    )
    assert b"safe" in plain
    assert b"4711" not in plain
    assert domain.entity_server.secret_for(visitor) not in b"".join(p.payload for p in heard)


def test_recording_overwrites_only_a_recording(domain, tmp_path):
    (file := tmp_path / "thesis.txt").write_text("years of work")
    with Visiting(domain.url, record=file) as visit:
        assert "is not a recording" in visit.settle().reason
    assert file.read_text() == "years of work"
    with pytest.raises(recording.RecordingError, match="version 2"):
        recording.replay(b"Worldbridge recording 2\n{}")


def test_a_table_that_does_not_fit_is_named_and_can_be_recorded(domain, monkeypatch, tmp_path):
    monkeypatch.setitem(table(154)["properties"]["base"], "fadeIn.edgeWidth", [50, "vec3"])
    for address, record in ((domain.url, tmp_path / "visit"), (tmp_path / "visit", None)):
        with Visiting(address, record=record) as visit:
            visit.settle()
        assert "protocol 154 does not fit" in visit.warnings[0]
        assert "--record" in visit.warnings[0]
        assert "none is shown" in visit.warnings[-1]
        assert not visit.names


def test_a_blocked_server_is_arrived_at_with_what_is_near_the_spawn_point(domain):
    domain.entities = {e["id"]: e for e in boxes(40)}
    domain.oversized = {id_of("box 35")}
    with Visiting(f"{domain.url}/39,-1.7,0") as visit:
        assert visit.settle().state == "live"
        assert visit.names == {"box 36", "box 37", "box 38", "box 39"}
        assert "too large to send" in visit.warnings[0]
