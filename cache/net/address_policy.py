"""Keeps a remote world away from the user's own machine and network."""

import ipaddress
import socket

from aiohttp.abc import ResolveResult
from aiohttp.resolver import ThreadedResolver

from worldbridge.cache.errors import AssetError
from worldbridge.cache.types.reference import Origin


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address):
        parsed = parsed.ipv4_mapped or parsed.sixtofour or parsed
    return parsed.is_global and not parsed.is_multicast


class AddressPolicy(ThreadedResolver):
    """Refuses private addresses. As the resolver, it checks the very address that is used."""

    def __init__(self, origin: Origin) -> None:
        super().__init__()
        self._origin = origin
        self.private_hosts: set[str] = set()

    def trusts(self, host: str) -> bool:
        return self._origin.local or host.lower() in self._origin.hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        try:
            results = await super().resolve(host, port, family)
            addresses = [result["host"] for result in results]
        except socket.gaierror:
            # The lookup fails even for a number while only the loopback interface is up.
            found = socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)
            results, addresses = [], [str(entry[4][0]) for entry in found]
        for address in addresses:
            if not is_public(address):
                if not self.trusts(host) and not self.trusts(address):
                    raise AssetError(f"a remote world may not reach the private address {address}")
                self.private_hosts.add(host)
        return results
