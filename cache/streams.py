"""The messages of `child`, for a process that runs asyncio."""

import asyncio
import socket
from typing import Any, Self

from msgspec import msgpack

from worldbridge.cache.child import LENGTH, framed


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
        """The next message, or None once the other end has gone."""
        try:
            (length,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
            return msgpack.decode(await self._reader.readexactly(length), type=expected)
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    def close(self) -> None:
        self._writer.close()
