"""Pieces in flight and at rest: local rigid bodies, which shrink away when their time is up."""

import heapq
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import Rgba
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.meshing import Piece
from worldbridge.core.effects.fracture.transform import SubjectTransform
from worldbridge.core.effects.seeded_random import random_at
from worldbridge.core.effects.types import Bodies, Impact
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.graph.scene import Scene

_SHRINKING_TICKS = 24
_RETIRED_IN_A_TICK = 3
_REPRIEVE_TICKS = 600
"""How much longer a piece lasts if somebody is moving it when its time is up."""
_LOOSE_FIT = 0.8
"""Beside a remnant, a piece's collider shrinks to this, or it would jam in its own gap."""


class Throw(NamedTuple):
    """How the pieces of one fracture are set moving."""

    impact: Impact
    """The impact, with a unit direction."""
    speed: float
    reach: float
    """A piece this far from the impact gets half the speed."""
    carried: Vec3
    """The velocity that the subject had."""
    density: float
    lifetime: int
    standing: Vec3 | None = None
    """The middle of the remnant, which the pieces have to get clear of."""
    on_piece: Callable[[int, int], None] | None = None
    """Called with each piece's slot and index, once it has a body."""


class Debris:
    def __init__(self, scene: Scene, bodies: Bodies) -> None:
        self._scene, self._bodies = scene, bodies
        self._ticks = 0
        self._expiries: list[tuple[int, int]] = []
        self._shrinking: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._expiries) + len(self._shrinking)

    def prepare(self, pieces: Sequence[Piece], name: str, colour: Rgba) -> Work[list[int]]:
        """Adds the pieces hidden, so that they can all appear in the same tick."""
        slots = []
        for piece in pieces:
            entity = Entity(
                name=f"piece of {name}", kind="debris", visible=False, colour=colour, no_shadow=True
            )
            slots.append(self._scene.add_local(entity, piece.model))
            yield 200
        return slots

    def show(self, slots: list[int], pieces: Sequence[Piece], transform: SubjectTransform) -> None:
        if slots:
            positions = [transform.to_world(piece.centre) for piece in pieces]
            self._scene.write(slots, position=positions, rotation=transform.rotation, visible=True)

    def throw(
        self, slots: list[int], pieces: Sequence[Piece], transform: SubjectTransform, throw: Throw
    ) -> Work[None]:
        """Sets the pieces moving, the nearest to the impact first."""
        impact = throw.impact
        offsets = [
            maths.subtract(transform.to_world(piece.centre), impact.point) for piece in pieces
        ]
        middle, fit = np.mean(offsets, axis=0).tolist(), 1.0
        if throw.standing:
            middle, fit = maths.subtract(throw.standing, impact.point), _LOOSE_FIT
        noise = random_at(impact.point, "debris").uniform(-1, 1, (len(slots), 6)).tolist()
        for i in sorted(range(len(slots)), key=lambda i: math.hypot(*offsets[i])):
            speed = throw.speed / (1 + math.hypot(*offsets[i]) / throw.reach)
            onwards = 0.8
            if throw.standing and impact.kind != "shot":
                ahead = maths.dot(
                    _open_side(pieces[i]), transform.direction_to_subject(impact.direction)
                )
                onwards = math.copysign(1.5, ahead)
            way = maths.add(
                maths.unit(maths.subtract(offsets[i], middle)), impact.direction, onwards
            )
            way = maths.add(maths.add(way, UP, 0.35), noise[i][:3], 0.3)
            velocity = maths.add(throw.carried, way, speed)
            spin = maths.scaled(noise[i][3:], 2 * speed)
            mass = max(pieces[i].volume * throw.density, 1e-3)
            self._bodies.add_debris(slots[i], pieces[i].hull * fit, mass, velocity, spin)
            heapq.heappush(self._expiries, (self._ticks + throw.lifetime, slots[i]))
            if throw.on_piece:
                throw.on_piece(slots[i], i)
            yield 200 if throw.standing else 100

    def remove(self, slots: Collection[int] | None = None) -> None:
        """Removes some pieces at once, or all."""
        known = {*self._shrinking, *(slot for _, slot in self._expiries)}
        gone = known if slots is None else known.intersection(slots)
        self._expiries = sorted(entry for entry in self._expiries if entry[1] not in gone)
        for slot in sorted(gone):
            self._shrinking.pop(slot, None)
            self._scene.remove_local(slot)

    def tick(self, most: int) -> None:
        self._ticks += 1
        for _ in range(min(_RETIRED_IN_A_TICK, len(self._expiries))):
            if self._expiries[0][0] <= self._ticks or len(self._expiries) > most:
                slot = heapq.heappop(self._expiries)[1]
                if self._scene.claimed[slot]:
                    heapq.heappush(self._expiries, (self._ticks + _REPRIEVE_TICKS, slot))
                else:
                    self._shrinking[slot] = self._ticks + _SHRINKING_TICKS
        for slot in [slot for slot, end in self._shrinking.items() if end <= self._ticks]:
            del self._shrinking[slot]
            self._scene.remove_local(slot)
        if self._shrinking:
            left = (np.array(list(self._shrinking.values())) - self._ticks) / _SHRINKING_TICKS
            self._scene.write(list(self._shrinking), scale=left[:, None])


def _open_side(piece: Piece) -> Vec3:
    """Returns the direction away from a piece's cut faces, in which it can leave its gap."""
    caps = piece.model.meshes[-1]
    a, b, c = caps.positions[caps.faces.T]
    return maths.vec3(np.cross(c - a, b - a).sum(axis=0).tolist())
