"""A world's own process: it runs the source, and hands its changes over one delta at a time."""

import asyncio
import gc
import socket
from contextlib import suppress

from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.memory_cap import exit_if_exhausted
from worldbridge.base.process import load
from worldbridge.scene_sync.source.client import Heartbeat, Leave, RequestDelta, Visitor
from worldbridge.scene_sync.source.session import Request, Session, Status, sendable

_HEARTBEAT_SECONDS = 2.0
_GOODBYE_SECONDS = 0.3


def main(connection: socket.socket) -> None:
    gc.set_threshold(200_000)  # a large document is millions of objects, none of them garbage
    host = _Host()
    run_child(host.run(connection), host.warn_of)


class _Host:
    def __init__(self) -> None:
        self._allowances: asyncio.Queue[int] = asyncio.Queue()

    async def run(self, connection: socket.socket) -> None:
        self._stream = await Stream.over(connection)
        if (request := await self._stream.receive(Request)) is None:
            return
        self._session = Session(request, self._stream.send)
        async with asyncio.TaskGroup() as group:
            source = group.create_task(self._source())
            others = group.create_task(self._publish()), group.create_task(self._beat())
            await self._listen()
            self._session.leaving.set()
            await asyncio.wait([source], timeout=_GOODBYE_SECONDS)
            for task in (source, *others):
                task.cancel()

    def warn_of(self, error: BaseException) -> None:
        self._session.warn(f"a background task of its source failed: {_described(error)}")

    async def _source(self) -> None:
        try:
            await load(self._session.request.source or f"{__package__}.dispatch:run")(self._session)
        except asyncio.CancelledError as error:
            if self._session.leaving.is_set():
                raise
            self._fail(error)  # it awaited something that it had cancelled
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        """Ends the visit. Another process would only meet the same error."""
        exit_if_exhausted(error)
        crashed = "" if isinstance(error, WorldbridgeError) else "its source crashed: "
        self._stream.send(Status("failed", sendable(crashed + _described(error))))

    async def _listen(self) -> None:
        while message := await self._stream.receive(RequestDelta | Visitor | Leave):
            if isinstance(message, Leave):
                return
            if isinstance(message, RequestDelta):
                self._allowances.put_nowait(message.allowance)
            else:
                self._session.visitor = message.eyes

    async def _publish(self) -> None:
        publisher, changed = self._session.publisher, asyncio.Event()
        publisher.on_change = changed.set
        while True:
            allowance = await self._allowances.get()
            while not publisher.pending:
                changed.clear()
                await changed.wait()
            try:
                self._stream.send(publisher.cut(allowance))
            except Exception as error:
                return self._fail(error)

    async def _beat(self) -> None:
        with suppress(asyncio.CancelledError):
            while True:
                self._stream.send(Heartbeat())
                await asyncio.sleep(
                    min(_HEARTBEAT_SECONDS, self._session.request.link.frozen_after / 4)
                )


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, WorldbridgeError) else repr(error)
