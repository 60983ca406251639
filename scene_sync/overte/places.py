"""`hifi://` addresses, and the routes to the domains that they name."""

import ipaddress
import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from worldbridge.scene_sync.address import AddressError
from worldbridge.scene_sync.overte.protocols import Protocol

DOMAIN_PORT = 40102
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
