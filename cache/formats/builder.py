"""Puts a model together from what a loader has read, within the limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.origin import distant_origin
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import CORNERS, Level, Mesh, bounds_of
from worldbridge.cache.types.model import PART, Clip, Model
from worldbridge.cache.types.texture import Texture

FARTHEST = 1e12
_BLOCK = 1 << 16
"""How many indices to process at once, so that they stay in the processor's cache."""


class ModelBuilder:
    """Collects a model's meshes, materials and parts, and checks each as it is added."""

    def __init__(self, context: LoadContext) -> None:
        self.context = context
        self.meshes: list[Mesh] = []
        self.materials: list[Material] = []
        self.textures: list[Texture] = []
        self.parts: list[NDArray[np.void]] = []
        self._material_numbers: dict[Material, int] = {}
        self._triangles = self._copies = 0
        self._exact: list[tuple[NDArray[np.float64], NDArray[np.float64]]] = []
        """The positions and bounds of each array of parts, in double precision."""
        self._origin: NDArray[np.float64] | None = None

    def expect(self, triangles: int, copies: int = 1) -> None:
        """Counts what is about to be read, and refuses it before it takes any memory."""
        self._triangles += triangles * copies
        self._copies += copies
        self.context.limits.check("triangles", self._triangles, "the model has {} triangles")
        self.context.limits.check("entities", self._copies, "the model has {} parts")
        if self.context.avatar:
            self.context.limits.check("avatar_triangles", self._triangles, "it has {} triangles")
            self.context.limits.check("avatar_parts", self._copies, "it has {} parts")

    def add_mesh(self, mesh: Mesh) -> int | None:
        """Adds a mesh and returns its number, or None if nothing in it can be drawn."""
        if len(mesh.indices) and mesh.indices.max() >= len(mesh.vertices):
            raise AssetError("a face refers to a vertex that is not there")
        if not (np.abs(mesh.bounds) < FARTHEST).all():
            self.context.warn("faces whose corners are not finite were left out")
            usable = np.abs(mesh.positions).max(axis=1) < FARTHEST
            faces = mesh.indices.reshape(-1, CORNERS[mesh.primitive])
            mesh = replace(mesh, indices=faces[usable[faces].all(axis=1)].ravel())
        if not len(mesh.indices):
            return None
        self.meshes.append(_without_unused_vertices(mesh))
        return len(self.meshes) - 1

    def add_material(self, material: Material) -> int:
        if material not in self._material_numbers:
            self._material_numbers[material] = len(self.materials)
            self.materials.append(material)
        return self._material_numbers[material]

    def add_texture(self, texture: Texture) -> int:
        self.textures.append(texture)
        self.context.check_avatar_textures(self.textures)
        return len(self.textures) - 1

    def place(
        self, mesh: int, material: Material, matrices: NDArray[np.float64], node: int = -1
    ) -> NDArray[np.void]:
        """Draws a mesh once for each 4 × 4 matrix, and returns the new parts."""
        matrices = matrices.reshape(-1, 4, 4)[:, :3]
        if not (np.abs(matrices) < FARTHEST).all():
            raise AssetError("a node's transform is not finite")
        parts = np.zeros(len(matrices), PART)
        parts["matrix"] = matrices
        parts["mesh"], parts["material"], parts["node"] = mesh, self.add_material(material), node
        parts["joint"] = parts["weight"] = -1
        positions = matrices[:, :, 3].astype(np.float64)
        bounds = bounds_after(self.meshes[mesh], parts["matrix"]) + positions[:, None]
        parts["bounds"] = bounds
        self._exact.append((positions, bounds))
        self.parts.append(parts)
        return parts

    def finish(
        self, names: Sequence[str] = (), parents: Sequence[int] = (), clips: Sequence[Clip] = ()
    ) -> Model:
        if not self.parts:
            self.context.warn("it holds nothing to draw")
        self.bring_near()
        return Model(
            tuple(self.meshes),
            tuple(self.materials),
            np.concatenate([np.zeros(0, PART), *self.parts]),
            tuple(self.textures),
            tuple(names),
            tuple(parents),
            tuple(clips),
            warnings=tuple(self.context.warnings),
        )

    def bring_near(self) -> NDArray[np.float64]:
        """Moves the model to its origin if it is too far away to be drawn where it is.

        Call it once every part is placed. It returns what it subtracted from every position.
        """
        if self._origin is None:
            self._origin = self._chosen_origin()
            if self._origin.any():
                place = ", ".join(f"{value:.3f}" for value in self._origin)
                if not self.context.restores_origin:
                    self.context.warn(f"it is far from its origin, so ({place}) was subtracted")
                for parts, (positions, bounds) in zip(self.parts, self._exact, strict=True):
                    parts["matrix"][:, :, 3] = positions - self._origin
                    parts["bounds"] = bounds - self._origin
        return self._origin

    def _chosen_origin(self) -> NDArray[np.float64]:
        boxes = np.concatenate([np.zeros((0, 2, 3)), *(bounds for _, bounds in self._exact)])
        if not len(boxes):
            return np.zeros(3)
        origin = distant_origin(boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0))
        if origin.any():
            self.context.origin[:] = self.context.origin or origin.tolist()
            return np.array(self.context.origin)
        return origin


def _without_unused_vertices(mesh: Mesh) -> Mesh:
    """Drops unused vertices. A vertex array shared by many meshes would inflate their bounds."""
    used = np.zeros(len(mesh.vertices), bool)
    for start in range(0, len(mesh.indices), _BLOCK):
        used[mesh.indices[start : start + _BLOCK].astype(np.intp)] = True
    levels = (Level(0, len(mesh.indices), 0.0),)
    if used.all():
        return replace(mesh, levels=levels)
    vertices = mesh.vertices[used]
    return replace(
        mesh,
        vertices=vertices,
        indices=(np.cumsum(used, dtype=np.uint32) - np.uint32(1))[mesh.indices],
        levels=levels,
        bounds=bounds_of(vertices["position"]),
        skin=None if mesh.skin is None else mesh.skin[used],
        morphs=None if mesh.morphs is None else mesh.morphs[:, used],
    )


def bounds_after(mesh: Mesh, matrices: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns the mesh's bounding box under each matrix, leaving out the translation."""
    square = (np.count_nonzero(matrices[:, :, :3], axis=2) <= 1).all()
    points = (mesh.bounds if square else mesh.positions).T
    step = max(4_000_000 // points.shape[1], 1)
    bounds = np.empty((len(matrices), 2, 3), np.float32)
    for start in range(0, len(matrices), step):
        turned = matrices[start : start + step, :, :3] @ points
        bounds[start : start + step] = np.stack([turned.min(axis=2), turned.max(axis=2)], axis=1)
    return bounds
