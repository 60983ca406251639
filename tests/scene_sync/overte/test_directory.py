"""Finding places and signing in, against a directory on loopback."""

import asyncio
import base64
import io
import json
import socket
import stat
import threading
import uuid
from contextlib import suppress
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.scene_sync.overte.domain.encoding import signature
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain, Matchmaker
from tests.scene_sync.overte.worlds import Visiting, boxes
from worldbridge import cli
from worldbridge.scene_sync.address import AddressError
from worldbridge.scene_sync.overte.account import account_file
from worldbridge.scene_sync.overte.directory import DirectoryError, list_places
from worldbridge.scene_sync.overte.ice import stun_helps
from worldbridge.scene_sync.overte.places import parse_address

TOKEN, PASSWORD = "token-3f9a", "pässword 1"
UUID = "a3eda01e-c4de-456d-bf07-858a26c5a648"


class Handler(BaseHTTPRequestHandler):
    def answer(self, reply, status=200):
        self.send_response(status)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        url, places = urlsplit(self.path), self.server.places
        if url.path == "/api/v1/places":
            page = int(parse_qs(url.query)["page"][0])
            listed = {"places": places[(page - 1) * 2 : page * 2]}
            return self.answer({"status": "success", "data": listed, "total_pages": page})
        known = {f"/api/v1/places/{p['name']}": {"data": {"place": p}} for p in places}
        known[f"/api/v1/domains/{UUID}"] = {"domain": places[0]["domain"]}
        # Overte's own directory tells only a signed-in friend. Another might tell anyone.
        known["/api/v1/users/friend/location"] = {"status": "failure", "error": "unauthorized"}
        known["/api/v1/users/guest/location"] = {
            "data": {"location": {"root": places[0], "path": "/7,7,7"}}
        }
        if url.path.startswith("/vast"):
            return self.answer({"data": {"places": [{}] * 1_100_000}})
        if found := known.get(unquote(url.path)):
            return self.answer({"status": "success"} | found)
        return self.answer({"status": "failure", "error": "No such thing"})

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if (form["grant_type"], form["password"], form["scope"]) != (
            ["password"],
            [PASSWORD],
            ["owner"],
        ):
            return self.answer({"error": "Invalid password"}, 401)
        return self.answer({"access_token": TOKEN, "account_name": "Member"})

    def do_PUT(self):
        assert self.headers["Authorization"] == f"Bearer {TOKEN}"
        body = self.rfile.read(int(self.headers["Content-Length"]))
        (part,) = message_from_bytes(bytes(self.headers) + body).get_payload()
        key = serialization.load_der_public_key(der := part.get_payload(decode=True))
        assert part.get_filename()
        assert der == key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.PKCS1)
        self.server.domain.keys["Member"] = key
        self.answer({"status": "success"})

    def log_message(self, *_):
        pass


@pytest.fixture
def directory():
    network = Loopback()
    domain = Domain(network, boxes(2), 147)
    matchmaker = "{}:{}".format(*Matchmaker(domain).address)
    speaks = {"protocol_version": base64.b64encode(signature(147)).decode()}
    direct = speaks | {"network_address": "127.0.0.1", "network_port": str(domain.address[1])}
    hidden = speaks | {"id": str(uuid.UUID(bytes=domain.id)), "ice_server_address": matchmaker}
    direct["active"] = True
    with network, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.domain, server.url = domain, f"http://127.0.0.1:{server.server_port}"
        server.places = [
            {"name": "Café", "path": "/1,1,1", "domain": direct, "current_attendance": 2},
            {"name": "hidden", "path": "/2,2,2", "domain": hidden},
            {"name": "future", "domain": {"protocol_version": "AAAA", "num_users": 5}},
            {"name": 7},
            {"name": "asleep", "domain": direct | {"active": False}, "current_attendance": 9},
            {"name": "gone", "domain": hidden | {"id": UUID}},
        ]
        settings = {"directory": server.url, "stun": matchmaker, "patience": 3}
        server.visit = lambda address, **other: Visiting(address, offline=False, **settings | other)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
    assert not domain.faults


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
