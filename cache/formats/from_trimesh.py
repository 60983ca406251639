"""Converts a trimesh geometry or scene to a model."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import trimesh
from msgspec import structs
from numpy.typing import ArrayLike, NDArray
from trimesh.path import Path2D, Path3D
from trimesh.visual import TextureVisuals
from trimesh.visual.material import MultiMaterial
from trimesh.voxel import VoxelGrid

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.origin import recentred
from worldbridge.cache.formats.trimesh_materials import PLAIN, Materials
from worldbridge.cache.formats.voxels import voxel_surface
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh, make_mesh
from worldbridge.cache.types.model import Model


class _Piece(NamedTuple):
    """The part of a geometry that has one material."""

    mesh: Mesh
    material: Material
    matrix: NDArray[np.float64]
    """From the mesh's space to the geometry's."""


def model_of_trimesh(
    source: Any, context: LoadContext, transform: ArrayLike | None = None
) -> Model:
    """Converts a Scene, Trimesh, PointCloud, Path2D, Path3D or VoxelGrid, and leaves it unchanged.

    The 4 × 4 transform is applied to the whole of it, in double precision.
    """
    root = np.eye(4) if transform is None else np.asarray(transform, np.float64)
    builder = ModelBuilder(context)
    materials = Materials(builder)
    if not isinstance(source, trimesh.Scene):
        _add(builder, materials, source, {-1: root})
        return builder.finish()
    names, parents = [], []
    copies: dict[str, dict[int, NDArray[np.float64]]] = defaultdict(dict)
    for number, (name, parent, matrix, geometry) in enumerate(_nodes(source.graph, root)):
        names.append(name)
        parents.append(parent)
        if geometry in source.geometry:
            copies[geometry][number] = matrix
    for geometry, matrices in copies.items():
        _add(builder, materials, source.geometry[geometry], matrices)
    return builder.finish(names, parents)


def _nodes(
    graph: Any, root: NDArray[np.float64]
) -> Iterator[tuple[str, int, NDArray[np.float64], Any]]:
    """Yields each node's name, parent, matrix in the scene and geometry's name, parents first."""
    forest, base = graph.transforms, graph.base_frame
    children = forest.children
    first = [base] if "geometry" in forest.node_data.get(base, {}) else children.get(base, [])
    waiting = [(node, base, -1, root) for node in first]
    seen = set(first) | {base}
    for number, (node, above, parent, matrix) in enumerate(waiting):
        if (local := forest.edge_data.get((above, node), {}).get("matrix")) is not None:
            matrix = matrix @ local
        yield str(node), parent, matrix, forest.node_data[node].get("geometry")
        below = [child for child in children.get(node, []) if child not in seen]
        seen.update(below)
        waiting += [(child, node, number, matrix) for child in below]


def _add(
    builder: ModelBuilder,
    materials: Materials,
    geometry: Any,
    copies: dict[int, NDArray[np.float64]],
) -> None:
    """Adds a geometry's meshes once, and draws them at each node."""
    matrices = np.array(list(copies.values()))
    for mesh, material, matrix in _pieces(geometry, materials, builder.context):
        builder.expect(len(mesh.indices) // 3, len(copies))
        if (number := builder.add_mesh(mesh)) is not None:
            builder.place(number, material, matrices @ matrix)["node"] = list(copies)


def _pieces(geometry: Any, materials: Materials, context: LoadContext) -> list[_Piece]:
    if isinstance(geometry, trimesh.Trimesh):
        return _triangles(geometry, materials)
    if isinstance(geometry, trimesh.PointCloud):
        return [_points(geometry.vertices, geometry.colors)]
    if isinstance(geometry, Path2D | Path3D):
        return [_lines(geometry)]
    if isinstance(geometry, VoxelGrid):
        return [_Piece(voxel_surface(geometry, context.limits), PLAIN, geometry.transform)]
    raise AssetError(f"the type {type(geometry).__name__} is not a trimesh geometry or scene")


def _triangles(source: Any, materials: Materials) -> list[_Piece]:
    visual, faces = source.visual, np.asarray(source.faces).reshape(-1, 3)
    textured = isinstance(visual, TextureVisuals)
    if not len(faces):
        return [_points(source.vertices, visual.vertex_colors if visual.kind == "vertex" else None)]
    points, matrix = recentred(np.asarray(source.vertices))
    if faces.min() < 0 or faces.max() >= len(points):
        raise AssetError("a face refers to a vertex that is not there")
    # Asking trimesh for normals that it was not given would make it round off every edge.
    normals = _one_each(source._cache["vertex_normals"], points)
    uvs = _one_each(visual.uv, points) if textured else None
    colours = None
    if textured:
        colours = _one_each(visual.vertex_attributes.get("color"), points)
    elif visual.kind == "vertex":
        colours = _one_each(visual.vertex_colors, points)
    elif visual.kind == "face" and (each := _one_each(visual.face_colors, faces)) is not None:
        if (each == each[0]).all():
            colours = np.broadcast_to(each[0], (len(points), 4))
        else:
            corners, faces = faces.ravel(), np.arange(faces.size).reshape(-1, 3)
            points, colours = points.astype(np.float32)[corners], each.repeat(3, axis=0)
            normals = None if normals is None else normals[corners]
    colours = None if colours is None else trimesh.visual.to_rgba(colours)
    uvs = None if uvs is None else uvs[:, :2] * (1, -1) + (0, 1)
    if not textured:
        groups = [(faces, _coloured(colours))]
    elif isinstance(visual.material, MultiMaterial):
        chosen = np.zeros(len(faces)) if visual.face_materials is None else visual.face_materials
        groups = [
            (faces[np.equal(chosen, number)], materials.convert(material))
            for number, material in enumerate(visual.material.materials)
        ] or [(faces, PLAIN)]
    else:
        groups = [(faces, materials.convert(visual.material))]
    return [
        _Piece(make_mesh(points, some, normals=normals, uvs=uvs, colours=colours), material, matrix)
        for some, material in groups
    ]


def _points(vertices: ArrayLike, given: ArrayLike | None) -> _Piece:
    points, matrix = recentred(np.asarray(vertices).reshape(-1, 3))
    colours = _one_each(given, points)
    mesh = make_mesh(points, np.arange(len(points)), colours=colours, primitive="points")
    return _Piece(mesh, _coloured(colours), matrix)


def _lines(path: Any) -> _Piece:
    """Converts a path's lines, arcs and splines to segments. A flat path lies in the XY plane."""
    curves = [entity.discrete(path.vertices, scale=path.scale) for entity in path.entities]
    sizes = np.array([len(curve) for curve in curves], np.int64)
    points = np.zeros((sizes.sum(), 3))
    if len(points):
        points[:, : path.vertices.shape[1]] = np.concatenate([c for c in curves if len(c)])
    points, matrix = recentred(points)
    curve_of = np.repeat(np.arange(len(curves)), sizes)
    starts = np.flatnonzero(curve_of[:-1] == curve_of[1:])
    given = path.colors
    colours = None if given is None else np.asarray(given)[curve_of]
    mesh = make_mesh(points, np.c_[starts, starts + 1], colours=colours, primitive="lines")
    return _Piece(mesh, structs.replace(_coloured(colours), unlit=True), matrix)


def _one_each(values: ArrayLike | None, owners: NDArray[Any]) -> NDArray[Any] | None:
    """Returns the values if there is a row of them for each owner."""
    rows = np.asarray(values)
    return rows if rows.ndim == 2 and 0 < len(rows) == len(owners) else None


def _coloured(colours: NDArray[Any] | None) -> Material:
    """Returns the material that shows these vertex colours as they are."""
    if colours is None or not len(colours):
        return PLAIN
    # Some exporters write an alpha of zero throughout, and mean nothing by it.
    clear = colours[:, 3].min() < 255 and colours[:, 3].any()
    return structs.replace(
        PLAIN, colour=(1.0, 1.0, 1.0, 1.0), alpha_mode="blend" if clear else "opaque"
    )
