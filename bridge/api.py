"""Worldbridge for Python programs. docs/api.md shows how to use it."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from worldbridge.app.open_options import OpenOptions
from worldbridge.app.scene_report import Item, report_scene
from worldbridge.app.world import World
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import Input
from worldbridge.base.model_axes import Units, Up
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.control.client import events, join, status
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.events import HostCall
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.source.session import Session, Source
from worldbridge.scene_sync.source.sharing import ImpactKind
from worldbridge.settings import Settings, load_settings
from worldbridge.viewer.link import ViewerClosed
from worldbridge.viewer.viewer import Viewer, show

if TYPE_CHECKING:
    import trimesh

__all__ = [
    "Entity",
    "Event",
    "Item",
    "Session",
    "Settings",
    "Shape",
    "Viewer",
    "ViewerClosed",
    "Visit",
    "WorldInfo",
    "WorldbridgeError",
    "events",
    "join",
    "open_world",
    "show",
    "status",
]

Event = dict[str, Any]
"""As `worldbridge events` prints it."""
_TICK = 1 / 60
_log = logging.getLogger(__name__)


class _HostHook:
    """Calls the user's hook for host actions. An error in it is logged, and the world goes on."""

    def __init__(self) -> None:
        self.function: Callable[[HostCall], None] | None = None

    def __call__(self, call: HostCall) -> None:
        try:
            if self.function:
                self.function(call)
        except Exception:
            _log.exception("the hook for the host action '%s' failed", call.name)


class Visit:
    """An open world, with a visitor in it and no display."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.scene = world.scene
        self._subscribers: list[Callable[[Event], object]] = []
        self._host_hook = _HostHook()
        world.simulation.subscribe(HostCall, self._host_hook)

    @property
    def name(self) -> str:
        return self._world.name

    @property
    def warnings(self) -> list[str]:
        return list(self._world.warnings)

    @property
    def position(self) -> Vec3:
        """Of the visitor's eyes."""
        return self._world.simulation.eyes.position

    def entities(self) -> list[Item]:
        """As they are now. For a large world, `scene` has the same in arrays."""
        return report_scene(self.scene, []).entities

    def to_trimesh(self) -> "trimesh.Scene":
        """Returns the world as it is drawn now, with its hierarchy, names and materials."""
        from worldbridge.export.graph import to_trimesh

        return to_trimesh(self.scene, self._world.warn)

    def move_to(self, position: Vec3) -> None:
        """Puts the visitor's eyes there."""
        self._world.simulation.place(Pose(position, self._world.simulation.eyes.rotation))

    def strike(
        self,
        name: str,
        *,
        strength: float = 1.0,
        kind: ImpactKind = "blunt",
        energy: float | None = None,
        strain_rate: float | None = None,
    ) -> None:
        """Strikes the entity of that name from the visitor's eyes. It breaks during `run`."""
        if (slot := self.scene.find(name)) is None:
            raise WorldbridgeError(f"no entity is called '{name}'")
        if kind not in get_args(ImpactKind):
            raise WorldbridgeError(f"kind must be one of {', '.join(get_args(ImpactKind))}")
        if not 0 <= strength <= 1:
            raise WorldbridgeError(f"strength must be from 0 to 1, not {strength}")
        for label, value in (("energy", energy), ("strain_rate", strain_rate)):
            if value is not None and not 0 < value < math.inf:
                raise WorldbridgeError(f"{label} must be finite and above 0, not {value}")
        if self.scene.shown[slot]:
            impact = impact_at(self.scene, slot, self.position, strength, kind)
            self._world.simulation.strike(
                msgspec.structs.replace(impact, energy=energy, strain_rate=strain_rate)
            )

    def subscribe(self, subscriber: Callable[[Event], object]) -> None:
        """It is called from `run` with each event."""
        self._subscribers.append(subscriber)

    def on_host_action(self, hook: Callable[[Any], None]) -> None:
        """It is called from `run` with each host action that Worldbridge does not know."""
        self._host_hook.function = hook

    def run(self, seconds: float, *, real_time: bool = False) -> None:
        """Lets world time pass, as fast as it can or, to follow a live world, by the clock."""
        began = time.monotonic()
        for tick in range(round(seconds / _TICK)):
            if real_time:
                time.sleep(max(began + tick * _TICK - time.monotonic(), 0))
            self._world.advance(_TICK, Input())
            for event in msgspec.json.decode(
                msgspec.json.encode(self._world.simulation.take_events())
            ):
                for subscriber in self._subscribers:
                    subscriber(event)


@contextmanager
def open_world(
    address: str | Path,
    *,
    source: Source | None = None,
    map_url: Mapping[str, str | Path] | None = None,
    offline: bool = False,
    units: Units | None = None,
    up: Up | None = None,
    settings: Settings | None = None,
    timeout: float | None = None,
) -> Iterator[Visit]:
    """Opens a world with all of its assets, or raises a WorldbridgeError that says why not."""
    settings = settings or load_settings()
    mappings = tuple((url, str(Path(folder).resolve())) for url, folder in (map_url or {}).items())
    options = OpenOptions(mappings=mappings, offline=offline, units=units, up=up)
    request = options.request(str(address), settings)
    if source is not None:
        request = msgspec.structs.replace(request, source=_import_name(source))
    with World(request, settings) as world:
        world.settle(timeout=timeout)
        yield Visit(world)


def _import_name(source: Source) -> str:
    """How the source's own process will find it."""
    module, name = source.__module__, getattr(source, "__qualname__", "")
    if module == "__main__":
        main = sys.modules[module]
        module = main.__spec__.name if main.__spec__ else Path(getattr(main, "__file__", "")).stem
    if not (module and name.isidentifier()):
        raise WorldbridgeError("a source must be a function at the top level of a file")
    return f"{module}:{name}"
