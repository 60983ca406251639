"""Picks the source that an address calls for. Each is imported only when it is needed."""

import asyncio
import re
from collections.abc import Awaitable
from typing import TypeVar
from urllib.parse import urlsplit

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.address import AddressError, scheme_of, without_secret
from worldbridge.scene_sync.local import open_file
from worldbridge.scene_sync.source.session import Request, Session

_INVITATION = re.compile(r"#(t|pin)=")
_HOST_AND_PORT = re.compile(r"[\w.-]+:\d+")
T = TypeVar("T")


async def run(session: Session) -> None:
    address = session.request.address
    trusted = True
    if (referrer := session.request.referrer) and not referrer.local:
        trusted = await _name_address_in_errors(address, _check_link(session.request, referrer))
    if session.request.record and scheme_of(address) not in ("hifi", "name"):
        session.warn("nothing is recorded: --record is for visits to Overte domains")
    match scheme := scheme_of(address):
        case "file":
            await _name_address_in_errors(address, open_file.show_local(session))
        case "http" | "https" if not await _leads_to_a_room(session):
            await _name_address_in_errors(address, open_file.show_remote(session, trusted=trusted))
        case "ws" | "wss" | "http" | "https":
            from worldbridge.scene_sync.owf.connection import visit_room

            await visit_room(session, address)
        case "hifi":
            from worldbridge.scene_sync.overte.source import run_domain

            await run_domain(session)
        case "python":
            from worldbridge.scene_sync.python.source import relay_program

            await relay_program(session)
        case "name":
            await _run_named(session)
        case _:
            raise AddressError(f"{scheme}: addresses are not supported")


async def _check_link(request: Request, referrer: Origin) -> bool:
    """Refuses a remote world's link to a private address on any host but its own.

    Returns False if the host was not found, and so cannot be trusted to be public.
    """
    from worldbridge.cache.net.address_policy import AddressPolicy
    from worldbridge.scene_sync.overte.places import parse_address

    match scheme_of(request.address):
        case "hifi":
            target = parse_address(request.address)
            host = target.name if target.kind == "host" else None
        case _:
            host = urlsplit(request.address).hostname
    policy = AddressPolicy(referrer)
    if host:
        try:
            await policy.resolve(host)
        except (OSError, ValueError):  # its source will say that there is no such host
            return policy.trusts(host)
    return True


async def _leads_to_a_room(session: Session) -> bool:
    """Whether an http(s) address is a room's invitation, front page or relay link."""
    from worldbridge.scene_sync.owf.probe import is_relay_link, is_room

    request = session.request
    if _INVITATION.search(request.address):
        return True
    if request.access.offline:
        return False
    parts = urlsplit(request.address)
    if parts.path in ("", "/"):
        return await is_room(f"{parts.scheme}://{parts.netloc}/")
    return await is_relay_link(request.address)


async def _name_address_in_errors(address: str, work: Awaitable[T]) -> T:
    try:
        return await work
    except WorldbridgeError as error:
        # A query may hold a token.
        shown = without_secret(address).partition("?")[0]
        raise AddressError(f"cannot open {shown}: {error}") from None


async def _run_named(session: Session) -> None:
    """Joins the room on this network that has the name, or else the Overte place."""
    from worldbridge.scene_sync.overte.source import run_domain
    from worldbridge.scene_sync.owf.connection import visit_room
    from worldbridge.scene_sync.owf.mdns import find_room
    from worldbridge.scene_sync.owf.probe import is_room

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
    await visit_room(session, address, look_up)
