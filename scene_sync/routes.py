"""Picks the source that an address calls for. Each is imported only when it is needed."""

import asyncio
import re
from collections.abc import Awaitable
from urllib.parse import urlsplit

from worldbridge.cache.errors import WorldbridgeError
from worldbridge.scene_sync import files
from worldbridge.scene_sync.address import AddressError, scheme_of, without_secret
from worldbridge.scene_sync.source import Session

_INVITATION = re.compile(r"#(t|pin)=")
_HOST_AND_PORT = re.compile(r"[\w.-]+:\d+")


async def run(session: Session) -> None:
    address = session.request.address
    match scheme := scheme_of(address):
        case "file":
            await _naming(address, files.show_local(session))
        case "http" | "https" if not await _leads_to_a_room(session):
            await _naming(address, files.show_remote(session))
        case "ws" | "wss" | "http" | "https":
            from worldbridge.scene_sync.owf.visit import visit

            await visit(session, address)
        case "hifi":
            from worldbridge.scene_sync.overte.source import run_domain

            await run_domain(session)
        case "name":
            await _run_named(session)
        case _:
            raise AddressError(f"{scheme}: addresses are not supported")


async def _leads_to_a_room(session: Session) -> bool:
    """An invitation does, and so may a server's front page."""
    from worldbridge.scene_sync.owf.probe import is_room

    request = session.request
    if _INVITATION.search(request.address):
        return True
    parts = urlsplit(request.address)
    is_front_page = parts.path in ("", "/") and not request.access.offline
    return is_front_page and await is_room(f"{parts.scheme}://{parts.netloc}/")


async def _naming(address: str, showing: Awaitable[None]) -> None:
    try:
        await showing
    except WorldbridgeError as error:
        # A query may hold a token.
        raise AddressError(f"cannot open {address.partition('?')[0]}: {error}") from None


async def _run_named(session: Session) -> None:
    """A room on this network if one has the name, and otherwise an Overte place."""
    from worldbridge.scene_sync.overte.source import run_domain
    from worldbridge.scene_sync.owf.finder import find_room
    from worldbridge.scene_sync.owf.probe import is_room
    from worldbridge.scene_sync.owf.visit import visit

    request = session.request
    name = without_secret(request.address)
    secret = request.address[len(name) :]

    async def look_up() -> str | None:
        if _HOST_AND_PORT.fullmatch(name):
            return f"ws://{name}{secret}" if await is_room(f"http://{name}/") else None
        room = await find_room(name, request.discovery)
        return room.address + secret if room else None

    while (address := await look_up()) is None:
        reason = f"no room on this network is called {name}"
        if not secret:
            try:
                await run_domain(session)
                return
            except WorldbridgeError as error:
                if session.publisher.entities:
                    raise
                reason += f", and {error}"
        if not request.persistent:
            raise AddressError(reason)
        session.report("connecting", reason)
        await asyncio.sleep(request.link.longest_retry)
    await visit(session, address, look_up)
