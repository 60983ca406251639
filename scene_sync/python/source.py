"""The source that relays a user's program. Changes that come too fast coalesce in the publisher."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from worldbridge.base.async_channel import Stream
from worldbridge.cache.disk import prebaked
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.address import AddressError, path_of
from worldbridge.scene_sync.components.entity import WorldInfo
from worldbridge.scene_sync.local.single_model import STUDIO
from worldbridge.scene_sync.python.files import BakedFiles
from worldbridge.scene_sync.python.messages import SOCKET_NAME, Change, Left, Taken, socket_in
from worldbridge.scene_sync.source.messages import Ended, Respawn
from worldbridge.scene_sync.source.session import Session

_GATHER_SECONDS = 0.004
"""How long a change waits for others, so that parts moved in one loop move in one frame."""
_PRUNE_SECONDS = 0.1
_RESPAWN_SECONDS = 0.2
"""An empty world's first geometry often comes in several parts, which this waits for."""


async def relay_program(session: Session) -> None:
    if session.request.referrer:
        raise AddressError("no link may lead to a Python program's world")
    folder = path_of(session.request.address)
    stream = await Stream.over(_connect(folder))
    origin = Origin(prebaked=str(folder))
    session.publisher.describe(WorldInfo("Python", origin, STUDIO, reports_clicks=True))
    session.publisher.on_change = _Delayed(session.publisher.on_change)
    files = BakedFiles(folder, session.publisher)
    relaying = asyncio.create_task(_relay(session, stream, files, folder))
    pruning = asyncio.create_task(_keep_pruning(files))
    await session.leaving.wait()
    relaying.cancel()
    pruning.cancel()
    stream.send(Left())
    stream.close()


class _Delayed:
    """Calls a function shortly after it is called, once for all of the calls in between."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function, self._waiting = function, False

    def __call__(self) -> None:
        if not self._waiting:
            self._waiting = True
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._call)

    def _call(self) -> None:
        self._waiting = False
        self._function()


def _connect(folder: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with socket_in(folder) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        raise AddressError("the Python program is no longer showing anything") from None
    return connection


async def _relay(session: Session, stream: Stream, files: BakedFiles, folder: Path) -> None:
    publisher, first, empty = session.publisher, True, True
    try:
        while change := await stream.receive(Change):
            for key in change.removed:
                publisher.remove(key)
            for entity in change.entities:
                publisher.put(entity)
            if first:
                publisher.complete()
            elif empty and change.files:
                asyncio.get_running_loop().call_later(_RESPAWN_SECONDS, publisher.emit, Respawn())
            first, empty = False, empty and not change.files
            if change.files:
                files.add(change.files)
                stream.send(Taken())
        # A program that was killed could not clear up.
        with suppress(OSError):
            (folder / SOCKET_NAME).unlink(missing_ok=True)
            prebaked.delete(folder, "*")
            folder.rmdir()
    finally:
        publisher.replace([])
        publisher.emit(Ended("The Python program has closed its world"))


async def _keep_pruning(files: BakedFiles) -> None:
    while True:
        await asyncio.sleep(_PRUNE_SECONDS)
        files.prune()
