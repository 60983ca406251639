"""`hifi://` addresses, and the viewpoints that their paths may be."""

import ipaddress
import math
import re
from collections.abc import Iterable
from statistics import median
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.scene_sync.address import AddressError
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity, Viewpoint
from worldbridge.scene_sync.overte.protocols import Protocol

DOMAIN_PORT = 40102
_OVERVIEW_DIRECTION = (0.5, 0.2, 1.4)
_UUID = re.compile(r"\{?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\}?", re.IGNORECASE)
_HOST = re.compile(r"([^:\s]+)(?::([0-9]{1,5}))?")


class Target(NamedTuple):
    """What an address names."""

    kind: Literal["user", "host", "domain", "place"]
    name: str
    port: int = DOMAIN_PORT
    path: str = ""


class Route(NamedTuple):
    """How to reach a domain: at its host, or else through an ICE server."""

    host: str = ""
    port: int = DOMAIN_PORT
    domain_id: bytes = b""
    ice: str = ""
    protocol: Protocol | None = None
    path: str = ""


def parse_address(address: str) -> Target:
    """Parses a `hifi://` address, whose scheme may be left out."""
    rest = re.sub(r"^hifi:/*", "", address.strip(), flags=re.IGNORECASE)
    name, slash, path = unquote(re.split("[?#]", rest)[0]).partition("/")
    path = slash + path if path else ""
    if name.startswith("@") and name[1:]:
        return Target("user", name[1:], path=path)
    if found := _UUID.fullmatch(name):
        return Target("domain", found[1].lower(), path=path)
    if name.startswith("["):
        raise AddressError(f"{address} is an IPv6 address, which Overte domains do not have")
    if name and not (name.lower() == "localhost" or "." in name or ":" in name):
        return Target("place", name, path=path)
    host, port = host_and_port(name, DOMAIN_PORT)
    return Target("host", host, port, path)


def host_and_port(text: str, default: int) -> tuple[str, int]:
    found = _HOST.fullmatch(text)
    if not found or not 0 < (port := int(found[2] or default)) < 65536:
        raise AddressError(f"'{text}' is not a host with an optional port from 1 to 65535")
    return found[1].lower(), port


def is_private(ip: str) -> bool:
    parsed = ipaddress.ip_address(ip)
    return not parsed.is_global or parsed.is_multicast


def viewpoint_of(path: str) -> Viewpoint | None:
    """The viewpoint for `/x,y,z` or `/x,y,z/qx,qy,qz,qw`, which place an avatar's feet."""
    try:
        position, *quaternions = (
            [float(n) for n in p.split(",")] for p in path.strip("/ ").split("/")
        )
    except ValueError:
        return None
    if len(position) != 3 or not all(abs(number) < 1e9 for number in position):
        return None
    rotation = maths.normalised(
        quaternions[0] if quaternions and len(quaternions[0]) == 4 else (0, 0, 0, 1)
    )
    upright = maths.from_yaw_pitch(maths.yaw_pitch(rotation)[0])
    return Viewpoint(maths.add(position, (0, STANDING_EYE_HEIGHT, 0)), upright)


def overview_of(entities: Iterable[Entity]) -> Viewpoint | None:
    """A viewpoint that shows most entities. One that showed them all could be very far away."""
    drawn = [e for e in entities if e.visible and e.parent == NO_PARENT and (e.geometry or e.text)]
    if not drawn:
        return None
    middle = maths.vec3([median(entity.position[axis] for entity in drawn) for axis in range(3)])
    reaches = sorted(math.dist(t.position, middle) + math.hypot(*t.size) / 2 for t in drawn)
    away = maths.scaled(_OVERVIEW_DIRECTION, max(reaches[len(reaches) // 2], 0.5))
    return Viewpoint(maths.add(middle, away), maths.looking(maths.scaled(away, -1)))


def link_destination(href: str, here: str) -> Viewpoint | str | None:
    """Where an entity's link leads: a spot in this world, another address, or (a page) nowhere."""
    href = href.strip()
    if href.startswith("/"):
        joiner = "" if here.startswith("hifi:") else "?location="
        return viewpoint_of(href) or f"{here}{joiner}{href}"
    try:
        parts = urlsplit(href if "://" in href else f"hifi://{href.removeprefix('hifi:')}")
    except ValueError:
        return None
    is_export = parts.scheme in ("http", "https") and parts.path.endswith((".json", ".json.gz"))
    return parts.geturl() if parts.netloc and (parts.scheme == "hifi" or is_export) else None
