"""Asks an HTTP server whether it is a room."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp
import msgspec

from worldbridge.scene_sync.owf.messages import PROTOCOL, SessionInfo

PROBE_SECONDS = 2.0
_RELAY_PATH = re.compile(r"/r/[A-Za-z0-9]+/?$")


async def ask_room(client: aiohttp.ClientSession, base: str) -> SessionInfo | None:
    timeout = aiohttp.ClientTimeout(total=PROBE_SECONDS)
    with suppress(aiohttp.ClientError, OSError, ValueError, msgspec.DecodeError, RecursionError):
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


async def is_relay_link(address: str) -> bool:
    """Detects LocalGPT's relay, which has no `session-info`, by how it refuses a plain request."""
    parts = urlsplit(address)
    if not _RELAY_PATH.search(parts.path):
        return False
    url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}/session"
    with suppress(aiohttp.ClientError, OSError, ValueError):
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=PROBE_SECONDS)) as client,
            client.get(url, allow_redirects=False) as reply,
        ):
            return reply.status in (400, 426)
    return False
