"""Draws a figure and a name tag for each peer, and smooths the motion between their updates."""

import colorsys
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, ZERO
from worldbridge.cache.types.material import Material, linear_rgb
from worldbridge.core.avatars.person import Person
from worldbridge.core.effects.types import Walker
from worldbridge.core.frame import Frame
from worldbridge.core.hud.captions import label
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.physics.dynamics import Physics
from worldbridge.scene_sync.components.entity import Entity, Peer
from worldbridge.scene_sync.components.visuals import Shape

_SMOOTHING_RATE = 10.0
_JUMP_DISTANCE = 5.0
"""A peer who is this far from their figure has teleported, so the figure jumps."""
_TALLEST = 2.2
_PERSONAL_SPACE = 0.45
"""Someone nearer than this would only block the view, as when all share a spawn point."""
_MOST_PEOPLE = 64
_VISOR = Entity(
    geometry=Shape("sphere"),
    material=Material(roughness=0.15),
    colour=(0.01, 0.012, 0.02, 1.0),
    size=(0.2, 0.11, 0.14),
    offset=(0.0, 0.01, -0.07),
    no_shadow=True,
)


@dataclass(slots=True)
class _Person:
    peer: Peer
    eyes: Pose
    figure: tuple[Entity, Entity, Entity]
    ground: float | None = None
    """The height of the ground under them, or None if they are in the air."""


class PeerAvatars:
    def __init__(self, immediate: ImmediateEntities, physics: Physics) -> None:
        self._immediate, self._physics = immediate, physics
        self._people: dict[int | str, _Person] = {}

    def set(self, peers: Iterable[Peer]) -> None:
        before, self._people = self._people, {}
        for peer in list(peers)[:_MOST_PEOPLE]:
            if peer.position is None or not all(abs(x) < 1e9 for x in peer.position):
                continue
            person = before.get(peer.id)
            if person is None or person.peer != peer:
                eyes = person.eyes if person else _eyes_of(peer)
                below = self._physics.cast(peer.position, (0.0, -1.0, 0.0), _TALLEST)
                person = _Person(peer, eyes, _figure(peer.name), below.point[1] if below else None)
            self._people[peer.id] = person

    def present(self) -> list[Person]:
        """Lists everybody whose place is known, including those who are not shown."""
        return [
            Person(id, p.peer.name, maths.add(p.eyes.position, UP, -1.6), p.eyes, False, True)
            for id, p in self._people.items()
        ]

    def smooth(self, frame: Frame) -> None:
        for person in self._people.values():
            start, end = person.eyes, _eyes_of(person.peer)
            jumped = math.dist(start.position, end.position) > _JUMP_DISTANCE
            part = 1.0 if jumped else -math.expm1(-_SMOOTHING_RATE * frame.dt)
            position = maths.mix(start.position, end.position, part)
            person.eyes = Pose(position, maths.slerp(start.rotation, end.rotation, part))

    def walkers(self) -> list[Walker]:
        found = []
        for person in self._people.values():
            (x, y, z), ground = person.eyes.position, person.ground
            feet = (x, y - _TALLEST if ground is None else ground, z)
            yaw = maths.yaw_pitch(person.eyes.rotation)[0]
            found.append(Walker(person.peer.id, feet, yaw, hovering=ground is None))
        return found

    def draw(self, frame: Frame) -> None:
        for id, person in self._people.items():
            eyes, (head, torso, tag) = person.eyes, person.figure
            away = maths.subtract(eyes.position, frame.eyes.position)
            if (distance := math.hypot(*away)) < _PERSONAL_SPACE:
                continue
            upright = maths.from_yaw_pitch(maths.yaw_pitch(eyes.rotation)[0])
            self._immediate.draw(("head", id), head, eyes)
            self._immediate.draw(("visor", id), _VISOR, eyes)
            self._immediate.draw(("torso", id), torso, Pose(eyes.position, upright))
            if frame.settings.name_tags:
                size = min(max(distance / 3, 1.0), 6.0)
                above = maths.add(eyes.position, UP, 0.2 + 0.12 * size)
                self._immediate.draw(("tag", id), tag, Pose(above, maths.looking(away)), size)


def _eyes_of(peer: Peer) -> Pose:
    return Pose(peer.position or ZERO, maths.normalised(peer.rotation))


def _figure(name: str) -> tuple[Entity, Entity, Entity]:
    hue = zlib.crc32(name.encode(errors="replace")) / 2**32
    colour = (*linear_rgb(colorsys.hsv_to_rgb(hue, 0.5, 0.9)), 1.0)
    head = Entity(geometry=Shape("sphere"), colour=colour, size=(0.24, 0.27, 0.25), no_shadow=True)
    torso = Entity(
        geometry=Shape("capsule", ratio=0.5),
        colour=colour,
        size=(0.42, 0.84, 0.28),
        offset=(0.0, -0.6, 0.03),
        no_shadow=True,
    )
    return head, torso, label(name[:48], line=0.1, width=3.0, lines=1, on_top=False)
