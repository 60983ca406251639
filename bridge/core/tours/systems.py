"""The systems that start tours, by `autostart` or by the host action `start_tour`, and run them."""

import math

from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.core.context import Context
from worldbridge.core.frame import Frame
from worldbridge.core.schedule import Phase
from worldbridge.core.tours.guide import Guide
from worldbridge.core.triggers.host import HostActions
from worldbridge.core.viewpoint import start_view
from worldbridge.scene_sync.components.tour import Tour

_AT_THE_SPAWN_POINT = 1.0


class StartTour(Struct):
    tour: str


def install(context: Context) -> None:
    systems = _TourSystems(context)
    context.schedule.add(Phase.LOGIC, systems.tick)
    context.schedule.add(Phase.LATE, systems.guide.fade)
    context.get(HostActions).register("start_tour", StartTour, systems.start)


class _TourSystems:
    def __init__(self, context: Context) -> None:
        self._scene, self._visitor = context.scene, context.visitor
        self.guide = Guide(context.visitor, context.physics)
        self._just_arrived = True
        self._unseen: Tour | None = None
        """A tour that began with nobody looking. It starts again for whoever first looks."""

    def tick(self, frame: Frame) -> None:
        if self._just_arrived:
            self._just_arrived = False
            tour = next((tour for tour in self._scene.info.tours if tour.autostart), None)
            if tour and self._waits_at_spawn_point():
                self.guide.start(tour, frame)
                self._unseen = None if frame.input.watched else tour
        elif self._unseen and frame.input.watched:
            if self._visitor.guided:
                self.guide.start(self._unseen, frame)
            self._unseen = None
        elif self.guide.tour:
            self.guide.tick(frame)

    def start(self, args: StartTour, _slot: int, frame: Frame) -> None:
        tour = next((tour for tour in self._scene.info.tours if tour.name == args.tour), None)
        if tour is None:
            raise WorldbridgeError(f"no tour is called '{args.tour}'")
        if tour != self.guide.tour:
            self.guide.start(tour, frame)

    def _waits_at_spawn_point(self) -> bool:
        """Someone who asked to start elsewhere, or has already set off, is left alone."""
        spawn, eyes = start_view(self._scene, for_picture=False).position, self._visitor.eyes
        away = math.dist(spawn[::2], eyes.position[::2])
        return away < _AT_THE_SPAWN_POINT and not self._visitor.has_moved
