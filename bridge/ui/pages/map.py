"""The map: the world from above, with the people in it. A click teleports."""

import heapq
import math
import time
from collections.abc import Hashable
from functools import partial

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.visitor.landing import fault_of, is_inside_solid, touches_wall
from worldbridge.core.visitor.locomotion import DOWN
from worldbridge.scene_sync.graph.frame import AtlasImage, Overhead
from worldbridge.ui.map_picture import MapPicture
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import GAP, Choice, Layout, Note, rows_in, side_by_side

_WIDTH, _HEIGHT = 512, 384
_NARROWEST, _INDOORS, _OUTDOORS, _WIDEST = 5.0, 20.0, 40.0, 2560.0
"""Metres across."""
_HIGHEST_CEILING, _HIGHEST_CUT, _ROOM_CUT, _CHEST = 30.0, 200.0, 2.0, 1.27
"""Metres above the visitor's feet."""
_DEPTH = 2000.0
_MOST_PEOPLE = 16
_PEOPLE_SECONDS, _WORLD_SECONDS = 0.1, 1.0


class MapPage(Page):
    title = "Map"

    def refresh(self) -> None:
        super().refresh()
        self._image = AtlasImage(np.zeros((_HEIGHT, _WIDTH, 4), np.uint8))
        self._people: list[tuple[str, Vec3]] = []
        self._contents: Hashable = None
        self._people_due = self._world_due = 0.0
        self._centre_on_visitor()
        self._span = _INDOORS if self._cut - self._centre[1] < _ROOM_CUT else _OUTDOORS

    def lay_out(self, area: Area) -> Layout:
        if self.app.world.request is None:
            yield area, Note("There is no world to map.", align="centre")
            return
        self._follow_world()
        view = Overhead(self._image, self._centre, self._span, self._cut, _DEPTH, self._contents)
        picture = area._replace(width=area.height * _WIDTH / _HEIGHT)
        eyes = self.app.world.simulation.visitor.eyes
        yield picture, MapPicture(view, eyes, self._people, self._go_to)

        taken = picture.width + 2 * GAP
        rows = rows_in(area._replace(left=area.left + taken, width=area.width - taken))
        yield rows[0], Choice("Zoom in", partial(self._zoom, 0.5))
        yield rows[1], Choice("Zoom out", partial(self._zoom, 2.0))
        yield rows[2], Choice("Up", partial(self._pan, 0, -1))
        sideways = (
            Choice("Left", partial(self._pan, -1, 0)),
            Choice("Right", partial(self._pan, 1, 0)),
        )
        yield from side_by_side(rows[3], sideways)
        yield rows[4], Choice("Down", partial(self._pan, 0, 1))
        yield rows[5], Choice("Find me", self._centre_on_visitor)
        yield rows[6], Note("Click a spot to go there", align="centre", line=0.028)

    def _centre_on_visitor(self) -> None:
        """Under a ceiling, the world is cut away just over the visitor's head."""
        simulation = self.app.world.simulation
        self._centre = chest = maths.add(simulation.visitor.character.feet, UP, _CHEST)
        ceiling = simulation.physics.cast(chest, UP, _HIGHEST_CUT)
        rise = ceiling.distance - 0.05 if ceiling else _HIGHEST_CUT
        self._cut = chest[1] + (min(rise, _ROOM_CUT - _CHEST) if rise < _HIGHEST_CEILING else rise)

    def _zoom(self, factor: float) -> None:
        self._span, self.remark = min(max(self._span * factor, _NARROWEST), _WIDEST), ""

    def _pan(self, right: int, down: int) -> None:
        self._centre, self.remark = maths.add(self._centre, (right, 0, down), self._span / 4), ""

    def _follow_world(self) -> None:
        world, now = self.app.world, time.monotonic()
        if now >= self._people_due:
            self._people_due = now + _PEOPLE_SECONDS
            shown = ((p.name, p.position) for p in world.simulation.people.present() if p.shown)
            self._people = heapq.nsmallest(
                _MOST_PEOPLE, shown, key=lambda person: math.dist(person[1], self._centre)
            )
        if now >= self._world_due:
            self._world_due, scene = now + _WORLD_SECONDS, world.scene
            models = int(scene.renderable.sum(where=scene.shown & (scene.key >= 0)))
            self._contents = models, world.assets.progress

    def _go_to(self, x: float, z: float) -> None:
        if fault := self._teleport(x, z):
            self.remark = f"You cannot go there: {fault}."
        else:
            self.close_menu()

    def _teleport(self, x: float, z: float) -> str:
        """Takes the visitor to the floor that the map shows there, or returns why not."""
        simulation = self.app.world.simulation
        physics, character = simulation.physics, simulation.visitor.character
        if simulation.rig_override:
            return "the world is a miniature"
        if not (ground := physics.cast((x, self._cut, z), DOWN, _DEPTH)):
            return "there is no floor"
        if fault := fault_of(ground, physics, character):
            return fault
        # In a room that is built inside out, everywhere seems to be inside a solid.
        inside = partial(is_inside_solid, simulation.scene, physics)
        buried = inside(ground.point) and not inside(character.feet)
        if buried or touches_wall(physics, ground.point):
            return "something is in the way"
        simulation.visitor.teleport_to(ground.point)
        return ""
