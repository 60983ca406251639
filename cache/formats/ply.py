"""Loads PLY meshes and point clouds."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.origin import recentred
from worldbridge.cache.formats.phong import texture_beside
from worldbridge.cache.formats.ply_file import PlyFile
from worldbridge.cache.formats.ply_rows import Columns
from worldbridge.cache.formats.polygons import triangles_of, welded
from worldbridge.cache.formats.text_numbers import ranges
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import Mesh, Primitive, make_mesh
from worldbridge.cache.types.model import Model

_HARMONIC_0 = 0.28209479
"""The first spherical harmonic, which gives a Gaussian splat's colour averaged over all views."""


class _Vertices(NamedTuple):
    points: NDArray[Any]
    normals: NDArray[Any] | None
    uvs: NDArray[Any] | None
    colours: NDArray[np.uint8] | None

    def take(self, rows: NDArray[Any]) -> "_Vertices":
        normals, uvs, colours = (None if v is None else v.take(rows, axis=0) for v in self[1:])
        return _Vertices(self.points.take(rows, axis=0), normals, uvs, colours)

    def mesh(self, indices: NDArray[Any], primitive: Primitive) -> Mesh:
        return make_mesh(
            self.points,
            indices,
            normals=self.normals,
            uvs=None if self.uvs is None else self.uvs * (1, -1) + (0, 1),
            colours=self.colours,
            primitive=primitive,
        )


