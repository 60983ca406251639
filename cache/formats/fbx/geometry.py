"""Reads an FBX geometry, plain or compressed, before anything deforms it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import draco
from worldbridge.cache.formats.fbx.tree import Record
from worldbridge.cache.formats.polygons import triangulate
from worldbridge.cache.formats.uv_sets import UvSets
from worldbridge.cache.settings import Limits

# Overte's own attribute ids in a baked mesh.
_DRACO_MATERIAL, _DRACO_SECOND_UV, _DRACO_CONTROL_POINT = 1000, 1001, 1002
_MOST_UV_SETS = 8


@dataclass(frozen=True)
class Surface:
    """A geometry's triangles and their material slots. The other arrays have a row per corner."""

    triangles: NDArray[Any]
    slots: NDArray[Any]
    positions: NDArray[Any]
    normals: NDArray[Any] | None
    colours: NDArray[Any] | None
    uv_sets: UvSets
    control_points: NDArray[Any] | None
    """The numbers by which skins and shapes refer to the corners. A baked mesh may lack them."""
    uv_names: dict[str, int] = field(default_factory=dict)
    welded: bool = False


def read_surface(geometry: Record, limits: Limits) -> Surface:
    packed = geometry.value("DracoMesh")
    return _baked(packed, limits) if packed else _plain(geometry, limits)


def _plain(geometry: Record, limits: Limits) -> Surface:
    stored = np.asarray(geometry.value("PolygonVertexIndex", ()))
    least = max(len(stored) - 2 * int(np.count_nonzero(stored < 0)), len(stored) // 3)
    limits.check("triangles", least, "the model has at least {} triangles")
    points = np.asarray(geometry.value("Vertices", ()), np.float64).reshape(-1, 3)
    marked = stored.astype(np.int64, copy=False)
    sizes = np.diff(np.flatnonzero(marked < 0), prepend=-1)
    vertices = np.where(marked < 0, ~marked, marked)[: sizes.sum()]
    if len(vertices) and vertices.max() >= len(points):
        raise AssetError("a face refers to a vertex that is not there")
    polygons = np.repeat(np.arange(len(sizes)), sizes)
    mappings = {"ByPolygonVertex": np.arange(len(vertices)), "ByPolygon": polygons}
    mappings |= {"ByVertex": vertices, "ByVertice": vertices, "ByControlPoint": vertices}

    def layer(element: Record, name: str, index: str, width: int) -> NDArray[Any] | None:
        values = np.asarray(element.value(name, ())).reshape(-1, width)
        if not len(values):
            return None
        rows = mappings.get(element.value("MappingInformationType"), vertices * 0)
        table = np.asarray(element.value(index, ()), np.int64)
        if len(table) and element.value("ReferenceInformationType") != "Direct":
            rows = table.take(rows, mode="clip")
        return values.take(rows, axis=0, mode="clip")

    positions = points[vertices]
    triangles, _ = triangulate(positions, sizes)
    if (holes := layer(geometry.child("LayerElementHole"), "Hole", "", 1)) is not None:
        triangles = triangles[holes[triangles[:, 0], 0] == 0]
    slots = layer(geometry.child("LayerElementMaterial"), "Materials", "", 1)
    colours = layer(geometry.child("LayerElementColor"), "Colors", "ColorIndex", 4)
    uv_sets: UvSets = {}
    uv_names: dict[str, int] = {}
    for number, element in enumerate(geometry.all("LayerElementUV")[:_MOST_UV_SETS]):
        if (uvs := layer(element, "UV", "UVIndex", 2)) is not None:
            uv_sets[number] = (uvs * (1, -1) + (0, 1)).astype(np.float32)
            uv_names.setdefault(str(element.value("Name", "")), number)
    return Surface(
        triangles,
        np.zeros(len(triangles)) if slots is None else slots[triangles[:, 0], 0],
        positions,
        layer(geometry.child("LayerElementNormal"), "Normals", "NormalsIndex", 3),
        None if colours is None else np.clip(colours, 0, 1) * 255 + 0.5,
        uv_sets,
        vertices,
        uv_names,
    )


def _baked(data: bytes, limits: Limits) -> Surface:
    """Reads a Draco geometry from one of Overte's baked files."""
    decoded = draco.decode(data, limits)

    def attribute(number: int) -> NDArray[Any] | None:
        found = decoded.get_attribute_by_unique_id(number)
        return found["data"] if found else None

    faces, colours = np.asarray(decoded.faces), None
    if decoded.colors is not None:
        scale = 255 if decoded.colors.dtype.kind == "f" else 1
        colours = np.full((len(decoded.colors), 4), 255, np.uint8)
        colours[:, :3] = np.clip(decoded.colors[:, :3] * scale, 0, 255)
    uv_sets = enumerate((decoded.tex_coord, attribute(_DRACO_SECOND_UV)))
    slots, control_points = attribute(_DRACO_MATERIAL), attribute(_DRACO_CONTROL_POINT)
    return Surface(
        faces,
        np.zeros(len(faces)) if slots is None else slots[faces[:, 0], 0],
        decoded.points,
        decoded.normals,
        colours,
        {number: uvs for number, uvs in uv_sets if uvs is not None},
        None if control_points is None else control_points[:, 0].astype(np.int64),
        welded=True,
    )
