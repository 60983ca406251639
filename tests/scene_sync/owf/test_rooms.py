import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from tests.scene_sync.owf.kit import LIMITS, box, by_name, figure_at, manifest, save, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.base.tasks import watch_tasks
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.address import DEMO_FOLDER
from worldbridge.scene_sync.owf import messages
from worldbridge.scene_sync.owf.client import RoomClient
from worldbridge.scene_sync.owf.own_guest import OwnGuest
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.room import MOST_PEERS, GuestConnection, Room
from worldbridge.scene_sync.owf.server import Server
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.scene_sync.source.publisher import Publisher

HELLO = {"type": "hello", "protocol": 1, "name": "Guest", "client": "web"}
MODEL = {"id": 2, "name": "model", "mesh_asset": {"path": "a b.glb"}}


def revision(*entities):
    return Revision({"version": 3, "meta": {"name": "Test"}}, {e["id"]: e for e in entities})


def seat_in(room, *frames):
    """The connection, and the list to which the room's frames for it are added."""
    heard = []
    connection = GuestConnection(lambda text: heard.append(json.loads(text)), "http://room.test/")
    for frame in frames:
        room.receive(connection, json.dumps(frame))
    return connection, heard


def test_a_guest_that_misses_an_edit_asks_once_and_catches_up():
    room, publisher = Room(revision(box(1))), Publisher(LIMITS)
    guest = RoomClient(
        WorldSync(publisher, pytest.fail), "http://room.test/", Origin(), LIMITS, pytest.fail
    )
    frames = []
    connection = GuestConnection(lambda frame: frames.append(frame.decode()), "http://room.test/")
    room.receive(connection, guest.hello("Guest", None).encode())
    for count in range(2, 6):
        room.publish(revision(*map(box, range(1, count + 1))))
    del frames[2]
    assert [guest.receive(frame) for frame in frames] == [None, None, messages.Resync(), None]
    assert len(publisher.entities) == 2
    room.receive(connection, messages.Resync().encode())
    room.publish(revision(box(9, "last")))
    assert [guest.receive(frame) for frame in frames[-2:]] == [None, None]
    assert list(by_name(publisher)) == ["last"]


def test_the_room_speaks_the_documented_frames():
    room = Room(revision(box(1)))
    here = {"position": [1.0, 2.0, 3.0], "look_at": [0.0, 0.0, 0.0]}
    _, first = seat_in(room, HELLO)
    asked = [{"type": "presence", **here}, {"type": "ping", "t": 5}, {"type": "chat", "text": "hi"}]
    connection, second = seat_in(
        room, HELLO, *asked, {"type": "submit", "client_seq": 4, "ops": [{}]}
    )
    room.leave(connection)
    peer = {"id": 2, "name": "Guest-2", "role": "guest", "client": "web"}
    chat = {"type": "chat", "from": {"name": "Guest-2", "peer": 2}, "text": "hi", "kind": "human"}
    assert first[1:] == [
        {"type": "peer_joined", "peer": peer},
        {"type": "presence", "peer_id": 2, "presence": here},
        chat,
        {"type": "peer_left", "peer_id": 2},
    ]
    welcome, pong, echo, reject = second
    assert (welcome["peers"][1], welcome["jobs"], welcome["session"]) == (
        peer,
        [],
        {"name": "Test"},
    )
    assert (welcome["protocol"], welcome["revision"], welcome["role"]) == (1, 0, "guest")
    assert (pong, echo, reject["client_seq"]) == ({"type": "pong", "t": 5}, chat, 4)


@pytest.mark.parametrize(
    "frame",
    [{"type": "resync"}, {"type": "dance"}, HELLO | {"protocol": 2}, HELLO | {"client": "x"}, 7],
)
def test_a_bad_first_frame_ends_the_connection(frame):
    connection, heard = seat_in(Room(revision()), frame)
    assert connection.dismissed and [message["type"] for message in heard] == ["error"]


def test_five_wrong_pins_lock_the_pin_but_not_the_invitation():
    room = Room(revision(), pin="123456")

    def answer(token):
        return seat_in(room, HELLO | {"token": token})[1][0]["type"]

    assert [answer(token) for token in (None, "é" * 32, *["000000"] * 4)] == ["error"] * 6
    assert [answer(token) for token in ("123456", "000000", "123456")] == [
        "welcome",
        "error",
        "error",
    ]
    assert [answer(room.invitation) for _ in range(MOST_PEERS)][-2:] == ["welcome", "error"]


@pytest.fixture
def folder(tmp_path):
    folder = save(tmp_path / "test.world", manifest(box(1, "a"), MODEL))
    (folder / "assets").mkdir()
    (folder / "assets/a b.glb").write_bytes(b"first")
    return folder


