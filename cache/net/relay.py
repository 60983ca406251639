"""Assets that only a world's own connection can fetch, passed from its process to the fetcher's."""

import asyncio
import os
import secrets
import socket
import struct
from collections.abc import Awaitable, Callable

from msgspec import Struct

from worldbridge.base.async_channel import Stream
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import AssetError, UnreachableError

Reader = Callable[[str], Awaitable[tuple[bytes, str]]]
"""Takes a URL, and returns its bytes and its final URL."""


class _Answer(Struct):
    data: bytes = b""
    url: str = ""
    error: str = ""
    temporary: bool = False


async def open_relay(read: Reader) -> str:
    """Starts answering, and returns the name for `Origin.relay`."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stream = Stream(reader, writer)
        peer = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if struct.unpack("3i", peer)[1] == os.getuid() and (url := await stream.receive(str)):
            try:
                stream.send(_Answer(*await read(url)))
            except WorldbridgeError as error:
                stream.send(
                    _Answer(error=str(error), temporary=isinstance(error, UnreachableError))
                )
        stream.close()

    name = f"worldbridge-{secrets.token_hex(12)}"
    await asyncio.start_unix_server(answer, f"\0{name}")
    return name


async def ask_relay(name: str, url: str) -> tuple[bytes, str]:
    try:
        stream = Stream(*await asyncio.open_unix_connection(f"\0{name}"))
    except OSError:
        raise UnreachableError("the world's connection is down") from None
    try:
        stream.send(url)
        answer = await stream.receive(_Answer)
    finally:
        stream.close()
    if answer is None:
        raise UnreachableError("the world's connection is down")
    if answer.error:
        raise (UnreachableError if answer.temporary else AssetError)(answer.error)
    return answer.data, answer.url
