"""A directory on loopback, with one domain behind its places."""

import base64
import json
import threading
import uuid
from contextlib import contextmanager, suppress
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from cryptography.hazmat.primitives import serialization

from tests.scene_sync.overte.domain.encoding import signature
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain, Matchmaker
from tests.scene_sync.overte.worlds import Visiting, boxes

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
        self.server.asked.append(self.headers["Host"].partition(":")[0] + url.path)
        if url.path in self.server.pictures:
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(self.server.pictures[url.path])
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


@contextmanager
def serving_directory():
    network = Loopback()
    domain = Domain(network, boxes(2), 147)
    matchmaker = "{}:{}".format(*Matchmaker(domain).address)
    speaks = {"protocol_version": base64.b64encode(signature(147)).decode()}
    direct = speaks | {"network_address": "127.0.0.1", "network_port": str(domain.address[1])}
    hidden = speaks | {"id": str(uuid.UUID(bytes=domain.id)), "ice_server_address": matchmaker}
    direct["active"] = True
    with network, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.domain, server.url = domain, f"http://127.0.0.1:{server.server_port}"
        server.asked, server.pictures, server.stun = [], {}, matchmaker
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
