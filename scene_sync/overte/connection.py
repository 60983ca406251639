"""Visits a live domain: finds it, connects, and reconnects whenever the connection is lost.

Each attempt has a new UDP port and a new `DomainClient`, whose events go to the world's
`WorldSync`. The entities outlive an attempt, so a reconnection changes only what differs.
"""

import asyncio
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from worldbridge.base.backoff import Backoff
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import UnreachableError
from worldbridge.cache.net.relay import open_relay
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.overte import account, domain_messages, events, udp
from worldbridge.scene_sync.overte.asset_queue import AssetQueue
from worldbridge.scene_sync.overte.atp import AssetHandler
from worldbridge.scene_sync.overte.client import DomainClient
from worldbridge.scene_sync.overte.grab.handler import EditingHandler
from worldbridge.scene_sync.overte.handler import HandlerFactory
from worldbridge.scene_sync.overte.ice import IceClient, StunQuery, stun_helps
from worldbridge.scene_sync.overte.mixers import MIXERS
from worldbridge.scene_sync.overte.places import (
    Route,
    Target,
    host_and_port,
    is_private,
    parse_address,
)
from worldbridge.scene_sync.overte.protocols import Protocol, protocols
from worldbridge.scene_sync.overte.recording import Recorder
from worldbridge.scene_sync.overte.scripting.domain_link import DomainLink
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.overte.viewpoints import viewpoint_of
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.overte.wire import Address
from worldbridge.scene_sync.overte.world_sync import WorldSync
from worldbridge.scene_sync.source.session import Session

_STUN_PORT, _ICE_PORT = 3478, 7337
_SHORTEST_RETRY = 1.0  # Overte's own client tries once a second
_STUN_TIMEOUT = 1.0
_LOGIN_FAILURES = (domain_messages.BAD_LOGIN, domain_messages.UNCHECKED_LOGIN)


async def visit_domain(session: Session) -> None:
    """Runs until the visitor leaves."""
    request = session.request
    target = parse_address(request.address)
    assets = AssetQueue(request.overte.patience)
    direct = target.kind == "host"
    host = target.name if direct else _host_of(request.overte.directory)
    here = f"{target.name}:{target.port}" if direct else quote(target.name)
    origin = Origin((host,), relay=await open_relay(assets.read), domain=f"{target.kind} {here}")
    context = TranslationContext(
        "atp:/", f"hifi://{'@' * (target.kind == 'user')}{here}", session.warn, server_mixes=True
    )
    async with WorldSync(session, target.name, origin, context) as world_sync:
        with ExitStack() as stack:
            recorder = Recorder(Path(request.record), request.address) if request.record else None
            if recorder:
                stack.callback(recorder.close)
            await _Connector(session, target, world_sync, assets, recorder).run()


def _host_of(directory: str) -> str:
    try:
        return urlsplit(directory).hostname or ""
    except ValueError:
        raise WorldbridgeError(f"the directory {directory} is not a valid URL") from None


