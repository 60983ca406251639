"""What is left standing of damaged entities.

A remnant is a local entity that takes the place of its owner, the damaged entity, which is hidden.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.model import Chunks, ColliderChunk, Model
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.meshing import Piece, cost_of_piece, piece_of
from worldbridge.core.effects.fracture.precut import Precut
from worldbridge.core.effects.fracture.transform import transform_of
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene

_CHECKS_IN_A_TICK = 8
_CHUNK_TRIANGLES = 2000


class Remnant(NamedTuple):
    slot: int
    precut: Precut
    centre: Vec3
    generation: int
    """The owner's generation. `matrix` is the owner's world matrix as last seen."""
    matrix: bytes


def solid_piece(precut: Precut) -> Work[Piece]:
    """Makes the piece for a remnant, with colliders. Softening would open its cracks."""
    style = precut.style._replace(soften=0.0)
    yield cost_of_piece(precut.fragments, style)
    piece = piece_of(precut.fragments, style)
    yield 500
    return piece._replace(model=replace(piece.model, chunks=_chunks(piece.model)))


def _chunks(model: Model) -> Chunks:
    """Divides a model into collider chunks. Its triangles are already grouped by fragment."""
    chunks = []
    for part, mesh in enumerate(model.meshes):
        for first in range(0, len(mesh.faces), _CHUNK_TRIANGLES):
            faces = mesh.faces[first : first + _CHUNK_TRIANGLES]
            points = mesh.positions[faces.min() : faces.max() + 1].copy()
            parts = np.full(len(faces), part, np.int32)
            chunks.append(ColliderChunk(points, faces - faces.min(), parts, mesh.bounds))
    return Chunks.of(chunks)


class Remnants:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._by_owner: dict[int, Remnant] = {}
        self._owners: dict[int, int] = {}
        self._checks: list[int] = []

    def owner_of(self, slot: int) -> int:
        """Returns the entity that a remnant stands in for. Any other slot is its own owner."""
        return self._owners.get(slot, slot)

    def of(self, owner: int) -> Remnant | None:
        self._check(owner)
        return self._by_owner.get(owner)

    def put(self, owner: int, precut: Precut, piece: Piece) -> int:
        self.remove(owner)
        scene, transform = self._scene, transform_of(self._scene, owner)
        entity = Entity(
            name=f"remains of {scene.values['name'][owner]}",
            kind="remains",
            position=transform.to_world(piece.centre),
            rotation=transform.rotation,
            colour=tuple(scene.colour[owner].tolist()),
            surface=scene.values["surface"][owner],
        )
        slot = scene.add_local(entity, piece.model, tangible=True)
        state = int(scene.generation[owner]), scene.world[owner].tobytes()
        self._by_owner[owner] = Remnant(slot, precut, piece.centre, *state)
        self._owners[slot] = owner
        return slot

    def remove(self, owner: int) -> None:
        if remnant := self._by_owner.pop(owner, None):
            del self._owners[remnant.slot]
            self._scene.remove_local(remnant.slot)

    def tick(self) -> None:
        self._checks = self._checks or list(self._by_owner)
        for _ in range(min(len(self._checks), _CHECKS_IN_A_TICK)):
            self._check(self._checks.pop())

    def _check(self, owner: int) -> None:
        """Makes a remnant follow its owner, and removes it if the owner is gone or shown again."""
        scene, remnant = self._scene, self._by_owner.get(owner)
        if remnant is None:
            return
        if scene.generation[owner] != remnant.generation or scene.visible[owner]:
            self.remove(owner)
            return
        parent = scene.links[owner, PARENT]
        seen = scene.placed[owner] and (parent < 0 or scene.shown[parent])
        if seen != scene.visible[remnant.slot]:
            scene.write(remnant.slot, visible=seen)
        if (matrix := scene.world[owner].tobytes()) != remnant.matrix:
            transform = transform_of(scene, owner)
            position = transform.to_world(remnant.centre)
            scene.write(remnant.slot, position=position, rotation=transform.rotation)
            self._by_owner[owner] = remnant._replace(matrix=matrix)
