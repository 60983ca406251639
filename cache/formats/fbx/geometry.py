"""Converts an FBX geometry to one mesh for each material slot."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import draco
from worldbridge.cache.formats.fbx.tree import Record
from worldbridge.cache.formats.polygons import triangulate, welded
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.mesh import Mesh, make_mesh

# Overte's own attribute ids in a baked mesh.
_DRACO_MATERIAL, _DRACO_SECOND_UV = 1000, 1001


def meshes_of(geometry: Record, limits: Limits) -> dict[int, Mesh]:
    packed = geometry.value("DracoMesh")
    mesh, slots = _baked(packed, limits) if packed else _plain(geometry, limits)
    faces = mesh.indices.reshape(-1, 3)
    return {int(s): replace(mesh, indices=faces[slots == s].ravel()) for s in np.unique(slots)}


def _plain(geometry: Record, limits: Limits) -> tuple[Mesh, NDArray[Any]]:
    """Reads an uncompressed geometry. Returns its mesh, and each triangle's material slot."""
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

    triangles, _ = triangulate(points[vertices], sizes)
    colours = layer(geometry.child("LayerElementColor"), "Colors", "ColorIndex", 4)
    mesh = make_mesh(
        points[vertices],
        triangles,
        normals=layer(geometry.child("LayerElementNormal"), "Normals", "NormalsIndex", 3),
        colours=None if colours is None else np.clip(colours, 0, 1) * 255 + 0.5,
    )
    for name, element in zip(("uv", "uv2"), geometry.all("LayerElementUV"), strict=False):
        if (uvs := layer(element, "UV", "UVIndex", 2)) is not None:
            mesh.vertices[name] = uvs * (1, -1) + (0, 1)
    slots = layer(geometry.child("LayerElementMaterial"), "Materials", "", 1)
    return welded(mesh), np.zeros(len(triangles)) if slots is None else slots[triangles[:, 0], 0]


def _baked(data: bytes, limits: Limits) -> tuple[Mesh, NDArray[Any]]:
    """Reads a Draco geometry from one of Overte's baked files, with the same result as `_plain`."""
    decoded = draco.decode(data, limits)
    faces = np.asarray(decoded.faces)
    mesh = make_mesh(decoded.points, faces, normals=decoded.normals, uvs=decoded.tex_coord)
    if (colours := decoded.colors) is not None:
        scale = 255 if colours.dtype.kind == "f" else 1
        mesh.vertices["colour"][:, :3] = np.clip(colours[:, :3] * scale, 0, 255)
    if second := decoded.get_attribute_by_unique_id(_DRACO_SECOND_UV):
        mesh.vertices["uv2"] = second["data"]
    slots = decoded.get_attribute_by_unique_id(_DRACO_MATERIAL)
    return mesh, slots["data"][faces[:, 0], 0] if slots else np.zeros(len(faces))
