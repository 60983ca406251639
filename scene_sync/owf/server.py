"""Hosts a local world or model as a live room: its sockets, its assets, and the author's saves."""

import asyncio
import logging
import mimetypes
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.model_axes import ModelAxes
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net.download import explain
from worldbridge.cache.settings import Access, CacheSettings, Limits
from worldbridge.scene_sync.local.file_watcher import FileWatcher
from worldbridge.scene_sync.owf.admission import Admission, Remote, Remotes
from worldbridge.scene_sync.owf.guest_socket import serve_guest
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.model_package import ModelPackage, is_model
from worldbridge.scene_sync.owf.package import Package, asset_path, open_package
from worldbridge.scene_sync.owf.revision import Revision, revision_of
from worldbridge.scene_sync.owf.room import Room
from worldbridge.scene_sync.owf.shared.host import SharedHost

log = logging.getLogger(__name__)

_FREEING_INTERVAL = 0.5
_RECEIVE_BUFFER = 8192
"""What one read brings is parsed before any rate limit applies, so reads are kept small."""
_ASSET_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    def __init__(
        self,
        path: Path,
        limits: Limits,
        pin: str | None = None,
        key: bytes | None = None,
        *,
        axes: ModelAxes | None = None,
        cache: CacheSettings | None = None,
        shared: bool = False,
    ) -> None:
        """With the same `key` and PIN, a room has the same invitation. `axes` are for a model."""
        self._path, self._limits = path, limits
        self._access = Access(limits=limits, cache=cache or CacheSettings())
        self._axes = axes or ModelAxes()
        self._watcher, self._expander = FileWatcher(), Expander()
        self._remotes = Remotes()
        self._package, revision = self._read()
        if self._axes and not isinstance(self._package, ModelPackage):
            log.warning("--units and --up are ignored: the address is not a model")
        self.room = Room(revision, pin, log.info, key, SharedHost(revision) if shared else None)

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[tuple[str, int]]:
        """Serves the room, sending each save to the guests. Yields the bound address and port."""
        app = web.Application(middlewares=[self._in_turn])
        app.router.add_get("/", self._front_page)
        app.router.add_get("/session-info", self._info)
        app.router.add_get("/session", self._session)
        app.router.add_get(f"/{self.room.asset_path}{{path:.+}}", self._asset)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.25)
        async with AsyncExitStack() as stack:
            self._unpacked = Path(stack.enter_context(tempfile.TemporaryDirectory("-worldbridge")))
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            stack.callback(self._remotes.disconnect)
            stack.callback(asyncio.create_task(self._follow_saves()).cancel)
            if self.room.shared:
                stack.callback(asyncio.create_task(_free_timed_out(self.room.shared)).cancel)
            assert runner.server
            admission = partial(Admission, self._remotes, runner.server)
            try:
                listener = await asyncio.get_running_loop().create_server(admission, host, port)
            except OSError as error:
                raise WorldbridgeError(
                    f"cannot listen on {host}:{port}: {explain(error)}"
                ) from None
            with closing(listener):
                for one in listener.sockets:
                    one.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
                addresses = (one.getsockname() for one in listener.sockets)
                yield min(addresses, key=len)[:2]  # IPv4 if there is one

    def _read(self) -> tuple[Package, Revision]:
        package: Package
        if is_model(path := self._watcher.existing(self._path), self._limits):
            package = ModelPackage(path, self._access, self._axes, self._watcher)
        else:
            package = open_package(self._path, self._limits, self._watcher)
        document = package.document(log.warning)
        return package, revision_of(document, self._expander, package.locate, log.warning)

    async def _follow_saves(self) -> None:
        while True:
            try:
                await self._watcher.changed()
                self._package, revision = await asyncio.to_thread(self._read)
                if edits := self.room.publish(revision):
                    log.info(
                        "revision %d: %d edit%s",
                        self.room.revision_number,
                        edits,
                        "s" * (edits > 1),
                    )
            except Exception as error:  # even a fault of ours must cost only this save
                reason = str(error) if isinstance(error, WorldbridgeError) else repr(error)
                log.warning("the world is served as it was last saved: %s", reason)

    def _remote(self, request: web.Request) -> Remote:
        return self._remotes.at(request.remote or "")

    @web.middleware
    async def _in_turn(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        await self._remote(request).wait_turn()
        return await handler(request)

    async def _front_page(self, request: web.Request) -> web.Response:
        lines = self.room.revision.name, f"Join this room with: worldbridge ws://{request.host}", ""
        return web.Response(text="\n".join(lines), headers=_ASSET_HEADERS)

    async def _info(self, _: web.Request) -> web.Response:
        body = msgspec.json.encode(self.room.info)
        return web.Response(body=body, content_type="application/json")

    async def _asset(self, request: web.Request) -> web.StreamResponse:
        try:
            path = asset_path(request.match_info["path"])
            async with self._remote(request).reading_file:
                file = await asyncio.to_thread(self._package.public_file, path, self._unpacked)
        except AssetError:
            raise web.HTTPNotFound from None
        except (WorldbridgeError, OSError) as error:
            log.warning("an asset cannot be served: %s", error)
            raise web.HTTPInternalServerError from None
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return web.FileResponse(file, headers=_ASSET_HEADERS | {"Content-Type": kind})

    async def _session(self, request: web.Request) -> web.WebSocketResponse:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            raise web.HTTPForbidden(text="a page from another site may not join")
        return await serve_guest(request, self.room, self._remote(request))


async def _free_timed_out(shared: SharedHost) -> None:
    while True:
        await asyncio.sleep(_FREEING_INTERVAL)
        shared.free_timed_out()
