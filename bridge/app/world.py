"""One open world: its source, its scene, its assets and what happens in it."""

import logging
import select
import time
from collections import deque
from typing import Self

from worldbridge.app.prebaked import take_prebaked_models
from worldbridge.app.scripts import ScriptLink
from worldbridge.app.source_link import SourceLink
from worldbridge.app.streaming import Streamer
from worldbridge.base.budget import UNWATCHED, Budget
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.heap import trim_heap
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.base.process import reap
from worldbridge.base.vectors import Vec3
from worldbridge.cache.client import AssetClient
from worldbridge.cache.process import AssetProcess
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin
from worldbridge.core.events import BackRequested, SourceRestarted, TravelRequested
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.address import PYTHON_SCHEME, scheme_of, without_secret
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.graph.zones import Zones
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.messages import (
    ConnectionStatus,
)
from worldbridge.scene_sync.source.session import Request
from worldbridge.settings import Settings
from worldbridge.system.terminal import ProgressLine

log = logging.getLogger(__name__)

_SECONDS_A_ROW = 0.72e-6
"""About what it costs to move one entity, which turns a delta's time into its size."""
_ARRIVING_FACTOR = 1.5
"""Until a world has arrived the simulation has little to do, so deltas may be larger."""
_MOST_WARNINGS = 1000
_SETTLE_PAUSE = 0.05
_WORTH_TRIMMING = 50_000
"""A scene of so many entities has outgrown its columns several times."""


class WorldError(WorldbridgeError):
    """A world could not be opened."""


