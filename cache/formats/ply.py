"""Loads PLY, binary and text. trimesh would misread concave faces, and faces of mixed sizes."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.phong import texture_beside
from worldbridge.cache.formats.polygons import triangulate, welded
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import Mesh, make_mesh
from worldbridge.cache.types.model import Model

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_CUT_OFF = "the PLY file is shorter than it says: was it cut off?"

Columns = dict[str, NDArray[Any]]
"""An element's values by property. Lists are concatenated, with lengths under `NAME.sizes`."""


@dataclass
class _Element:
    count: int
    properties: dict[str, list[np.dtype[Any]]] = field(default_factory=dict)
    """Each property's type or, for a list, the types of its length and its values."""


def load(data: bytes, url: str, context: LoadContext) -> Model:
    # After a header whose lines end in CR alone, a line feed is the first byte of the data.
    line_end = rb"[\r\n]" if re.match(rb"[^\r\n]*\r[^\n]", data) else rb"(\r?\n|\r)"
    end = re.search(rb"end_header[ \t]*" + line_end, data)
    if end is None:
        raise AssetError(_CUT_OFF)
    check_words(data[: end.start()], context.limits)
    header = as_lines(data[: end.start()])
    if "format ascii" in header:
        check_words(data, context.limits)
    elements = _elements(header)
    counts = {name: element.count for name, element in elements.items()}
    builder = ModelBuilder(context)
    builder.expect(max(counts.get("face", 0), counts.get("vertex", 0) // 3))
    if "format ascii" in header and (vertex := elements.get("vertex")):
        lines = data[end.end() : end.end() + 4096].lstrip().splitlines()
        _forget_missing_lists(vertex, lines[0] if lines else b"")
    body = _Body(data[end.end() :], header)
    tables = {name: body.read(element) for name, element in elements.items()}
    faces = tables.get("face") or _faces_of_strips(tables.get("tristrips", {}), context)
    if (name := _corner_list(faces)) is not None:
        triangles = int(np.maximum(faces[f"{name}.sizes"].astype(np.int64) - 2, 0).sum())
        context.limits.check("triangles", triangles, "the model has {} triangles")
    mesh = _mesh(tables.get("vertex", {}), faces)
    unread = [name for name in ("face", "tristrips", "edge", "range_grid") if counts.get(name)]
    if unread and mesh.primitive == "points":
        context.warn(f"its '{unread[0]}' elements are not read, so it shows as points")
    named = re.search(r"comment TextureFile +(.+)", header, re.IGNORECASE)
    grey = 1.0 if named or (mesh.vertices["colour"] < 255).any() else 0.6
    material = Material(
        colour=(grey, grey, grey, 1.0),
        roughness=0.7,
        double_sided=True,
        colour_map=TextureUse(texture_beside(url, named[1].strip(), colour=True))
        if named
        else None,
    )
    if (number := builder.add_mesh(mesh)) is not None:
        builder.place(number, material, np.eye(4))
    return builder.finish()


def _elements(header: str) -> dict[str, _Element]:
    elements: dict[str, _Element] = {}
    for line in header.splitlines():
        match line.split():
            case ["element", name, count] if count.isdecimal():
                current = elements[name] = _Element(int(count))
            case ["property", *kinds, name] if elements and kinds:
                listed = kinds[1:3] if kinds[0] == "list" else kinds[:1]
                if listed:
                    current.properties[name] = [np.dtype(_TYPES.get(k, k)) for k in listed]
    return elements


def _forget_missing_lists(vertex: _Element, first_line: bytes) -> None:
    """Drops the vertex lists that some exporters declare but never write."""
    single = {name: kinds for name, kinds in vertex.properties.items() if len(kinds) == 1}
    if len(first_line.split()) == len(single):
        vertex.properties = single


class _Body:
    """Reads the data after the header. Text is converted to doubles, and then read as binary."""

    def __init__(self, data: bytes, header: str) -> None:
        self._text = "format ascii" in header
        self._order: Literal["<", ">"] = ">" if "format binary_big_endian" in header else "<"
        self._data = np.array(data.split(), "<f8").tobytes() if self._text else data
        self._at = 0

    def read(self, element: _Element) -> Columns:
        if not element.count or not element.properties:
            return {}
        start = self._at
        first = self._row(element)
        self._at = start
        # Lists nearly always have one length throughout, and then the rows are one array.
        layout = np.dtype([(name, value.dtype, value.shape) for name, value in first.items()])
        lengths = [name for name in first if name.endswith(".sizes")]
        fits = start + layout.itemsize * element.count <= len(self._data)
        rows = np.frombuffer(self._data, layout, element.count if fits else 0, start)
        if fits and all((rows[name] == first[name]).all() for name in lengths):
            self._at += rows.nbytes
            columns = {name: rows[name].ravel() for name in first}
        elif lengths:
            each = [self._row(element) for _ in range(element.count)]
            columns = {name: np.concatenate([row[name] for row in each]) for name in first}
        else:
            raise AssetError(_CUT_OFF)
        declared = {name: kinds[-1] for name, kinds in element.properties.items()}
        return {name: values.astype(declared.get(name, "i8")) for name, values in columns.items()}

    def _row(self, element: _Element) -> Columns:
        row = {}
        for name, kinds in element.properties.items():
            count = 1
            if len(kinds) > 1:
                row[f"{name}.sizes"] = self._take(kinds[0], 1)
                count = int(row[f"{name}.sizes"][0])
            row[name] = self._take(kinds[-1], count)
        return row

    def _take(self, kind: np.dtype[Any], count: int) -> NDArray[Any]:
        stored = np.dtype("<f8") if self._text else kind.newbyteorder(self._order)
        start, self._at = self._at, self._at + stored.itemsize * count
        if count < 0 or self._at > len(self._data):
            raise AssetError(_CUT_OFF)
        return np.frombuffer(self._data, stored, count, start)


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


def _mesh(vertex: Columns, face: Columns) -> Mesh:
    points = _stacked(vertex, "x y z")
    if points is None:
        return make_mesh((), ())
    normals, colours = _stacked(vertex, "nx ny nz"), _colours(vertex)
    uvs = _stacked(vertex, "s t", "u v", "texture_u texture_v")
    if (name := _corner_list(face)) is None:
        order = np.arange(len(points))
        return make_mesh(points, order, normals=normals, colours=colours, primitive="points")
    corners, sizes = face[name].astype(np.int64), face[f"{name}.sizes"]
    if len(corners) and not 0 <= corners.min() <= corners.max() < len(points):
        raise AssetError("a face refers to a vertex that is not there")
    triangles, _ = triangulate(points[corners], sizes)
    normals, colours, uvs = (None if v is None else v[corners] for v in (normals, colours, uvs))
    if len(face.get("texcoord", ())) == 2 * len(corners):
        uvs = face["texcoord"].reshape(-1, 2)
    if colours is None and (face_colours := _colours(face)) is not None:
        colours = np.repeat(face_colours, sizes, axis=0)
    flipped = None if uvs is None else uvs * (1, -1) + (0, 1)
    return welded(
        make_mesh(points[corners], triangles, normals=normals, uvs=flipped, colours=colours)
    )


def _stacked(columns: Columns, *spellings: str) -> NDArray[Any] | None:
    """Stacks the columns of the first spelling whose names are all there."""
    for names in map(str.split, spellings):
        if columns.keys() >= set(names):
            return np.stack([columns[name] for name in names], axis=1)
    return None


def _colours(columns: Columns) -> NDArray[np.uint8] | None:
    rgb = _stacked(columns, "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    if rgb is None:
        return None
    full = 1 if rgb.dtype.kind == "f" and rgb.max() <= 1.5 else 65535 if rgb.max() > 255 else 255
    colours = np.full((len(rgb), 4), 255, np.uint8)
    colours[:, :3] = np.clip(rgb * (255 / full) + 0.5, 0, 255)
    return colours
