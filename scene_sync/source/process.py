"""The process in which a world's source runs.

The frame process asks for one delta at a time, so changes that it cannot keep up with coalesce
here, in the publisher. A heartbeat, which needs no request, shows that this process has not frozen.
"""

import asyncio
import gc
import socket

from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.heap import trim_heap
from worldbridge.base.memory_cap import exit_if_exhausted
from worldbridge.base.process import load
from worldbridge.scene_sync.source.client import (
    FIRST_COST_LIMIT,
    Leave,
    RequestDelta,
    SourceHeartbeat,
)
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.messages import ConnectionStatus, ToSource
from worldbridge.scene_sync.source.session import Request, Session, sendable

_HEARTBEAT_SECONDS = 2.0
_GOODBYE_SECONDS = 0.3
_MOST_DELTAS_IN_FLIGHT = 2


def main(connection: socket.socket) -> None:
    gc.set_threshold(200_000)  # a large document is millions of objects, none of them garbage
    runner = _SourceRunner()
    run_child(runner.run(connection), runner.warn_of)


class _SourceRunner:
    def __init__(self) -> None:
        self._cost_limit = FIRST_COST_LIMIT
        self._deltas_in_flight = 0
        self._broken = self._has_loaded = False
        self._wake = asyncio.Event()

    async def run(self, connection: socket.socket) -> None:
        self._stream = await Stream.over(connection)
        if (request := await self._stream.receive(Request)) is None:
            return
        self._session = Session(request)
        self._session.publisher.on_change = self._wake.set
        self._session.publisher.on_report = self._send_early
        async with asyncio.TaskGroup() as group:
            source = group.create_task(self._run_source())
            others = group.create_task(self._send_deltas()), group.create_task(self._heartbeat())
            await self._listen()
            self._session.leaving.set()
            self._session.voice.close()
            await asyncio.wait([source], timeout=_GOODBYE_SECONDS)
            for task in (source, *others):
                task.cancel()

    def warn_of(self, error: BaseException) -> None:
        self._session.warn(f"a background task of its source failed: {_described(error)}")

    async def _run_source(self) -> None:
        try:
            await load(self._session.request.source or f"{__package__}.dispatch:run")(self._session)
        except asyncio.CancelledError as error:
            if self._session.leaving.is_set():
                raise
            self._session.publisher.report(_failure(error))  # it awaited what it had cancelled
        except Exception as error:
            self._session.publisher.report(_failure(error))

    async def _listen(self) -> None:
        while message := await self._stream.receive(RequestDelta | Leave | ToSource):
            match message:
                case Leave():
                    return
                case RequestDelta():
                    self._cost_limit = message.cost_limit
                    self._deltas_in_flight -= 1
                    self._wake.set()
                case _:
                    # As a callback, a handler that fails gives a warning and ends nothing.
                    asyncio.get_running_loop().call_soon(self._session.receive, message)

    async def _send_deltas(self) -> None:
        while True:
            if self._session.publisher.pending and not self._deltas_in_flight:
                self._send_delta()
            self._wake.clear()
            await self._wake.wait()

    def _send_early(self) -> None:
        """Sends a new status without waiting for a request, since the source may block next."""
        if self._deltas_in_flight < _MOST_DELTAS_IN_FLIGHT:
            self._send_delta()

    def _send_delta(self) -> None:
        if self._broken:
            return
        self._deltas_in_flight += 1
        try:
            self._stream.send(delta := self._session.publisher.cut(self._cost_limit))
        except Exception as error:
            self._stream.send(Delta(messages=[_failure(error)]))
            self._broken = True  # later deltas would build on the one that was lost
            return
        if delta.complete and not self._has_loaded:
            self._has_loaded = True
            trim_heap()

    async def _heartbeat(self) -> None:
        pause = min(_HEARTBEAT_SECONDS, self._session.request.link.frozen_after / 4)
        while True:
            self._stream.send(SourceHeartbeat())
            await asyncio.sleep(pause)


def _failure(error: BaseException) -> ConnectionStatus:
    """The status that ends the visit. Another process would only meet the same error."""
    exit_if_exhausted(error)
    crashed = "" if isinstance(error, WorldbridgeError) else "its source crashed: "
    return ConnectionStatus("failed", sendable(crashed + _described(error)))


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, WorldbridgeError) else repr(error)
