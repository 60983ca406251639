"""A model as the scene takes it: metres, +Y up, right-handed, matrices on column vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.cache.types.texture import Texture

PART = np.dtype(
    [
        ("matrix", "<f4", (3, 4)),  # mesh to model, at rest; it may mirror
        ("bounds", "<f4", (2, 3)),  # exact, in model space, at rest
        ("mesh", "<i4"),
        ("material", "<i4"),
        ("node", "<i4"),  # or -1
        ("joint", "<i4"),  # its first row of a clip's palette, or -1 if no clip moves it
        ("weight", "<i4"),  # its first column of a clip's weights, or -1
    ]
)

CHUNK_TRIANGLES = 5000


@dataclass(frozen=True, eq=False, slots=True)
class Clip:
    """An animation, sampled evenly from time 0 to `duration` inclusive, for the GPU to blend.

    Meshes are stored in their rest pose. A part with no skin takes palette row `part.joint` in
    place of its matrix; a skinned vertex blends rows `part.joint + joints`, applied to its bind
    pose. A morph target's weight is column `part.weight + target`, and adds to the rest pose.
    """

    name: str
    duration: float
    palette: NDArray[np.float32]
    """(frames, rows, 3, 4)."""
    weights: NDArray[np.float32]
    """(frames, columns)."""
    reach: float
    """No vertex ever gets farther than this beyond the resting bounds, along any axis."""
    stepped: bool = False
    """Each frame is held until the next, and not blended with it."""


@dataclass(frozen=True, eq=False, slots=True)
class ColliderChunk:
    """At most `CHUNK_TRIANGLES` neighbouring triangles, in model space, at rest."""

    positions: NDArray[np.float32]
    faces: NDArray[np.uint32]
    parts: NDArray[np.int32]
    """The part that each face came from."""
    bounds: NDArray[np.float32]


@dataclass(frozen=True, eq=False, slots=True)
class Chunks(Sequence[ColliderChunk]):
    """Chunks laid end to end, so that mapping a model takes no longer for having thousands."""

    positions: NDArray[np.float32]
    faces: NDArray[np.uint32]
    parts: NDArray[np.int32]
    bounds: NDArray[np.float32]
    """(chunks, 2, 3)."""
    ranges: NDArray[np.int64]
    """(chunks, 4): where each one's positions and faces start, and where they end."""

    @classmethod
    def of(cls, chunks: Sequence[ColliderChunk]) -> Self:
        sizes = np.array([(len(c.positions), len(c.faces)) for c in chunks], np.int64).reshape(
            -1, 2
        )
        return cls(
            np.concatenate([np.empty((0, 3), np.float32), *(c.positions for c in chunks)]),
            np.concatenate([np.empty((0, 3), np.uint32), *(c.faces for c in chunks)]),
            np.concatenate([np.empty(0, np.int32), *(c.parts for c in chunks)]),
            np.array([c.bounds for c in chunks], np.float32).reshape(-1, 2, 3),
            np.hstack([sizes.cumsum(axis=0) - sizes, sizes.cumsum(axis=0)]),
        )

    def __len__(self) -> int:
        return len(self.ranges)

    def __getitem__(self, index: int) -> ColliderChunk:  # type: ignore[override]
        first_point, first_face, point_end, face_end = self.ranges[index].tolist()
        points, faces = slice(first_point, point_end), slice(first_face, face_end)
        return ColliderChunk(
            self.positions[points], self.faces[faces], self.parts[faces], self.bounds[index]
        )


NO_CHUNKS = Chunks.of(())


@dataclass(frozen=True, eq=False, slots=True)
class Model:
    """Arrays may be read-only views of a mapped file."""

    meshes: tuple[Mesh, ...]
    materials: tuple[Material, ...]
    parts: NDArray[np.void]
    """Of `PART`: one row for each copy of a mesh that is drawn."""
    textures: tuple[Texture, ...] = ()
    node_names: tuple[str, ...] = ()
    node_parents: tuple[int, ...] = ()
    """-1 for a root. Parents come before their children."""
    clips: tuple[Clip, ...] = ()
    chunks: Chunks = NO_CHUNKS
    """Empty for a model that was never baked, or not yet refined."""
    warnings: tuple[str, ...] = ()
    lights: NDArray[np.void] | None = None
    """Of `LIGHT`, if it has any."""
    skeleton: Skeleton | None = None
    """Only a model that was loaded as an `avatar` has one, and then it has no clips."""

    @property
    def bounds(self) -> NDArray[np.float32]:
        return bounds_of_parts(self.parts)

    @property
    def triangles(self) -> int:
        counts = np.array([len(mesh.faces) for mesh in self.meshes], np.int64)
        return int(counts[self.parts["mesh"]].sum())


def bounds_of_parts(parts: NDArray[np.void]) -> NDArray[np.float32]:
    if len(parts) < 2:
        return np.array(parts["bounds"][0] if len(parts) else np.zeros((2, 3)), np.float32)
    return np.array([parts["bounds"][:, 0].min(axis=0), parts["bounds"][:, 1].max(axis=0)])


def model_of(*pieces: tuple[Mesh, Material], textures: tuple[Texture, ...] = ()) -> Model:
    """A model whose parts are these meshes, as they stand."""
    meshes = tuple(mesh for mesh, _ in pieces)
    parts = np.frombuffer(bytearray(_plain_parts(len(pieces))), PART)
    if meshes:
        parts["bounds"] = [mesh.bounds for mesh in meshes]
    return Model(meshes, tuple(material for _, material in pieces), parts, textures)


@lru_cache(maxsize=16)
def _plain_parts(count: int) -> bytes:
    parts = np.zeros(count, PART)
    parts["matrix"] = np.eye(3, 4)
    parts["mesh"] = parts["material"] = np.arange(count)
    parts["node"] = parts["joint"] = parts["weight"] = -1
    return parts.tobytes()
