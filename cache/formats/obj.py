"""Loads Wavefront OBJ files."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.mtl import material_name, materials_of
from worldbridge.cache.formats.obj_lines import ObjLines
from worldbridge.cache.formats.origin import recentred
from worldbridge.cache.formats.polygons import distinct_rows, triangles_of, welded
from worldbridge.cache.formats.text_numbers import ranges
from worldbridge.cache.formats.text_size import check_obj, check_words
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import CORNERS, Mesh, Primitive, make_mesh
from worldbridge.cache.types.model import Model

_ELEMENTS: dict[str, Primitive] = {"f": "triangles", "l": "lines", "p": "points"}


class _Tables(NamedTuple):
    """The vertex data that corners refer to. Row 0 stands for none."""

    positions: NDArray[np.float64]
    """Each may be followed by a colour."""
    uvs: NDArray[np.float64]
    normals: NDArray[np.float64]


class _Group(NamedTuple):
    """The faces, lines or points that share a material."""

    first_line: int
    material: str
    primitive: Primitive
    sizes: NDArray[np.int64]
    corners: NDArray[np.int64]
    """(3, corners): rows of the three tables."""


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    check_obj(data, context.limits)
    lines = ObjLines(data)
    materials = materials_of(lines.names("mtllib").values(), url, context)
    tables = _Tables(
        lines.table("v", (3, 6), 1.0), lines.table("vt", (2,), 0.0), lines.table("vn", (3,), 0.0)
    )
    tables.positions[1:, :3], matrix = recentred(tables.positions[1:, :3])
    groups = sorted(_groups(lines), key=lambda group: group.first_line)
    builder = ModelBuilder(context)
    grey = 1.0 if tables.positions.shape[1] == 6 else 0.6
    for group in groups or [_cloud(len(tables.positions) - 1)]:
        if group.primitive == "triangles":
            builder.expect(int((group.sizes - 2).sum()))
        plain = Material(group.material, (grey, grey, grey, 1.0), roughness=0.7)
        # The format does not say which side is the front, and its exporters show both.
        material = structs.replace(materials.get(group.material, plain), double_sided=True)
        if (number := builder.add_mesh(_mesh(group, tables))) is not None:
            builder.place(number, material, matrix)
    if builder.materials and not any(material.colour[3] for material in builder.materials):
        context.warn("it is invisible, because its materials all have 'd 0'")
    return builder.finish()


def _groups(lines: ObjLines) -> Iterator[_Group]:
    uses = {-1: ""} | {line: material_name(name) for line, name in lines.names("usemtl").items()}
    names = list(dict.fromkeys(uses.values()))
    numbers = {name: number for number, name in enumerate(names)}
    used = np.array([numbers[name] for name in uses.values()])
    for keyword, primitive in _ELEMENTS.items():
        written, sizes, corners = lines.elements(keyword)
        materials = used[np.searchsorted(list(uses), written) - 1]
        starts = np.cumsum(sizes) - sizes
        whole = np.flatnonzero(sizes >= CORNERS[primitive])
        order = whole[np.argsort(materials[whole], kind="stable")]
        for chosen in np.split(order, np.flatnonzero(np.diff(materials[order])) + 1):
            if len(chosen):
                own = corners
                if len(chosen) < len(sizes):
                    own = corners.take(ranges(starts[chosen], sizes[chosen]), axis=1)
                name = names[materials[chosen[0]]]
                yield _Group(int(written[chosen[0]]), name, primitive, sizes[chosen], own)


def _cloud(count: int) -> _Group:
    """Returns every vertex as a point, for a file that has no elements."""
    corners = np.zeros((3, count), np.int64)
    corners[0] = np.arange(1, count + 1)
    return _Group(0, "", "points", np.array([count]), corners)


def _mesh(group: _Group, tables: _Tables) -> Mesh:
    corners = group.corners
    if (corners[0] < 1).any() or (corners[0] >= len(tables.positions)).any():
        raise AssetError("a face refers to a vertex that is not there")
    for numbers, table in zip(corners[1:], tables[1:], strict=True):
        numbers[(numbers < 0) | (numbers >= len(table))] = 0
    kept, indices = distinct_rows((corners if corners[1:].any() else corners[:1]).T)
    points, uvs, normals = (
        table.take(numbers[kept], axis=0) for numbers, table in zip(corners, tables, strict=True)
    )
    if group.primitive == "triangles":
        indices = triangles_of(points[:, :3], indices, group.sizes)
    elif group.primitive == "lines":
        firsts = ranges(np.cumsum(group.sizes) - group.sizes, group.sizes - 1)
        indices = indices[firsts[:, None] + (0, 1)]
    mesh = make_mesh(
        points[:, :3],
        indices,
        normals=normals,
        uvs=uvs * (1, -1) + (0, 1),
        colours=_vertex_colours(points[:, 3:]) if points.shape[1] == 6 else None,
        primitive=group.primitive,
    )
    return welded(mesh)


def _vertex_colours(values: NDArray[np.float64]) -> NDArray[np.uint8]:
    scaled = values if values.max(initial=0) > 1.5 else values * 255
    return np.hstack([np.clip(scaled + 0.5, 0, 255), np.full((len(values), 1), 255)]).astype("u1")
