"""No guest can hold up another. These count work and answers, and never time them."""

import asyncio
import json
import zipfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiohttp
import pytest

from tests.scene_sync.owf.kit import LIMITS, box, manifest, save
from tests.support.asynchronous import asynchronous
from worldbridge.cache.disk.archive import Archive
from worldbridge.scene_sync.owf import admission, guest_socket
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.server import Server

HELLO = {"type": "hello", "protocol": 1, "name": "Guest", "client": "web"}
UPGRADE = (
    b"GET /session HTTP/1.1\r\nHost: room\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def frame(message):
    """A short text frame, masked with zeros."""
    data = json.dumps(message).encode()
    return bytes([0x81, 0x80 | len(data), 0, 0, 0, 0]) + data


def calls_to(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or real(*args))
    return calls


@asynccontextmanager
async def room_and_guest(path):
    """The server, a way to open raw connections to it, and a well-behaved guest."""
    async with AsyncExitStack() as stack:
        server = Server(path, LIMITS)
        host, port = await stack.enter_async_context(server.listening("127.0.0.1", 0))

        async def connect(source="127.0.0.2"):
            reader, writer = await asyncio.open_connection(host, port, local_addr=(source, 0))
            stack.callback(writer.transport.abort)
            return reader, writer

        client = await stack.enter_async_context(aiohttp.ClientSession())
        guest = await client.ws_connect(f"http://{host}:{port}/session", max_msg_size=0)
        await guest.send_json(HELLO)
        await guest.receive()
        async with asyncio.timeout(60):
            yield server, connect, guest


async def join(connect):
    reader, writer = await connect()
    writer.write(UPGRADE)
    await reader.readuntil(b"\r\n\r\n")
    writer.write(frame(HELLO))
    return reader, writer


async def until(guest, kind):
    while (await guest.receive_json())["type"] != kind:
        pass


@pytest.mark.parametrize(
    "sent",
    [
        frame({"type": "resync"}),
        frame({"type": "chat", "text": "hello"}),
        frame({"type": "presence", "position": [0, 0, 0], "look_at": [0, 0, 1]}),
        b"\x89\x80\0\0\0\0",
        b"\x82\x80\0\0\0\0",
    ],
    ids=["resync", "chat", "presence", "ping", "binary"],
)
@asynchronous
async def test_a_guest_is_answered_ahead_of_anothers_5000_frames(tmp_path, monkeypatch, sent):
    encodings = calls_to(monkeypatch, Revision, "manifest")
    world = save(tmp_path, manifest(*map(box, range(200))))
    async with room_and_guest(world) as (_, connect, guest):
        _, writer = await join(connect)
        await until(guest, "peer_joined")
        turns = calls_to(monkeypatch, admission.Remote, "wait_turn")
        writer.write(sent * 5000)
        while len(turns) < 3:
            await asyncio.sleep(0.001)
        await guest.send_json({"type": "ping", "t": 1})
        await until(guest, "pong")
        assert len(turns) < 50 and len(encodings) == 1


@asynchronous
async def test_a_guest_that_does_not_read_gets_no_more_and_loses_its_seat(tmp_path, monkeypatch):
    world = save(tmp_path, manifest(box(1, padding="x" * 20_000_000)))
    async with room_and_guest(world) as (server, connect, guest):
        monkeypatch.setattr(guest_socket, "_READING_SECONDS", 0.2)
        received = calls_to(monkeypatch, server.room, "receive")
        _, writer = await join(connect)
        writer.write(frame({"type": "resync"}) * 100)
        await until(guest, "peer_left")
        assert len(received) == 1


@asynchronous
async def test_one_address_cannot_take_every_connection(tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "MOST_CONNECTIONS", 3)
    async with room_and_guest(save(tmp_path, manifest())) as (_, connect, _):

        async def is_served(source):
            with suppress(ConnectionError):
                reader, writer = await connect(source)
                writer.write(b"GET /session-info HTTP/1.1\r\nHost: room\r\n\r\n")
                return writer if await reader.readline() else None

        *held, refused = [await is_served("127.0.0.2") for _ in range(4)]
        assert all(held) and not refused and await is_served("127.0.0.3")
        held[0].close()
        while not await is_served("127.0.0.2"):
            pass


@asynchronous
async def test_a_zips_asset_is_unpacked_once_however_many_ask(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("manifest.json", json.dumps(manifest()))
        file.writestr("assets/a.png", b"picture")
        file.writestr("assets/.hidden", b"secret")
    async with room_and_guest(tmp_path / "a.zip") as (_, connect, _):
        reads = calls_to(monkeypatch, Archive, "read")

        async def get(name, source="127.0.0.2"):
            reader, writer = await connect(source)
            writer.write(f"GET /assets/{name} HTTP/1.0\r\n\r\n".encode())
            return await reader.read()

        replies = await asyncio.gather(*(get("A.png", f"127.0.0.{n}") for n in range(2, 10)))
        assert all(reply.endswith(b"\r\npicture") and b"image/png" in reply for reply in replies)
        assert len(reads) == 1 and b" 404 " in await get(".hidden")


@asynchronous
async def test_those_who_hang_up_at_once_leave_no_error_in_the_log(tmp_path, caplog):
    async with room_and_guest(save(tmp_path, manifest())) as (_, connect, guest):
        for _, writer in [await connect() for _ in range(20)]:
            writer.write(UPGRADE)
            writer.transport.abort()
        _, writer = await join(connect)
        await until(guest, "peer_joined")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