def load(data: bytes, url: str, context: LoadContext) -> Model:
    file = PlyFile(data, context)
    counts = {name: element.count for name, element in file.elements.items()}
    builder = ModelBuilder(context)
    builder.expect(max(counts.get("face", 0), counts.get("vertex", 0) // 3))
    tables = file.read()
    faces = tables.get("face") or _faces_of_strips(tables.get("tristrips", {}), context)
    if (name := _corner_list(faces)) is not None:
        triangles = int(np.maximum(faces[f"{name}.sizes"] - 2, 0).sum())
        context.limits.check("triangles", triangles, "the model has {} triangles")
    if "vertex" not in tables:
        return builder.finish()
    vertices, matrix = _vertices(tables["vertex"])
    if name is None:
        _warn_of_points(tables, context)
        pages = [(-1, vertices.mesh(np.arange(len(vertices.points)), "points"))]
    else:
        pages = list(_pages(vertices, faces, name))
    images = re.findall(r"(?im)comment[ \t]+TextureFile[ \t]+(.*\S)", file.header)
    textures = {
        page: TextureUse(texture_beside(url, image.strip('"'), colour=True))
        for page, image in enumerate(images)
    }
    if textures and vertices.uvs is None and "texcoord" not in faces:
        context.warn("it names a texture, but has no texture coordinates that can be read")
    elif len(textures) > 1 and "texnumber" not in faces:
        context.warn("its faces do not say which texture is theirs, so all show the first")
    for page, mesh in pages:
        if textures and page >= len(textures):
            context.warn(f"some faces use texture {page}, which its header does not name")
        if (number := builder.add_mesh(mesh)) is not None:
            builder.place(number, _material(mesh, textures.get(page)), matrix)
    return builder.finish()


def _warn_of_points(tables: dict[str, Columns], context: LoadContext) -> None:
    if unread := [name for name in ("face", "tristrips", "edge", "range_grid") if name in tables]:
        context.warn(f"its '{unread[0]}' elements are not read, so it shows as points")
    if "f_dc_0" in tables["vertex"]:
        context.warn("it is a Gaussian splat, and shows as coloured points")


def _material(mesh: Mesh, texture: TextureUse | None) -> Material:
    grey = 1.0 if texture or (mesh.vertices["colour"].view("<u4") != 0xFFFFFFFF).any() else 0.6
    colour = (grey, grey, grey, 1.0)
    return Material(colour=colour, roughness=0.7, double_sided=True, colour_map=texture)


def _faces_of_strips(strips: Columns, context: LoadContext) -> Columns:
    """Converts triangle strips to faces. A strip ends with its list, or at -1."""
    if (name := _corner_list(strips)) is None:
        return {}
    breaks, lists = int(np.count_nonzero(strips[name] == -1)), len(strips[f"{name}.sizes"])
    least = len(strips[name]) - 3 * breaks - 2 * lists
    context.limits.check("triangles", least, "the model has at least {} triangles")
    order = np.insert(strips[name].astype(np.int64), np.cumsum(strips[f"{name}.sizes"]), -1)
    places = np.arange(len(order))
    along = places - np.maximum.accumulate(np.where(order == -1, places, -1)) - 1
    last = np.flatnonzero(along >= 2)
    context.limits.check("triangles", len(last), "the model has {} triangles")
    odd = along[last] % 2
    corners = order[np.stack([last - 2 + odd, last - 1 - odd, last], axis=1)]
    return {name: corners.ravel(), f"{name}.sizes": np.full(len(last), 3)}


def _corner_list(columns: Columns) -> str | None:
    return next((name for name in ("vertex_indices", "vertex_index") if name in columns), None)


def _vertices(columns: Columns) -> tuple[_Vertices, NDArray[np.float64]]:
    """Returns the vertices, and the matrix that places them."""
    if (points := _stacked(columns, "x y z")) is None:
        raise AssetError("its vertices have no x, y and z: is it a compressed Gaussian splat?")
    uvs = _stacked(columns, "s t", "u v", "texture_u texture_v")
    points, matrix = recentred(points)
    return _Vertices(points, _stacked(columns, "nx ny nz"), uvs, _colours(columns)), matrix


def _pages(vertices: _Vertices, faces: Columns, name: str) -> Iterator[tuple[int, Mesh]]:
    """Yields the number of each texture that the faces use, with a mesh of those faces."""
    corners, sizes = faces[name], faces[f"{name}.sizes"]
    if len(corners) and not 0 <= corners.min() <= corners.max() < len(vertices.points):
        raise AssetError("a face refers to a vertex that is not there")
    corners = corners.astype(np.uint32)
    colours = _colours(faces) if vertices.colours is None else None
    shared = colours is None and not faces.keys() & {"texcoord.sizes", "texnumber"}
    if shared and np.isfinite(vertices.points).all():
        yield 0, welded(vertices.mesh(triangles_of(vertices.points, corners, sizes), "triangles"))
        return

    # Otherwise each corner becomes a vertex, which takes on the values of its face.
    vertices, starts = vertices.take(corners), np.cumsum(sizes) - sizes
    if colours is not None:
        vertices = vertices._replace(colours=np.repeat(colours, sizes, axis=0))
    if "texcoord.sizes" in faces and (mapped := faces["texcoord.sizes"] == 2 * sizes).any():
        uvs = np.zeros((len(corners), 2), np.float32) if vertices.uvs is None else vertices.uvs
        written = faces["texcoord"][np.repeat(mapped, faces["texcoord.sizes"])]
        uvs[np.repeat(mapped, sizes)] = written.reshape(-1, 2)
        vertices = vertices._replace(uvs=uvs)
    pages = faces.get("texnumber", np.zeros(len(sizes), np.int64))
    order = np.argsort(pages, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(pages[order])) + 1):
        own = vertices.take(ranges(starts[chosen], sizes[chosen]))
        triangles = triangles_of(own.points, np.arange(len(own.points)), sizes[chosen])
        yield int(pages[chosen[0]]), welded(own.mesh(triangles, "triangles"))


def _stacked(columns: Columns, *spellings: str) -> NDArray[Any] | None:
    """Stacks the columns of the first spelling whose names are all there."""
    for names in map(str.split, spellings):
        if columns.keys() >= set(names):
            return np.stack([columns[name] for name in names], axis=1)
    return None


def _colours(columns: Columns) -> NDArray[np.uint8] | None:
    rgb = _stacked(columns, "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    if rgb is None and (harmonics := _stacked(columns, "f_dc_0 f_dc_1 f_dc_2")) is not None:
        rgb = np.clip(0.5 + _HARMONIC_0 * harmonics, 0, 1)
    if rgb is None:
        return None
    full = 1 if rgb.dtype.kind == "f" and rgb.max() <= 1.5 else 65535 if rgb.max() > 255 else 255
    colours = np.full((len(rgb), 4), 255, np.uint8)
    colours[:, :3] = np.clip(rgb * (255 / full) + 0.5, 0, 255)
    return colours
