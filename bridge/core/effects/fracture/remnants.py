"""What is left standing of damaged entities. Each is a local entity in place of the hidden one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.model import Chunks, ColliderChunk, Model
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.meshing import Piece, cost_of_piece, piece_of
from worldbridge.core.effects.fracture.precut import Bake
from worldbridge.core.effects.fracture.transform import placing_of
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene

_CHECKS_IN_A_TICK = 8
_CHUNK_TRIANGLES = 2000


class Remnant(NamedTuple):
    slot: int
    bake: Bake
    centre: Vec3
    generation: int
    """Of its owner, as is the matrix."""
    matrix: bytes


def solid_piece(bake: Bake) -> Work[Piece]:
    """Unsoftened, which would open its cracks, and ready to be walked on."""
    finish = bake.finish._replace(soften=0.0)
    yield cost_of_piece(bake.fragments, finish)
    piece = piece_of(bake.fragments, finish)
    yield 500
    return piece._replace(model=replace(piece.model, chunks=_chunks(piece.model)))


def _chunks(model: Model) -> Chunks:
    """Its triangles already run fragment by fragment, so they need no sorting."""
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
        """The entity that this one stands in for, or else itself."""
        return self._owners.get(slot, slot)

    def of(self, owner: int) -> Remnant | None:
        self._check(owner)
        return self._by_owner.get(owner)

    def put(self, owner: int, bake: Bake, piece: Piece) -> int:
        self.remove(owner)
        scene, placing = self._scene, placing_of(self._scene, owner)
        entity = Entity(
            name=f"remains of {scene.values['name'][owner]}",
            kind="remains",
            position=placing.to_world(piece.centre),
            rotation=placing.rotation,
            colour=tuple(scene.colour[owner].tolist()),
            surface=scene.values["surface"][owner],
        )
        slot = scene.add_local(entity, piece.model, tangible=True)
        state = int(scene.generation[owner]), scene.world[owner].tobytes()
        self._by_owner[owner], self._owners[slot] = (
            Remnant(slot, bake, piece.centre, *state),
            owner,
        )
        return slot

    def remove(self, owner: int) -> None:
        if standing := self._by_owner.pop(owner, None):
            del self._owners[standing.slot]
            self._scene.remove_local(standing.slot)

    def tick(self) -> None:
        self._checks = self._checks or list(self._by_owner)
        for _ in range(min(len(self._checks), _CHECKS_IN_A_TICK)):
            self._check(self._checks.pop())

    def _check(self, owner: int) -> None:
        """Remains follow their owner and its parent, and go if it is removed or shown whole."""
        scene, standing = self._scene, self._by_owner.get(owner)
        if standing is None:
            return
        if scene.generation[owner] != standing.generation or scene.visible[owner]:
            self.remove(owner)
            return
        parent = scene.links[owner, PARENT]
        seen = scene.placed[owner] and (parent < 0 or scene.shown[parent])
        if seen != scene.visible[standing.slot]:
            scene.write(standing.slot, visible=seen)
        if (matrix := scene.world[owner].tobytes()) != standing.matrix:
            placing = placing_of(scene, owner)
            position = placing.to_world(standing.centre)
            scene.write(standing.slot, position=position, rotation=placing.rotation)
            self._by_owner[owner] = standing._replace(matrix=matrix)
