"""Overte's directory service: its list of places, and where a name leads."""

import uuid
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import UnreachableError
from worldbridge.scene_sync.overte.places import DOMAIN_PORT, Route, Target
from worldbridge.scene_sync.overte.protocols import with_signature

T = TypeVar("T")
_PAGE_SIZE, _MOST_PAGES = 500, 100
_LARGEST_REPLY, _LONGEST_LIST = 4 << 20, 16 << 20
_TIMEOUT = 10.0


class DirectoryError(WorldbridgeError):
    """The directory answered, but not with what was asked for."""


class Place(NamedTuple):
    name: str
    address: str
    attendance: int
    protocol: int | None
    """None if it is not one that we speak."""
    description: str
    online: bool = True
    picture: str = ""


class _Domain(Struct):
    id: str | None = None
    network_address: str | None = None
    network_port: int | str | None = None
    ice_server_address: str | None = None
    protocol_version: str | None = None
    num_users: int | None = None
    active: bool | None = None
    """False once the directory has stopped hearing from it."""


class _Place(Struct):
    name: str = ""
    path: str | None = None
    description: str | None = None
    thumbnail: Any = None
    current_attendance: int | None = None
    domain: _Domain | None = None


class _Location(Struct):
    root: _Place | None = None
    path: str | None = None


async def call(directory: str, method: str, path: str, **options: Any) -> dict[str, Any]:
    """Returns a reply, merged with its `data`. Only a GET, which has no secret, is redirected."""
    try:
        async with (
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(_TIMEOUT),
                headers={"Accept-Encoding": "identity"},
                auto_decompress=False,  # or a reply would inflate before its size is checked
            ) as session,
            session.request(
                method, directory.rstrip("/") + path, allow_redirects=method == "GET", **options
            ) as response,
        ):
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _LARGEST_REPLY:
                    raise DirectoryError(
                        f"the directory's reply is over the limit of {_LARGEST_REPLY:,} bytes"
                    )
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        raise DirectoryError(f"the directory {directory} is not an http(s) URL") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = str(error) or "it did not answer in time"
        raise UnreachableError(f"the directory {directory} cannot be reached: {cause}") from None
    if response.status >= 500 or response.status == 429:
        raise UnreachableError(f"the directory {directory} answered HTTP {response.status}")
    try:
        reply = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise DirectoryError(
            f"{directory} answered HTTP {response.status}, and not as a directory"
        ) from None
    if response.status >= 300 or reply.get("error") or reply.get("status", "success") != "success":
        said = reply.get("error") or reply.get("message") or f"HTTP {response.status}"
        raise DirectoryError(f'the directory said "{str(said)[:200]}"')
    return reply | reply["data"] if isinstance(reply.get("data"), dict) else reply


async def list_places(directory: str) -> list[Place]:
    """Lists the places: the busiest first, and those that are offline last."""
    found: dict[str, Place] = {}
    for page in range(1, _MOST_PAGES + 1):
        query = {"page": page, "per_page": _PAGE_SIZE}
        reply = await call(directory, "GET", "/api/v1/places", params=query)
        before = len(found)
        for entry in _convert(reply.get("places"), list[Any]):
            try:
                place = _convert(entry, _Place)
            except DirectoryError:
                continue
            if place.name:
                found[place.name] = _listed(place)
        if sum(len(p.address + p.description + p.picture) for p in found.values()) > _LONGEST_LIST:
            raise DirectoryError(
                f"the directory's list is over the limit of {_LONGEST_LIST:,} characters"
            )
        # The reply's `total_pages` is no guide: the service always sets it to the current page.
        if len(found) == before:
            break
    else:
        raise DirectoryError(f"the directory's list is over the limit of {_MOST_PAGES} pages")
    return sorted(found.values(), key=lambda p: (not p.online, -p.attendance, p.name.casefold()))


async def route_to(target: Target, directory: str) -> Route:
    name = quote(target.name, safe="", errors="replace")
    try:
        if target.kind == "domain":
            reply = await call(directory, "GET", f"/api/v1/domains/{name}")
            place = _Place(domain=_convert(reply.get("domain"), _Domain))
        elif target.kind == "user":
            reply = await call(directory, "GET", f"/api/v1/users/{name}/location")
            location = _convert(reply.get("location"), _Location)
            place = _Place(path=location.path, domain=(location.root or _Place()).domain)
        else:
            reply = await call(directory, "GET", f"/api/v1/places/{name}")
            place = _convert(reply.get("place"), _Place)
    except DirectoryError as error:
        if target.kind == "user":
            raise DirectoryError(
                f"the directory tells only signed-in friends where {target.name} is, and "
                f"Worldbridge keeps no token to ask with; ask them for the place's name ({error})"
            ) from None
        raise DirectoryError(f"no Overte {target.kind} {target.name} was found: {error}") from None
    domain = place.domain or _Domain()
    if domain.active is False:
        raise UnreachableError(f"{target.name} is offline, according to the directory")
    try:
        port = int(domain.network_port or 0) or DOMAIN_PORT
        identity = b"" if domain.network_address else uuid.UUID(domain.id or "").bytes
    except ValueError:
        port = 0
    if not 0 < port < 65536:
        raise UnreachableError(
            f"the directory has no address for {target.name}, which may be offline"
        )
    return Route(
        domain.network_address or "",
        port,
        identity,
        domain.ice_server_address or "",
        with_signature(domain.protocol_version or ""),
        place.path or "",
    )


def _listed(place: _Place) -> Place:
    domain = place.domain or _Domain()
    protocol = with_signature(domain.protocol_version or "")
    online = place.domain is not None and domain.active is not False
    present = (place.current_attendance or domain.num_users or 0) if online else 0
    address = "hifi://" + quote(place.name, safe="")
    number = protocol.number if protocol else None
    picture = place.thumbnail if isinstance(place.thumbnail, str) else ""
    return Place(place.name, address, present, number, place.description or "", online, picture)


def _convert(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise DirectoryError(f"the directory's reply is not as expected: {error}") from None