@asynccontextmanager
async def serving(path, port=0, pin=None):
    async with Server(path, LIMITS, pin).listening("127.0.0.1", port) as (host, port):
        yield f"ws://{host}:{port}"


async def model_bytes(visit):
    async with Fetcher(Access(), visit.session.publisher.info.origin) as fetcher:
        return (await fetcher.fetch(visit.entities["model"].geometry.asset.url)).read()


@asynchronous
async def test_a_guest_sees_the_authors_saves_and_changed_files(folder):
    async with serving(folder) as address, visiting(address) as visit:
        assert await model_bytes(visit) == b"first"
        (folder / "manifest.json").write_text("{")
        await asyncio.sleep(0.4)
        save(folder, manifest(box(1, "a", at=(0, 5, 0)), MODEL))
        await visit.until(lambda: visit.entities["a"].position == (0, 5, 0))
        before = visit.entities["model"]
        (folder / "assets/a b.glb").write_bytes(b"the second version")
        await visit.until(lambda: visit.entities["model"] != before)
        assert await model_bytes(visit) == b"the second version"
        assert visit.states == visit.warnings == []


@asynchronous
async def test_a_room_is_also_joined_by_its_front_page_or_its_host_and_port(folder):
    async with serving(folder) as address:
        for other in (address.replace("ws:", "http:"), address.removeprefix("ws://")):
            async with visiting(other) as visit:
                assert "a" in visit.entities


@asynchronous
async def test_the_served_demo_is_the_demo():
    async with serving(DEMO_FOLDER) as address, visiting(address) as far, visiting("demo") as near:
        for field in (
            "key",
            "parent",
            "position",
            "size",
            "colour",
            "triggers",
            "behaviours",
            "breakable",
        ):
            served, local = (
                {n: getattr(e, field) for n, e in v.entities.items()} for v in (far, near)
            )
            assert served == local, field
        assert far.session.publisher.info.environment == near.session.publisher.info.environment


@asynchronous
async def test_the_world_stays_while_the_server_is_away_and_converges_after(folder):
    server = serving(folder)
    address = await server.__aenter__()
    async with visiting(address) as visit:
        await server.__aexit__(None, None, None)
        await visit.until(lambda: "reconnecting" in visit.states)
        assert "a" in visit.entities
        async with serving(save(folder, manifest(box(5, "b"))), port=URL(address).port):
            await visit.until(lambda: list(visit.entities) == ["b"])


@asynchronous
async def test_guests_see_each_other_come_and_go(folder):
    async with serving(folder) as address, visiting(address) as watcher:
        async with visiting(address, link=LinkSettings(name="Other")) as other:
            other.session.receive(figure_at(Pose((1, 2, 3))))
            await watcher.until(lambda: watcher.peers)
            assert ([peer.name for peer in watcher.peers], other.peers) == (["Other"], ())
        await watcher.until(lambda: not watcher.peers)


@asynchronous
async def test_a_pin_guards_the_world_and_its_assets(folder):
    async with serving(folder, pin="123456") as address, aiohttp.ClientSession() as client:
        for secret, reason in (("", "add #pin="), ("#pin=654321", "PIN is wrong")):
            with pytest.raises(WorldbridgeError, match=reason):
                async with visiting(address + secret, persistent=True):
                    pass
        base = address.replace("ws:", "http:")
        for invited in (f"{address}#pin=123456", f"{base}/#t=123456"):
            async with visiting(invited) as visit:
                assert await model_bytes(visit) == b"first"
        assert (await client.get(f"{base}/assets/a b.glb")).status == 404
        info = await (await client.get(f"{base}/session-info")).json()
        assert info == {"protocol": 1, "name": "Test", "secret_required": True}


@asynchronous
async def test_only_assets_are_served_and_not_to_other_sites(folder):
    for name in (".live/endpoint.json", "assets/.live/endpoint.json"):
        (folder / name).parent.mkdir()
        (folder / name).write_text("secret")
    (folder / "assets/link").symlink_to(folder / ".live/endpoint.json")
    async with serving(folder) as address, aiohttp.ClientSession() as client:
        base = address.replace("ws:", "http:")
        for path in (
            "link",
            ".live/endpoint.json",
            "../manifest.json",
            "%2e%2e%2fmanifest.json",
            "%00",
        ):
            assert (await client.get(URL(f"{base}/assets/{path}", encoded=True))).status == 404, (
                path
            )
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await client.ws_connect(f"{base}/session", origin="http://elsewhere.test")


