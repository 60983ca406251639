"""One guest's WebSocket on the host. A guest that sends too much, or reads too little, waits."""

import asyncio
import time
from contextlib import suppress
from socket import IPPROTO_TCP, TCP_NOTSENT_LOWAT

from aiohttp import WSMsgType, web

from worldbridge.scene_sync.owf.admission import Remote
from worldbridge.scene_sync.owf.live_frames import write_batch
from worldbridge.scene_sync.owf.live_queue import LiveQueue
from worldbridge.scene_sync.owf.room import GuestConnection, Room
from worldbridge.scene_sync.owf.shared.frames import write_moves

_LARGEST_MESSAGE = 1 << 20
_LARGEST_BACKLOG = 64 << 20
_HELLO_SECONDS = 10.0
_HEARTBEAT = 20.0
_READING_SECONDS = 60.0
_GOODBYE_SECONDS = 1.0
# What a guest may cause in a second. Remotes send five small frames.
_FRAMES, _BYTES_IN, _BYTES_OUT = 100, 100_000, 20_000_000
# The same for live frames. Someone who moves and speaks sends 150, of 25 kB in all.
_LIVE_FRAMES, _LIVE_BYTES = 400, 200_000
_LIVE_BURST_SECONDS = 0.02
_BATCH_PAUSE = 0.005
_MOST_UNSENT = 16_384
"""What the kernel may hold for a guest. Other live frames wait here, and can be dropped."""


async def serve_guest(request: web.Request, room: Room, remote: Remote) -> web.WebSocketResponse:
    # Pings are answered here, so that they are paced like any other frame.
    socket = web.WebSocketResponse(
        max_msg_size=_LARGEST_MESSAGE,
        heartbeat=_HEARTBEAT,
        autoping=False,
        compress=False,
        timeout=_GOODBYE_SECONDS,
    )
    try:
        await socket.prepare(request)
    except ConnectionError:  # it left while it waited for its turn
        raise web.HTTPBadRequest from None
    if transport := request.transport:
        await _GuestSocket(socket, transport).run(
            room, remote, f"{request.scheme}://{request.host}/"
        )
    return socket


class _GuestSocket:
    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self._socket, self._transport = socket, transport
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()
        self._backlog = 0
        self._live_waiting, self._live_due = asyncio.Event(), 0.0

    async def run(self, room: Room, remote: Remote, base: str) -> None:
        connection = GuestConnection(self._put, base, LiveQueue(self._live_waiting.set))
        try:
            async with asyncio.TaskGroup() as group:
                writing = group.create_task(self._write())
                relaying = group.create_task(self._write_live(connection.live))
                with suppress(TimeoutError, ConnectionError):
                    await self._read(room, remote, connection)
                writing.cancel()
                relaying.cancel()
        finally:
            room.leave(connection)
            with suppress(TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self._socket.close()
            if self._transport.get_write_buffer_size():
                self._transport.abort()  # closing would wait for a guest that does not read

    async def _read(self, room: Room, remote: Remote, connection: GuestConnection) -> None:
        async with asyncio.timeout(_HELLO_SECONDS) as wait_for_hello:
            async for frame in self._socket:
                await remote.wait_turn()
                if frame.type == WSMsgType.ERROR or self._transport.is_closing():
                    return
                if frame.type == WSMsgType.BINARY:
                    room.receive_live(connection, frame.data, time.monotonic())
                    await self._pace_live(len(frame.data))
                    continue
                before = self._backlog
                if frame.type == WSMsgType.TEXT:
                    wait_for_hello.reschedule(None)
                    room.receive(connection, frame.data)
                answered = self._backlog - before
                async with asyncio.timeout(_READING_SECONDS):
                    if frame.type == WSMsgType.PING:
                        await self._socket.pong(frame.data)
                    await self._frames.join()
                if connection.dismissed:
                    return
                await asyncio.sleep(
                    1 / _FRAMES + len(frame.data) / _BYTES_IN + answered / _BYTES_OUT
                )

    async def _pace_live(self, size: int) -> None:
        """A pose and a frame of voice often come together, so a short burst need not wait."""
        now = time.monotonic()
        self._live_due = max(self._live_due, now) + 1 / _LIVE_FRAMES + size / _LIVE_BYTES
        if (wait := self._live_due - now - _LIVE_BURST_SECONDS) > 0:
            await asyncio.sleep(wait)

    def _put(self, frame: bytes) -> None:
        if self._backlog > _LARGEST_BACKLOG:
            self._transport.abort()
        else:
            self._backlog += len(frame)
            self._frames.put_nowait(frame)

    async def _write(self) -> None:
        while True:
            frame = await self._frames.get()
            self._backlog -= len(frame)
            with suppress(ConnectionError):
                await self._socket.send_frame(frame, WSMsgType.TEXT)
            self._frames.task_done()

    async def _write_live(self, queue: LiveQueue) -> None:
        await self._live_waiting.wait()
        with suppress(OSError):
            raw = self._transport.get_extra_info("socket")
            raw.setsockopt(IPPROTO_TCP, TCP_NOTSENT_LOWAT, _MOST_UNSENT)
            while await self._live_waiting.wait():
                await self._frames.join()  # a guest hears of a newcomer before their body comes
                if not (self._backlog or self._transport.get_write_buffer_size()):
                    self._live_waiting.clear()
                    if moves := queue.take_moves():  # first, so that no later event is overtaken
                        await self._socket.send_bytes(write_moves(moves))
                    if relayed := queue.take(time.monotonic()):
                        await self._socket.send_bytes(write_batch(relayed))
                await asyncio.sleep(_BATCH_PAUSE)
