"""Puts the visitor in the world, and puts them there again if the ground loads after them."""

from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.core.frame import Frame
from worldbridge.core.viewpoint import start_view
from worldbridge.core.visitor.visitor import Arrival, Visitor
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.scene import Scene

_TICKS_BETWEEN_CHECKS = 20


class Placement:
    def __init__(self, scene: Scene, visitor: Visitor) -> None:
        self._scene, self._visitor = scene, visitor
        self._new_geometry = scene.track(Topic.RENDERABLE)
        self._latest: tuple[Pose, Arrival] | None = None
        """Where the visitor was last put. It is forgotten once they move."""
        self._first_frame = True
        self.placed = False
        self.arrivals = 0
        """How many times the visitor has been placed."""

    def spawn(self) -> None:
        view = start_view(self._scene, for_picture=False)
        self.place(Pose(view.position, view.rotation), "land")

    def place(self, eyes: Pose, arrival: Arrival) -> None:
        self._scene.update()
        self._visitor.place(eyes, arrival)
        self.placed, self._latest = True, (eyes, arrival)
        self.arrivals += 1
        self._new_geometry.clear()

    def arrive(self, frame: Frame) -> None:
        """Spawns the visitor once the scene is complete, unless they have been placed already."""
        first, self._first_frame = self._first_frame, False
        if not self.placed and self._scene.complete:
            self.spawn()
        elif first and self._latest and frame.input.head != Input().head:
            self.place(*self._latest)  # only now is it known how the user stands

    def check_ground(self, frame: Frame) -> None:
        """Lands a visitor who has not moved yet on any ground that has loaded since."""
        if self._visitor.has_moved:
            self._latest = None
        if frame.tick % _TICKS_BETWEEN_CHECKS == 0 and self._new_geometry:
            slots = self._new_geometry.take()
            if self._latest and (self._scene.key[slots] >= 0).any():
                self._visitor.land_again(*self._latest)
