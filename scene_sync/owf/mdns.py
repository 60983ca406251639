"""Rooms on the local network: announcing one, and finding those that others announce."""

import asyncio
import ipaddress
import re
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import aiohttp
from zeroconf import Error as ZeroconfError
from zeroconf import InterfaceChoice, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.net.urls import folded
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.scene_sync.owf.interfaces import own_addresses
from worldbridge.scene_sync.owf.probe import PROBE_SECONDS, ask_room
from worldbridge.scene_sync.settings import DiscoverySettings

SERVICE = "_localgpt-world._udp.local."
"""Despite its name, the port that it gives is TCP."""
_GENERATION = "4"
"""The `proto` of hosts that speak protocol 1 over a WebSocket. Earlier ones used UDP."""
_RECHECK_SECONDS = 3.0
_MOST_SERVICES = 256
_MOST_ADDRESSES = 16

OnRooms = Callable[[tuple[DiscoveredWorld, ...]], None]


class DiscoveryError(WorldbridgeError):
    """Multicast DNS cannot be used."""


def label_for(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "-", name).strip("-")[:59] or "localgpt-world"


def room_address(host: str, port: int) -> str:
    return f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}"


def _open(interface: str | None) -> AsyncZeroconf:
    try:
        if interface and ipaddress.ip_address(interface).version == 4:
            with socket.socket(type=socket.SOCK_DGRAM) as trial:
                trial.bind((interface, 0))
        return AsyncZeroconf([interface] if interface else InterfaceChoice.All)
    except (OSError, RuntimeError, ValueError) as error:
        where = f"the interface {interface}" if interface else "this machine"
        raise DiscoveryError(f"multicast DNS cannot be used on {where}: {error}") from None


async def announce(name: str, host: str, port: int) -> None:
    """Announces a room on the interface that it listens on, until cancelled."""
    everywhere = ipaddress.ip_address(host).is_unspecified
    outward = [address for address in own_addresses() if not address.startswith("127.")]
    first, *others = (outward or ["127.0.0.1"]) if everywhere else [host]
    shown = name.encode()[:240].decode(errors="ignore")
    properties = {"proto": _GENERATION, "ver": version("worldbridge"), "name": shown}
    if others:
        # LocalGPT tries one address, in no set order. Only Worldbridge reads this key.
        properties["also"] = ",".join(others[: _MOST_ADDRESSES - 1])
    service = AsyncServiceInfo(
        SERVICE,
        f"{label_for(name)}.{SERVICE}",
        port=port,
        properties=properties,
        # Rooms that shared a host name would be given one another's addresses.
        server=f"worldbridge-{secrets.token_hex(6)}.local.",
        parsed_addresses=[first],
    )
    async with _open(None if everywhere else host) as zeroconf:
        try:
            await zeroconf.async_register_service(service, allow_name_change=True)
        except ZeroconfError as error:
            raise DiscoveryError(f"the room cannot be announced: {error!r}") from None
        await asyncio.Event().wait()


class _Finder:
    """Lists the announced rooms that answer. A killed host stays announced for an hour."""

    def __init__(
        self, zeroconf: AsyncZeroconf, client: aiohttp.ClientSession, on_rooms: OnRooms
    ) -> None:
        self._zeroconf, self._client, self._on_rooms = zeroconf, client, on_rooms
        self._rooms: dict[str, DiscoveredWorld | None] = {}
        self.checks: dict[str, asyncio.Task[None]] = {}

    @property
    def rooms(self) -> tuple[DiscoveredWorld, ...]:
        distinct = set(filter(None, self._rooms.values()))
        return tuple(sorted(distinct, key=lambda room: (folded(room.name), room.address)))

    def on_service_change(self, name: str, state_change: ServiceStateChange, **_: object) -> None:
        if check := self.checks.pop(name, None):
            check.cancel()
        if state_change is ServiceStateChange.Removed:
            if self._rooms.pop(name, None):
                self._on_rooms(self.rooms)
        elif len(self.checks) < _MOST_SERVICES:
            self.checks[name] = asyncio.create_task(self._keep_checking(name))

    async def _keep_checking(self, name: str) -> None:
        with suppress(ZeroconfError):  # a name that breaks the rules of DNS-SD
            while True:
                room = await self._check(AsyncServiceInfo(SERVICE, name))
                if room != self._rooms.get(name):
                    self._rooms[name] = room
                    self._on_rooms(self.rooms)
                await asyncio.sleep(_RECHECK_SECONDS)

    async def _check(self, service: AsyncServiceInfo) -> DiscoveredWorld | None:
        await service.async_request(self._zeroconf.zeroconf, PROBE_SECONDS * 1000)
        if service.properties.get(b"proto") != _GENERATION.encode() or not service.port:
            return None
        hosts = _addresses_of(service)[:_MOST_ADDRESSES]
        probes = [asyncio.create_task(self._probe(room_address(h, service.port))) for h in hosts]
        try:
            for probe in probes:
                if room := await probe:
                    return room
        finally:
            for probe in probes:
                probe.cancel()
        return None

    async def _probe(self, address: str) -> DiscoveredWorld | None:
        info = await ask_room(self._client, f"http{address.removeprefix('ws')}/")
        return (
            DiscoveredWorld(info.name[:256], address, locked=info.secret_required) if info else None
        )


def _addresses_of(service: AsyncServiceInfo) -> list[str]:
    hosts = sorted(service.parsed_addresses(), key=lambda host: (":" in host, host))
    with suppress(ValueError):
        others = (service.properties.get(b"also") or b"").decode().split(",")
        hosts += [str(ipaddress.IPv4Address(other)) for other in others]
    return hosts


@asynccontextmanager
async def _finding(interface: str | None, on_rooms: OnRooms) -> AsyncIterator[_Finder]:
    async with _open(interface) as zeroconf, aiohttp.ClientSession() as client:
        finder = _Finder(zeroconf, client, on_rooms)
        try:
            async with AsyncServiceBrowser(
                zeroconf.zeroconf, SERVICE, handlers=[finder.on_service_change]
            ):
                yield finder
        finally:
            for check in finder.checks.values():
                check.cancel()


async def list_rooms(settings: DiscoverySettings) -> tuple[DiscoveredWorld, ...]:
    async with _finding(settings.interface, lambda _: None) as finder:
        await asyncio.sleep(settings.timeout)
        return finder.rooms


async def find_room(name: str, settings: DiscoverySettings) -> DiscoveredWorld | None:
    """The first room of that name, in any letter case, to answer in time."""
    updates: asyncio.Queue[tuple[DiscoveredWorld, ...]] = asyncio.Queue()
    with suppress(TimeoutError, DiscoveryError):
        async with (
            _finding(settings.interface, updates.put_nowait),
            asyncio.timeout(settings.timeout),
        ):
            while True:
                for room in await updates.get():
                    if folded(name) in (folded(room.name), folded(label_for(room.name))):
                        return room
    return None


def main(connection: socket.socket) -> None:
    """The process behind a `Browser`."""
    run_child(_browse(connection))


async def _browse(connection: socket.socket) -> None:
    stream = await Stream.over(connection)
    settings = await stream.receive(DiscoverySettings)
    while settings:
        addresses = own_addresses()
        try:
            async with _finding(settings.interface, stream.send):
                stream.send(())
                await _network_change(addresses)
        except DiscoveryError as error:
            stream.send(str(error))
            await _network_change(addresses)


async def _network_change(addresses: list[str]) -> None:
    """Waits until this machine's addresses change, as when the network comes up after us."""
    while own_addresses() == addresses:
        await asyncio.sleep(_RECHECK_SECONDS)
