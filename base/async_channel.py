"""The event loop and the message stream of a child process that runs asyncio."""

import asyncio
import socket
from collections.abc import Callable, Coroutine
from typing import Any, Self

from msgspec import msgpack

from worldbridge.base.memory_cap import exit_if_exhausted
from worldbridge.base.process import LENGTH, framed
from worldbridge.base.tasks import watch_tasks


def run_child(
    main: Coroutine[Any, Any, None], report: Callable[[BaseException], None] | None = None
) -> None:
    """Runs a child's event loop. A task or callback that runs out of memory ends the process.

    Any other failure that nothing awaits goes to `report`, or else to standard error.
    """

    def on_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        exit_if_exhausted(error := context.get("exception"))
        if report and error:
            report(error)
        else:
            loop.default_exception_handler(context)

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        loop.set_exception_handler(on_error)
        watch_tasks(loop, lambda error: on_error(loop, {"exception": error}))
        runner.run(main)


class Stream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, connection: socket.socket) -> Self:
        return cls(*await asyncio.open_connection(sock=connection, limit=1 << 22))

    def send(self, message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(framed(message))

    async def receive(self, expected: Any) -> Any:
        """Returns the next message, or None once the other end has gone."""
        try:
            (length,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
            return msgpack.decode(await self._reader.readexactly(length), type=expected)
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    def close(self) -> None:
        self._writer.close()
