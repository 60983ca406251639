"""The schedule, which runs systems phase by phase and delivers their events.

A system is a function of the `Frame`. Within a phase, systems run in the order in which they were
added. The events that one emits are delivered, in order, as soon as it returns. After each phase
the scene is updated, so the next phase reads current world matrices and boxes.

Systems emit into the frame's queue and never hold the schedule. An object can therefore both emit
and subscribe without making a reference cycle.
"""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, TypeVar

from worldbridge.core.frame import Frame
from worldbridge.scene_sync.graph.scene import Scene

System = Callable[[Frame], object]
_E = TypeVar("_E")


class Phase(IntEnum):
    """The steps of a frame, in order. PHYSICS and LOGIC run once for each tick that is due."""

    INPUT = auto()
    """Reads tracking, before world time advances."""
    ANIMATE = auto()
    """Poses what moves as a function of time. It also runs before the visitor is placed."""
    CONTROL = auto()
    """Turns input into intentions, which the ticks carry out."""
    PHYSICS = auto()
    LOGIC = auto()
    LATE = auto()
    """Does what depends on the final view: pointing, drawing, and the frame's output."""


class Schedule:
    def __init__(self, scene: Scene, frame: Frame) -> None:
        self._scene, self._frame = scene, frame
        self._systems: dict[Phase, list[System]] = {phase: [] for phase in Phase}
        self._subscribers: dict[type, list[Callable[[Any], object]]] = {}

    def add(self, phase: Phase, *systems: System) -> None:
        self._systems[phase] += systems

    def subscribe(self, kind: type[_E], subscriber: Callable[[_E], object]) -> None:
        """Calls the subscriber with each event of that class or of a subclass."""
        self._subscribers.setdefault(kind, []).append(subscriber)

    def run(self, phase: Phase) -> None:
        frame = self._frame
        for system in self._systems[phase]:
            system(frame)
            if frame.events:
                self.deliver()
        self._scene.update()

    def deliver(self) -> None:
        """Delivers the queued events, and then any that their subscribers emit."""
        queue = self._frame.events
        while queue:
            event = queue.popleft()
            for kind in type(event).__mro__:
                for subscriber in self._subscribers.get(kind, ()):
                    subscriber(event)
