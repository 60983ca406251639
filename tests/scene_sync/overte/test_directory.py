"""Finding places and signing in, against a directory on loopback."""

import asyncio
import io
import json
import socket
import stat

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.scene_sync.overte.directory import PASSWORD, TOKEN, UUID, serving_directory
from tests.scene_sync.overte.domain.encoding import signature
from worldbridge import cli
from worldbridge.scene_sync.address import AddressError
from worldbridge.scene_sync.overte.account import account_file
from worldbridge.scene_sync.overte.directory import DirectoryError, list_places
from worldbridge.scene_sync.overte.ice import stun_helps
from worldbridge.scene_sync.overte.places import parse_address


@pytest.fixture
def directory():
    with serving_directory() as server:
        yield server


@pytest.mark.parametrize(
    ("address", "target"),
    [
        ("hifi://@someone", ("user", "someone", 40102, "")),
        ("hifi://10.0.0.1:5000/1,2,3/0,0,0,1", ("host", "10.0.0.1", 5000, "/1,2,3/0,0,0,1")),
        ("HIFI://LocalHost/", ("host", "localhost", 40102, "")),
        ("example.test/attic", ("host", "example.test", 40102, "/attic")),
        ("attic:7", ("host", "attic", 7, "")),
        (f"hifi://{{{UUID.upper()}}}", ("domain", UUID, 40102, "")),
        ("hifi://Caf%C3%A9/bar", ("place", "Café", 40102, "/bar")),
    ],
)
def test_addresses(address, target):
    assert parse_address(address) == target


@pytest.mark.parametrize("address", ["hifi://", "hifi://a.b:0", "hifi://a:70000", "hifi://[::1]"])
def test_bad_addresses(address):
    with pytest.raises(AddressError):
        parse_address(address)


def test_every_page_of_places_is_listed(directory):
    assert [place[:4] for place in asyncio.run(list_places(directory.url))] == [
        ("future", "hifi://future", 5, None),
        ("Café", "hifi://Caf%C3%A9", 2, 147),
        ("gone", "hifi://gone", 0, 147),
        ("hidden", "hifi://hidden", 0, 147),
        ("asleep", "hifi://asleep", 0, 147),
    ]
    with pytest.raises(DirectoryError, match="over the limit of 4,194,304 bytes"):
        asyncio.run(list_places(f"{directory.url}/vast"))
    with pytest.raises(DirectoryError, match="No such thing"):
        asyncio.run(list_places(f"{directory.url}/elsewhere"))


def test_discover_marks_offline_places(directory, monkeypatch, capsys):
    async def no_rooms(_):
        return []

    monkeypatch.setattr("worldbridge.commands.discover.list_rooms", no_rooms)
    assert cli.run(["discover", "--directory", directory.url, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in rows if not row["online"]] == ["asleep"]
    assert cli.run(["discover", "--directory", directory.url]) == 0
    assert capsys.readouterr().out.split()[-4:] == ["asleep", "hifi://asleep", "overte", "offline"]


@pytest.mark.parametrize(
    ("name", "x"), [("Café", 1), ("@guest", 7), (f"{UUID}/3,3,3", 3), ("hidden", 2)]
)
def test_names_lead_to_their_domain(directory, name, x):
    with directory.visit(f"hifi://{name}") as visit:
        assert visit.settle().state == "live"
        assert (len(visit.scene), visit.scene.info.spawn.position[0]) == (2, x)
        (visitor,) = directory.domain.visitors.values()
    assert any(visitor.ice_id) == (name == "hidden")
    assert set(directory.domain.signatures) == {signature(147)}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nowhere", "no Overte place nowhere"),
        ("future", "no address"),
        ("gone", "probably offline"),
        ("asleep", "asleep is offline"),
        ("@friend", "tells only signed-in friends"),
    ],
)
def test_names_that_lead_nowhere(directory, name, words):
    with directory.visit(f"hifi://{name}") as visit:
        assert words in visit.settle().reason
    assert not directory.domain.signatures


def log_in(monkeypatch, url, password):
    monkeypatch.setattr("sys.stdin", io.StringIO(password + "\n"))
    return cli.run(["login", "member", "--directory", url])


def test_login_opens_a_members_domain_and_logout_closes_it(directory, monkeypatch, capsys):
    directory.domain.members_only = True
    assert log_in(monkeypatch, directory.url, PASSWORD) == 0
    account_file().chmod(0o644)  # a new key must not inherit this
    assert log_in(monkeypatch, directory.url, PASSWORD) == 0
    assert stat.S_IMODE(account_file().stat().st_mode) == 0o600
    written = "".join(capsys.readouterr()) + account_file().read_text()
    assert "as Member" in written and TOKEN not in written and PASSWORD not in written
    with directory.visit("hifi://Café") as visit:
        assert visit.settle().state == "live"
        assert [visitor.user for visitor in directory.domain.visitors.values()] == ["Member"]
    assert cli.run(["logout"]) == 0
    with directory.visit("hifi://Café") as visit:
        assert "worldbridge login" in visit.settle().reason


def test_a_displaced_key_falls_back_to_a_guest(directory, monkeypatch):
    log_in(monkeypatch, directory.url, PASSWORD)
    directory.domain.keys["Member"] = rsa.generate_private_key(65537, 2048).public_key()
    with directory.visit("hifi://Café", patience=6) as visit:
        assert visit.settle().state == "live"
        assert "as a guest, because it could not check" in visit.warnings[0]


def test_a_domain_that_cannot_fetch_our_key_is_visited_as_a_guest(directory, monkeypatch):
    log_in(monkeypatch, directory.url, PASSWORD)
    directory.domain.keys.clear()
    with directory.visit("hifi://Café", patience=2) as visit:
        assert visit.settle().state == "live"
        assert "as a guest, because it did not confirm" in visit.warnings[0]
    directory.domain.members_only = True
    with directory.visit("hifi://Café", patience=2) as visit:
        assert "did not confirm your account" in visit.settle().reason


def test_stun_opens_a_way_through_a_router_that_changes_ports(directory):
    domain = directory.domain
    domain.network.mappings, domain.firewalled = {}, True
    with directory.visit(domain.url) as visit:
        assert (visit.settle().state, len(visit.scene)) == ("live", 2)
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        stun = "{}:{}".format(*silent.getsockname())
        with directory.visit(domain.url, stun=stun, patience=2) as visit:
            assert "entity server does not answer" in visit.settle().reason


@pytest.mark.parametrize(
    ("domain", "server", "helps"),
    [
        ("8.8.8.8", "stun.test", True),
        ("10.0.0.2", "stun.test", False),
        ("10.0.0.2", "10.0.0.1", True),
    ],
)
def test_stun_is_asked_only_where_it_sees_what_the_domain_sees(domain, server, helps):
    assert stun_helps(domain, server) == helps


def test_a_failed_login_stores_nothing(directory, monkeypatch, capsys):
    assert log_in(monkeypatch, directory.url, "wrong") == 1
    assert "Invalid password" in capsys.readouterr().err
    assert log_in(monkeypatch, directory.url, "") == 1
    assert not account_file().exists()
