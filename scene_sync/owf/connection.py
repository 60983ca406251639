"""Visits a live room: runs a `RoomClient` over a WebSocket, and reconnects when that is lost."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import aiohttp
from aiohttp import ClientHandlerType, ClientRequest, ClientResponse, WSMsgType

from worldbridge.base.backoff import Backoff
from worldbridge.base.errors import LimitError
from worldbridge.cache.net.download import explain
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.owf.client import DroppedError, RefusedError, RoomClient
from worldbridge.scene_sync.owf.messages import DEFAULT_PORT
from worldbridge.scene_sync.owf.other_guests import OtherGuests
from worldbridge.scene_sync.owf.own_guest import PRESENCE_INTERVAL, OwnGuest
from worldbridge.scene_sync.owf.shared.guest import SharedGuest
from worldbridge.scene_sync.owf.values import Raw
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.source.session import Session

_HEARTBEAT = 6.0
_CONNECT_SECONDS = 5.0
_TRIES_BEFORE_LOOKING = 3

LookUp = Callable[[], Awaitable[str | None]]


class _People:
    """The parts of a visit that outlast a connection."""

    def __init__(self, session: Session) -> None:
        self.has_output = asyncio.Event()
        self.own, self.others = OwnGuest(session, self.has_output.set), OtherGuests(session)
        self.shared = SharedGuest(session, self.has_output.set)

    def receive(self, frame: Raw) -> None:
        self.others.receive(frame)
        self.shared.receive(frame)


async def visit_room(session: Session, address: str, look_up: LookUp | None = None) -> None:
    """Runs until the visitor leaves. `look_up` finds a room that may have moved."""
    world_sync = WorldSync(session.publisher, session.warn)
    backoff = Backoff(session.request.link.longest_retry)
    people, was_welcomed, failures = _People(session), False, 0
    while not session.leaving.is_set():
        connection = _Connection(session, world_sync, people, address)
        reason = await connection.run()
        hiding = people.own.must_rejoin
        people.own.disconnect()
        people.others.clear()
        people.shared.disconnect()
        if connection.client.welcomed:
            was_welcomed, failures = True, 0
            backoff.reset()
            if hiding:
                continue
        elif not (was_welcomed or session.request.persistent):
            raise DroppedError(reason)
        session.report("reconnecting" if was_welcomed else "connecting", reason)
        await asyncio.sleep(backoff.next())
        failures += 1
        if look_up and failures % _TRIES_BEFORE_LOOKING == 0:
            address = await look_up() or address


class _Connection:
    def __init__(
        self, session: Session, world_sync: WorldSync, people: _People, address: str
    ) -> None:
        self._session, self._people = session, people
        parts = urlsplit(address)
        found = re.search(r"[#?&](?:t|pin)=([^&#]*)", address)
        self._secret = unquote(found[1]) if found else None
        self._place = parts.netloc.rpartition("@")[2]
        if parts.scheme == "ws" and parts.port is None:
            self._place += f":{DEFAULT_PORT}"
        scheme = "https" if parts.scheme in ("wss", "https") else "http"
        self._base = f"{scheme}://{self._place}{parts.path.rstrip('/').removesuffix('/session')}/"
        origin = Origin(hosts=((parts.hostname or "").lower(),))
        limits = session.request.access.limits
        self.client = RoomClient(
            world_sync, self._base, origin, limits, session.warn, people.receive
        )

    async def run(self) -> str:
        """Connects once, and returns why the connection ended. Raises if no retry could help."""
        access = self._session.request.access
        timeout = aiohttp.ClientTimeout(total=access.cache.timeout, sock_connect=_CONNECT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, middlewares=[_no_redirects]) as http,
                http.ws_connect(
                    self._base + "session",
                    max_msg_size=access.limits.download_bytes,
                    heartbeat=_HEARTBEAT,
                    timeout=aiohttp.ClientWSTimeout(ws_close=0.5),
                ) as socket,
            ):
                sending = asyncio.create_task(self._send(socket))
                try:
                    await self._listen(socket)
                finally:
                    sending.cancel()
        except aiohttp.WSServerHandshakeError as error:
            return f"{self._place} is not a room: it answered HTTP {error.status}"
        except (aiohttp.ClientError, OSError) as error:
            return f"cannot reach {self._place}: {explain(error)}"
        except DroppedError as error:
            return str(error)
        return f"the room at {self._place} closed the connection"

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        session, client = self._session, self.client
        await socket.send_str(client.hello(session.request.link.name, self._secret).encode())
        async with asyncio.timeout(session.request.access.cache.timeout) as wait_for_welcome:
            async for frame in socket:
                if frame.type == WSMsgType.ERROR:
                    self._check_size(frame.data)
                if frame.type == WSMsgType.BINARY and client.live:
                    self._people.others.receive_live(frame.data, time.monotonic())
                    self._people.shared.receive_moves(frame.data)
                if frame.type != WSMsgType.TEXT:
                    continue
                was_welcomed, answer = client.welcomed, client.receive(frame.data)
                if client.welcomed and not was_welcomed:
                    wait_for_welcome.reschedule(None)
                    self._people.own.connect(live=client.live)
                if answer:
                    await socket.send_str(answer.encode())

    def _check_size(self, error: object) -> None:
        if getattr(error, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
            limit = self._session.request.access.limits.download_bytes
            raise LimitError(
                f"the room's world is over the limit of {limit:,} (limits.download_bytes)"
            )

    async def _send(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        people = self._people
        with suppress(aiohttp.ClientError, OSError):
            while True:
                people.has_output.clear()
                people.others.tick(time.monotonic())
                for frame in (*people.shared.take(), *people.own.take()):
                    if isinstance(frame, str):
                        await socket.send_str(frame)
                    else:
                        await socket.send_bytes(frame)
                if self._session.leaving.is_set() or people.own.must_rejoin:
                    break
                with suppress(TimeoutError):
                    async with asyncio.timeout(PRESENCE_INTERVAL):
                        await people.has_output.wait()
            await socket.close()


async def _no_redirects(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """Refuses redirects, which could leak the PIN or lead to a private address."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise RefusedError(f"{request.url.host} redirects elsewhere, which a room may not do")
    return response
