"""Asks an HTTP server whether it is a room."""

from contextlib import suppress

import aiohttp
import msgspec

from worldbridge.scene_sync.owf.messages import PROTOCOL, SessionInfo

PROBE_SECONDS = 2.0


async def ask_room(client: aiohttp.ClientSession, base: str) -> SessionInfo | None:
    timeout = aiohttp.ClientTimeout(total=PROBE_SECONDS)
    with suppress(aiohttp.ClientError, OSError, ValueError, msgspec.DecodeError):
        async with client.get(
            f"{base}session-info", allow_redirects=False, timeout=timeout
        ) as reply:
            info = msgspec.json.decode(await reply.content.read(1 << 14), type=SessionInfo)
        if info.protocol == PROTOCOL:
            return info
    return None


async def is_room(base: str) -> bool:
    async with aiohttp.ClientSession() as client:
        return await ask_room(client, base) is not None