class _Connector:
    def __init__(
        self,
        session: Session,
        target: Target,
        world_sync: WorldSync,
        assets: AssetQueue,
        recorder: Recorder | None,
    ) -> None:
        self._session, self._target, self._world_sync = session, target, world_sync
        self._assets, self._recorder = assets, recorder
        self._settings = session.request.overte
        self._credentials = self._stored_credentials()
        self._protocol: Protocol | None = None
        self._was_live = False
        self._backoff = Backoff(session.request.link.longest_retry)
        self._visit = Visit(session, world_sync.store)
        mixers = {role: make(self._visit) for role, make in MIXERS.items()}
        self._mixers: dict[bytes, HandlerFactory] = {r: m.connect for r, m in mixers.items()}
        self._mixers[domain_messages.ENTITY_SERVER] = partial(EditingHandler, world_sync.things)
        world_sync.things.visit = self._visit
        world_sync.scripts.domain = DomainLink(self._visit, mixers)

    async def run(self) -> None:
        request = self._session.request
        while not self._session.leaving.is_set():
            try:
                await self._try_protocols(await self._route())
            except UnreachableError as error:
                if not (self._was_live or request.persistent):
                    raise
                self._report(str(error))
                await asyncio.sleep(max(self._backoff.next(), _SHORTEST_RETRY))

    def _stored_credentials(self) -> domain_messages.Credentials | None:
        try:
            stored = account.stored_account() if self._settings.sign_in else None
            return account.credentials_of(stored) if stored else None
        except account.AccountError as error:
            self._session.warn(str(error))
            return None

    def _report(self, reason: str) -> None:
        self._world_sync.interrupt()
        self._session.report("reconnecting" if self._was_live else "connecting", reason)

    async def _route(self) -> Route:
        target = self._target
        if target.kind == "host":
            return Route(target.name, target.port)
        if self._session.request.access.offline:
            raise WorldbridgeError(f"{target.name} cannot be looked up in the directory offline")
        from worldbridge.scene_sync.overte.directory import route_to  # aiohttp is slow to import

        return await route_to(target, self._settings.directory)

    async def _try_protocols(self, route: Route) -> None:
        """Tries each protocol, the likeliest first. It returns if the visitor leaves."""
        likeliest = self._protocol or route.protocol
        for protocol in sorted(protocols(), key=lambda other: other is not likeliest):
            denial = await self._connect(route, protocol, self._credentials)
            if denial and denial.code in _LOGIN_FAILURES and self._credentials:
                denial = await self._connect_as_guest(route, protocol, denial)
            if denial is None:
                return
            if denial.code != domain_messages.WRONG_PROTOCOL:
                break
        transient = denial and denial.code in (
            domain_messages.FULL,
            domain_messages.TIMED_OUT,
            domain_messages.UNCHECKED_LOGIN,
        )
        refusal = f"the domain refused the visit: {denial and domain_messages.explain(denial)}"
        raise UnreachableError(refusal) if transient else WorldbridgeError(refusal)

    async def _connect_as_guest(
        self, route: Route, protocol: Protocol, failure: events.Denied
    ) -> events.Denied | None:
        """If guests are refused too, it returns the failed sign-in, which is the real cause."""
        self._session.warn(f"visiting as a guest, because {domain_messages.explain(failure)}")
        denial = await self._connect(route, protocol, None)
        return failure if denial and denial.code == domain_messages.NOT_ADMITTED else denial

    async def _connect(
        self, route: Route, protocol: Protocol, credentials: domain_messages.Credentials | None
    ) -> events.Denied | None:
        """Runs one session. It returns the domain's refusal, or None if the visitor leaves."""
        ice = route.ice or self._settings.ice
        first = (route.host, route.port) if route.host else host_and_port(ice, _ICE_PORT)
        address = await udp.resolve(*first)
        if self._target.kind != "host" and first[0] != self._settings.ice.partition(":")[0]:
            await self._refuse_private(address)
        path = self._target.path or route.path or "/"
        self._world_sync.spawn_at(viewpoint_of(path))
        with udp.UdpPort(address) as port:
            place = self._target.name if self._target.kind == "place" else ""
            me = domain_messages.Introduction(
                account.fingerprint(), port.local, ("", port.local[1]), place[:200]
            )
            if not route.host:
                address, me = await self._traverse_nat(port, route, address, me)
            elif public := await self._public_address(port, address):
                me = me._replace(public=public)
            client = DomainClient(
                address,
                protocol,
                me._replace(credentials=credentials),
                None if viewpoint_of(path) or self._was_live else path,
                self._settings,
                self._session.request.access.limits,
                udp.now(),
                self._mixers,
            )
            leaving = asyncio.create_task(self._session.leaving.wait())
            leaving.add_done_callback(lambda _: port.wake())
            self._assets.on_request = self._visit.wake = port.wake
            try:
                return await self._run_client(port, client, protocol)
            finally:
                leaving.cancel()
                self._assets.abandon()
                client.disconnect()
                port.flush(client)

    async def _refuse_private(self, address: Address) -> None:
        """Anyone can list a place, so a public directory's places must be public too."""
        if is_private(address[0]):
            directory = await udp.resolve(_host_of(self._settings.directory), 0)
            if not is_private(directory[0]):
                raise WorldbridgeError(f"the directory points to the private address {address[0]}")

    async def _public_address(self, port: udp.UdpPort, domain: Address) -> Address | None:
        """Asks a STUN server. A domain sees our host, but not which port a router gave us."""
        with suppress(WorldbridgeError, TimeoutError):  # most domains can be visited without it
            server = host_and_port(self._settings.stun, _STUN_PORT)
            if stun_helps(domain[0], server[0]) and not self._session.request.access.offline:
                async with asyncio.timeout(_STUN_TIMEOUT):
                    query = StunQuery(await udp.resolve(*server))
                    while query.public is None:
                        await port.step(query)
                    return query.public
        return None

    async def _traverse_nat(
        self, port: udp.UdpPort, route: Route, ice: Address, me: domain_messages.Introduction
    ) -> tuple[Address, domain_messages.Introduction]:
        stun = await udp.resolve(*host_and_port(self._settings.stun, _STUN_PORT))
        ice_client = IceClient(route.domain_id, port.local, stun, ice)
        deadline = udp.now() + self._settings.patience
        while not (ice_client.domain and ice_client.public):
            if udp.now() > deadline:
                reason = ice_client.failure_reason
                raise UnreachableError(f"the domain cannot be reached: {reason}")
            await port.step(ice_client)
        return ice_client.domain, me._replace(public=ice_client.public, ice_id=ice_client.id)

    async def _run_client(
        self, port: udp.UdpPort, client: DomainClient, protocol: Protocol
    ) -> events.Denied | None:
        while not self._session.leaving.is_set():
            if asset_handler := client.handler(AssetHandler):
                self._assets.hand_to(asset_handler)
            visitor = self._session.visitor if self._was_live else None
            if pose := visitor or self._session.publisher.info.spawn:
                client.eyes = pose.position
            await port.step(client)
            now = udp.now() + client.clock_offset
            happened, client.events[:] = client.events[:], []
            for event in happened:
                self._record(event, now)
                self._world_sync.take(event, now)
                match event:
                    case events.Denied():
                        return event
                    case events.Lost():
                        raise UnreachableError(event.reason)
                    case events.Waiting():
                        self._wait(event)
                    case events.AssetArrived():
                        self._assets.deliver(event)
                    case events.PassEnded():
                        self._was_live, self._protocol = True, protocol
                        self._backoff.reset()
                        self._world_sync.complete()
            self._world_sync.publish(now)
        return None

    def _wait(self, waiting: events.Waiting) -> None:
        if waiting.overdue and not (self._was_live or self._session.request.persistent):
            raise UnreachableError(waiting.reason)
        self._report(waiting.reason)

    def _record(self, event: events.Event, now: float) -> None:
        try:
            if self._recorder:
                self._recorder.note(event, now)
        except WorldbridgeError as error:
            self._session.warn(f"the recording has stopped: {error}")
            self._recorder = None
