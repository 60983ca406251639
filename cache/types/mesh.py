"""A mesh as the GPU takes it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERTEX = np.dtype(
    [
        ("position", "<f4", 3),
        ("normal", "<i2", 2),  # octahedral
        ("uv", "<f4", 2),
        ("uv2", "<f2", 2),
        ("colour", "u1", 4),  # sRGB, linear alpha
    ]
)
SKIN_WEIGHTS = np.dtype(
    [
        ("position", "<f4", 3),  # in the bind pose
        ("normal", "<i2", 2),
        ("joints", "<u2", 4),
        ("weights", "<u2", 4),  # they sum to 65535
    ]
)

Primitive = Literal["triangles", "lines", "points"]
CORNERS = {"triangles": 3, "lines": 2, "points": 1}
MAX_LEVELS = 4


class Level(NamedTuple):
    """A level of detail: a range of a mesh's indices, and how far it strays, in mesh units."""

    first: int
    length: int
    error: float


@dataclass(frozen=True, eq=False, slots=True)
class Mesh:
    vertices: NDArray[np.void]
    """Of `VERTEX`. All levels index this one array."""
    indices: NDArray[np.uint32]
    levels: tuple[Level, ...]
    """One to `MAX_LEVELS`, the full mesh first."""
    bounds: NDArray[np.float32]
    """(2, 3): the least and the greatest corner."""
    primitive: Primitive = "triangles"
    skin: NDArray[np.void] | None = None
    """Of `SKIN_WEIGHTS`, one for each vertex."""
    morphs: NDArray[np.float32] | None = None
    """(targets, vertices, 6): offsets of position and normal, for weights that a clip animates."""

    @property
    def positions(self) -> NDArray[np.float32]:
        return self.vertices["position"]

    @property
    def faces(self) -> NDArray[np.uint32]:
        """(n, 3): the full mesh's triangles, counter-clockwise from outside."""
        length = self.levels[0].length if self.primitive == "triangles" else 0
        return self.indices[:length].reshape(-1, 3)


def make_mesh(
    positions: ArrayLike,
    indices: ArrayLike,
    *,
    normals: ArrayLike | None = None,
    uvs: ArrayLike | None = None,
    colours: ArrayLike | None = None,
    primitive: Primitive = "triangles",
) -> Mesh:
    """A mesh of one level. Colours are sRGB bytes; without normals it is shaded flat."""
    points = np.asarray(positions, np.float32).reshape(-1, 3)
    order = np.asarray(indices, np.uint32).reshape(-1)
    vertices = np.zeros(len(points), VERTEX)
    _fill(vertices["position"], points)
    _fill(vertices["normal"], FLAT_NORMAL if normals is None else pack_normals(normals))
    _fill(vertices["colour"], (255, 255, 255, 255) if colours is None else colours)
    if uvs is not None:
        _fill(vertices["uv"], uvs)
    return Mesh(vertices, order, (Level(0, len(order), 0.0),), bounds_of(points), primitive)


def _fill(field: NDArray[Any], rows: ArrayLike) -> None:
    """Copies whole rows, which is several times quicker than copying each number."""
    row = f"V{field.shape[1] * field.itemsize}"
    field.view(row)[:] = np.ascontiguousarray(rows, field.dtype).view(row)


def bounds_of(points: NDArray[Any]) -> NDArray[np.float32]:
    if not len(points):
        return np.zeros((2, 3), np.float32)
    return np.array([[axis.min() for axis in points.T], [axis.max() for axis in points.T]], "f4")


FLAT_NORMAL = (-32768, -32768)
"""No unit vector packs to this; it asks the renderer for the triangle's own normal."""


def pack_normals(normals: ArrayLike) -> NDArray[np.int16]:
    vectors = np.asarray(normals, np.float32).reshape(-1, 3)
    packed = np.empty((len(vectors), 2), np.int16)
    with np.errstate(all="ignore"):
        for start in range(0, len(vectors), 16384):  # blocks that stay in the processor's cache
            x, y, z = np.ascontiguousarray(vectors[start : start + 16384].T)
            scale = 32767 / (np.abs(x) + np.abs(y) + np.abs(z))
            unusable = ~(np.isfinite(scale) & (scale > 0))
            fold = np.maximum(-z, 0)
            for column, axis in enumerate((x, y)):
                values = np.rint((axis + np.copysign(fold, axis)) * scale)
                values[unusable] = FLAT_NORMAL[0]
                packed[start : start + 16384, column] = values
    return packed


def unpack_normals(packed: NDArray[np.int16]) -> NDArray[np.float32]:
    """Unit vectors, or zero where the mesh is shaded flat."""
    flat = packed.astype(np.float32) / 32767
    z = 1 - np.abs(flat).sum(axis=1, keepdims=True)
    vectors = np.hstack([flat - np.copysign(np.maximum(-z, 0), flat), z])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors[packed[:, 0] == FLAT_NORMAL[0]] = 0
    return vectors.astype(np.float32, copy=False)