@asynchronous
async def test_a_host_that_sends_nulls_rubbish_and_a_large_world_is_followed():
    async def session(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        ours = {
            "name": "Visitor",
            "client": "gen",
            "ext-worldbridge-live": 1,
            "ext-worldbridge-shared": 1,
        }
        assert await socket.receive_json() == HELLO | ours
        world = manifest(*(box(i, light=None, padding="x" * 500) for i in range(3, 10_003)), MODEL)
        peers = [{"id": 1, "name": "Visitor", "presence": None}, 5]
        await socket.send_json({"type": "welcome", "revision": 7, "world": world, "peers": peers})
        for frame in ({"type": "job"}, [], {"type": "presence", "peer_id": 1, "presence": 3}):
            await socket.send_json(frame)
        await socket.send_json({"type": "ops", "revision": 8, "ops": [{"DeleteEntity": {"id": 1}}]})
        assert await socket.receive_json() == {"type": "resync"}
        await socket.send_json({"type": "snapshot", "revision": 9, "world": manifest(box(1, "z"))})
        await socket.receive()
        return socket

    app = web.Application()
    app.router.add_get("/session", session)
    async with TestServer(app, host="127.0.0.1") as server:
        async with visiting(f"ws://127.0.0.1:{server.port}") as visit:
            await visit.until(lambda: list(visit.entities) == ["z"])
        with pytest.raises(WorldbridgeError, match="not a room: it answered HTTP 404"):
            async with visiting(f"ws://127.0.0.1:{server.port}/elsewhere"):
                pass


@asynchronous
async def test_a_link_does_not_lead_to_a_hidden_asset(folder):
    (folder / "assets/.private").mkdir()
    for name in (".env", ".private/notes"):
        (folder / "assets" / name).write_text("secret")
    links = {"file": ".env", "folder": ".private", "again": "file", "open": "a b.glb"}
    for name, target in links.items():
        (folder / "assets" / name).symlink_to(target)
    async with serving(folder) as address, aiohttp.ClientSession() as client:
        statuses = [
            (await client.get(f"http{address[2:]}/assets/{path}")).status
            for path in ("file", "folder/notes", "again", "open")
        ]
    assert statuses == [404, 404, 404, 200]


@pytest.mark.parametrize("ours", [False, True], ids=["nested 600 deep", "a fault of ours"])
@asynchronous
async def test_a_save_that_fails_costs_one_warning_and_no_later_save(
    folder, caplog, monkeypatch, ours
):
    async with serving(folder) as address, visiting(address) as visit:
        with monkeypatch.context() as patch:
            if ours:
                patch.setattr("worldbridge.scene_sync.owf.room.edits_between", None)
            deep = json.loads("[" * 600 + "]" * 600)
            save(folder, manifest(box(1, "b", material={"extra": 0 if ours else deep})))
            await visit.until(lambda: "last saved" in caplog.text)
        save(folder, manifest(box(1, "c")))
        await visit.until(lambda: list(visit.entities) == ["c"])
    (warning,) = (r.getMessage() for r in caplog.records if r.levelname == "WARNING")
    assert ("TypeError" if ours else "nested 602 deep, over the limit of 256") in warning


@asynchronous
async def test_a_background_task_that_fails_is_reported(folder, monkeypatch, caplog):
    monkeypatch.setattr(OwnGuest, "take", None)
    watch_tasks(asyncio.get_running_loop())
    async with serving(folder) as address, visiting(address) as visit:
        await visit.until(lambda: "a background task failed: TypeError" in caplog.text)
        assert visit.entities


def test_a_new_pin_revokes_the_invitation_and_its_holder_is_told_so():
    old, new = (Room(revision(), pin, key=b"key") for pin in ("123456", "654321"))
    _, (answer,) = seat_in(new, HELLO | {"token": old.invitation})
    assert answer["reason"].startswith("the invitation is not valid")
    assert old.asset_path != new.asset_path


@asynchronous
async def test_a_relay_link_with_no_token_is_joined_and_a_folder_like_it_is_still_read():
    async def page(_):
        return web.Response(text="<!doctype html><html></html>", content_type="text/html")

    async def session(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.receive()
        await socket.send_json({"type": "welcome", "revision": 0, "world": manifest(box(1, "a"))})
        await socket.receive()
        return socket

    async def listed(_):
        return web.json_response(manifest(box(1, "file")))

    app = web.Application()
    app.add_routes([web.get("/r/K7M2QP/", page), web.get("/r/K7M2QP", page)])
    app.add_routes([web.get("/r/K7M2QP/session", session), web.get("/r/x/manifest.json", listed)])
    async with TestServer(app, host="127.0.0.1") as server:
        for path, name in (("/r/K7M2QP/", "a"), ("/r/K7M2QP", "a"), ("/r/x/", "file")):
            async with visiting(server.make_url(path)) as visit:
                assert list(visit.entities) == [name]
