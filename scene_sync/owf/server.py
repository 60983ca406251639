"""Hosts a local world as a live room: its sockets, its assets, and the author's saves."""

import asyncio
import logging
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
from aiohttp import WSMsgType, web

from worldbridge.cache.download import explain
from worldbridge.cache.errors import AssetError, WorldbridgeError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.owf.edition import Edition, edition_of
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.package import Folder, asset_path, open_package
from worldbridge.scene_sync.owf.room import Room, Seat
from worldbridge.scene_sync.watch import Watch

log = logging.getLogger(__name__)

_LARGEST_MESSAGE = 1 << 20
_LARGEST_BACKLOG = 64 << 20
_HELLO_SECONDS = 10.0
_HEARTBEAT = 20.0
_ASSET_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    def __init__(self, path: Path, limits: Limits, pin: str | None = None) -> None:
        self._path, self._limits = path, limits
        self._watch, self._expander = Watch(), Expander()
        self._connections: set[asyncio.BaseTransport] = set()
        self.room = Room(self._read(), pin, log.info)

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[tuple[str, int]]:
        """Gives the IP address and port that it has. Meanwhile each save reaches the guests."""
        app = web.Application()
        app.router.add_get("/", self._front_page)
        app.router.add_get("/session-info", self._info)
        app.router.add_get("/session", self._session)
        app.router.add_get(f"/{self.room.asset_path}{{path:.+}}", self._asset)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.25)
        await runner.setup()
        following = asyncio.create_task(self._follow_saves())
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                raise WorldbridgeError(
                    f"cannot listen on {host}:{port}: {explain(error)}"
                ) from None
            yield min(runner.addresses, key=len)[:2]  # IPv4 if there is one
        finally:
            following.cancel()
            for connection in self._connections:
                connection.close()
            await runner.cleanup()

    def _read(self) -> Edition:
        package = open_package(self._path, self._limits, self._watch)
        document = package.document(log.warning)
        edition = edition_of(document, self._expander, package.locate, log.warning)
        self._package = package
        return edition

    async def _follow_saves(self) -> None:
        while True:
            await self._watch.changed()
            try:
                edition = await asyncio.to_thread(self._read)
            except WorldbridgeError as error:
                log.warning("the world is served as it was last saved: %s", error)
                continue
            if edits := self.room.publish(edition):
                log.info("revision %d: %d edit%s", self.room.revision, edits, "s" * (edits > 1))

    async def _front_page(self, request: web.Request) -> web.Response:
        lines = self.room.edition.name, f"Join this room with: worldbridge ws://{request.host}", ""
        return web.Response(text="\n".join(lines), headers=_ASSET_HEADERS)

    async def _info(self, _: web.Request) -> web.Response:
        body = msgspec.json.encode(self.room.info)
        return web.Response(body=body, content_type="application/json")

    async def _asset(self, request: web.Request) -> web.StreamResponse:
        package = self._package
        try:
            path = asset_path(request.match_info["path"])
            if any(name.startswith(".") for name in path.split("/")):
                raise web.HTTPNotFound
            if isinstance(package, Folder):
                return web.FileResponse(package.asset_file(path), headers=_ASSET_HEADERS)
            body = await asyncio.to_thread(package.read, f"assets/{path}")
        except AssetError:
            raise web.HTTPNotFound from None
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return web.Response(body=body, content_type=kind, headers=_ASSET_HEADERS)

    async def _session(self, request: web.Request) -> web.WebSocketResponse:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            raise web.HTTPForbidden(text="a page from another site may not join")
        socket = web.WebSocketResponse(
            max_msg_size=_LARGEST_MESSAGE, heartbeat=_HEARTBEAT, compress=False, timeout=1.0
        )
        await socket.prepare(request)
        if (transport := request.transport) is None:
            return socket
        outbox = _Outbox(socket, transport)
        seat = Seat(outbox.put, f"{request.scheme}://{request.host}/")
        self._connections.add(transport)
        try:
            with suppress(TimeoutError):
                await self._converse(socket, seat)
        finally:
            self._connections.discard(transport)
            self.room.leave(seat)
            await outbox.finish()
        return socket

    async def _converse(self, socket: web.WebSocketResponse, seat: Seat) -> None:
        async with asyncio.timeout(_HELLO_SECONDS) as wait_for_hello:
            async for frame in socket:
                if frame.type == WSMsgType.TEXT:
                    self.room.receive(seat, frame.data)
                    wait_for_hello.reschedule(None)
                if seat.dismissed:
                    return


class _Outbox:
    """One guest's frames, so that a slow one delays nobody else. One far behind is cut off."""

    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self._socket, self._transport = socket, transport
        self._frames: asyncio.Queue[str | None] = asyncio.Queue()
        self._backlog = 0
        self._writing = asyncio.create_task(self._write())

    def put(self, text: str) -> None:
        if self._backlog > _LARGEST_BACKLOG:
            self._transport.abort()
        else:
            self._backlog += len(text)
            self._frames.put_nowait(text)

    async def finish(self) -> None:
        self._frames.put_nowait(None)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._writing, 1.0)

    async def _write(self) -> None:
        with suppress(ConnectionError):
            while (text := await self._frames.get()) is not None:
                self._backlog -= len(text)
                await self._socket.send_str(text)