class World:
    """A world without a request is the empty lobby. Only `settle` and `wait` block."""

    def __init__(
        self, request: Request | None, settings: Settings, asset_process: AssetProcess | None = None
    ) -> None:
        self.request = request
        self.source = SourceClient(request) if request else None
        self.scene = Scene(settings.limits)
        access = request.access if request else Access(limits=settings.limits, cache=settings.cache)
        self.assets = AssetClient(access, Origin(), asset_process)
        self.simulation = Simulation(self.scene, settings.visitor, settings.effects)
        self._travel_requests: deque[TravelRequested | BackRequested] = deque(maxlen=1)
        self.simulation.subscribe(TravelRequested, self._travel_requests.append)
        self.simulation.subscribe(BackRequested, self._travel_requests.append)
        self.scripts = ScriptLink(self.simulation.scripts, self.source)
        self.simulation.conversation.own_name = settings.link.name
        self.link = SourceLink(self.simulation, self.source, self.scripts)
        self.zones = Zones(self.scene)
        self.streamer = Streamer(self.scene, self.assets, settings.streaming)
        self.warnings: dict[str, None] = {}
        """Each warning that has been shown, in order."""
        self.start: Pose | None = None
        """Where the visitor's eyes are to arrive, in place of the world's spawn point."""
        self.hosted: Request | None = None
        """In the user's own room, the local world that it serves, which outlasts the room."""
        self.refuses_scripts = False
        """It was opened with `--no-scripts`, which holds for the worlds that it links to."""
        self.arrived = False
        """The world is whole, and the visitor has been put in it."""
        self.has_visitor = True
        """Clear it if nobody will stand in the world, so that no ground is sought for them."""
        self.expects_assets = False
        """Set it to have the asset processes start beside the source's, and not after it."""
        self._presence = settings.link
        self._warmed_up = False
        self._starts = 1
        self._applied = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        reap(wait=True)

    @property
    def address(self) -> str:
        """The address without its secrets, so that it may be shown."""
        return without_secret(self.request.address) if self.request else ""

    @property
    def temporary(self) -> bool:
        """Whether it lasts only as long as the Python program that shows it."""
        return scheme_of(self.address) == PYTHON_SCHEME

    @property
    def name(self) -> str:
        return self.scene.info.name or self.address

    @property
    def status(self) -> ConnectionStatus:
        if self.scene.info.sole_asset and not self.arrived:
            for ref, reason in self.streamer.failures.items():
                if ref.kind == "model":
                    return ConnectionStatus("failed", reason)
        return self.source.status if self.source else ConnectionStatus("live")

    @property
    def progress(self) -> str:
        """A few words on what the world is waiting for, or else an empty string."""
        status, assets = self.status, self.assets.progress
        if status.state != "live":
            return f"{status.state}: {status.reason}" if status.reason else status.state
        if not self.streamer.awaits_files:
            return ""
        received = f", {assets.downloaded_bytes / 1e6:.1f} MB" if assets.downloaded_bytes else ""
        return f"loading: {assets.wanted - assets.loading} of {assets.wanted} assets{received}"

    @property
    def descriptors(self) -> list[int]:
        """File descriptors that become readable when the source or the cache has something."""
        found = (self.source.descriptor if self.source else None, self.assets.descriptor)
        return [descriptor for descriptor in found if descriptor is not None]

    @property
    def busy(self) -> bool:
        """Whether `sync` has work to do now, so that the caller should not sleep."""
        return self._applied or self.streamer.busy

    def configure(self, settings: Settings) -> None:
        """Applies new settings. Those of the source and the cache stay until the next visit."""
        self.simulation.configure(settings.visitor, settings.effects)
        self.streamer.configure(settings.streaming)
        self._presence = settings.link

    def warm_up(self) -> None:
        """Call before showing it live, so that no frame waits for a kernel to compile."""
        if not self._warmed_up:
            self._warmed_up = True
            self.simulation.warm_up()

    def advance(self, dt: float, input: Input, budget: Budget = UNWATCHED) -> FrameState:
        """One frame: takes in what has arrived, and simulates `dt` seconds."""
        self.streamer.age_outlines(dt)
        self.sync(budget)
        shared = self.link.body_wanted and self.arrived and self._presence.share_presence
        self.simulation.figure.share(shared, self._presence.avatar)
        # Until scripts have made their sky and floor, nothing is seen and nobody falls.
        held_back = self.scripts.active and not self.arrived and self.scene.complete
        frame_state = self.simulation.advance(0.0 if held_back else dt, input)
        frame_state.fade = max(frame_state.fade, float(held_back))
        self.zones.update(self.simulation.eyes.position)
        if self.arrived:
            self.link.report()
        return frame_state

    def sync(self, budget: Budget = UNWATCHED, eyes: Vec3 | None = None) -> None:
        """Takes in the changes and assets that the budget allows, while world time stands still."""
        began, rows = time.perf_counter(), budget.grant("deltas") / _SECONDS_A_ROW
        reap()
        self._prepare()
        if self.source:
            self._read(self.source, round(rows * (1 if self.arrived else _ARRIVING_FACTOR)))
        if self._applied or not self.scene.settled:
            self.scene.update()
        budget.spent("deltas", time.perf_counter() - began)
        self.streamer.advance(eyes or self._viewer(), budget)
        self._take_warnings(self.streamer.warnings)
        self._take_warnings(self.scene.warnings)
        if not self.arrived and self._is_whole():
            self._arrive()

    def settle(self, eyes: Vec3 | None = None, timeout: float | None = None) -> None:
        """Blocks until the world is whole and its assets are final, or raises why it cannot be.

        With `eyes` it loads what a visitor there would have; without, everything, for good.
        """
        if eyes is None:
            self.streamer.configure(None)
        line, began = ProgressLine(), time.monotonic()
        try:
            while True:
                self.sync(eyes=eyes)
                self.zones.update(eyes or self._viewer())
                if self.status.state == "failed":
                    raise WorldError(self.status.reason)
                if self.arrived and not (self.assets.busy or self.streamer.busy):
                    return self.scene.update()
                if timeout is not None and time.monotonic() - began > timeout:
                    raise WorldError(f"{self.address} did not load within {timeout:g} s")
                if line.due:
                    line.show(self.progress)
                self.wait(_SETTLE_PAUSE)
        finally:
            line.clear()

    def wait(self, timeout: float, *others: int) -> None:
        """Sleeps until there may be news here or on another descriptor."""
        if not self.busy:
            poll = select.poll()
            for descriptor in (*self.descriptors, *others):
                poll.register(descriptor, select.POLLIN)
            poll.poll(timeout * 1000)

    def say(self, text: str, *, everywhere: bool = False) -> None:
        """Says a line in the chat, or raises why nobody would hear it."""
        if self.link.has_chat:
            return self.simulation.say(text, everywhere=everywhere)
        if self.request is None:
            raise WorldbridgeError("nobody can hear you: Worldbridge is in no world")
        fault = "has no chat" if self.status.state == "live" else "is not connected"
        raise WorldbridgeError(f"nobody can hear you: {self.name} {fault}")

    def take_travel_request(self) -> TravelRequested | BackRequested | None:
        """Returns, once, where the world last asked to send the visitor."""
        return self._travel_requests.pop() if self._travel_requests else None

    def warn(self, text: str) -> None:
        """Shows the user a warning, unless the same one has been shown."""
        self._take_warnings([text])

    def close(self) -> None:
        if self.source:
            self.source.close()
        self.streamer.close()
        self.assets.close()

    def _arrive(self) -> None:
        request = self.request
        if request and self.scripts.active and not request.lockstep:
            if not self.scripts.begun:
                self._place_visitor()
            if not self.scripts.prepare_arrival():
                return
            self.simulation.visitor.blink = 1.0
        self.arrived = True
        if len(self.scene) > _WORTH_TRIMMING:
            trim_heap()
        if request and request.axes and not self.scene.info.sole_asset:
            self.warn("--units and --up are ignored: the address is not a model")
        if self.has_visitor or self.scripts.active:
            self._place_visitor()

    def _place_visitor(self) -> None:
        self.simulation.spawn()
        if self.start:
            self.simulation.place(self.start)

    def _prepare(self) -> None:
        """Does slow set-up in the frames in which the source is still starting."""
        if self.expects_assets:
            self.expects_assets = False
            self.assets.start_early()
        elif self.source and not self.scene.count:
            self.scene.allocate_spare_capacity()

    def _read(self, source: SourceClient, cost_limit: int) -> None:
        delta = source.poll(cost_limit)
        if source.starts != self._starts:
            self._starts = source.starts
            self.scene.expect_everything_again()
            self.simulation.send(SourceRestarted())
        self._applied = delta is not None
        if delta is not None:
            self.scene.apply(delta)
            self.assets.set_origin(self.scene.info.origin)
            take_prebaked_models(self.scene, delta)
        for message in source.received:
            self.link.receive(message, arrived=self.arrived)
        source.received.clear()
        self._take_warnings(self.link.warnings)

    def _is_whole(self) -> bool:
        if self.scene.info.sole_asset:  # where to stand depends on the model's size
            drawn = map(self.scene.renderables.of, self.scene.served_slots())
            return any(renderable.base is not None for renderable in drawn)
        return self.scene.complete or self.source is None

    def _viewer(self) -> Vec3:
        info = self.scene.info
        expected = None if self.arrived else self.start or info.spawn or info.camera
        return (expected or self.simulation.eyes).position

    def _take_warnings(self, news: list[str]) -> None:
        for text in news:
            if text not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
                self.warnings[text] = None
                if self.status.reason != text:
                    log.warning("%s", text)
        news.clear()
