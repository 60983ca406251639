"""Loads STL, binary and text."""

import re
import struct

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_text
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import is_binary_stl
from worldbridge.cache.formats.origin import recentred
from worldbridge.cache.formats.polygons import distinct_rows, triangles_of, welded
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh, make_mesh
from worldbridge.cache.types.model import Model

_PLAIN = Material(colour=(0.6, 0.6, 0.6, 1.0), roughness=0.7, double_sided=True)
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_LOOP = re.compile(r"loop\s+(vertex\s[^l]*)endloop")


def load(data: bytes, url: str, context: LoadContext) -> Model:
    builder = ModelBuilder(context)
    binary = is_binary_stl(data) or b"\0\0" in data[80:4096]
    if not binary:
        check_words(data, context.limits)
        facets = data.count(b"endloop") + data.count(b"ENDLOOP")
        corners = data.count(b"vertex") + data.count(b"VERTEX")
        context.limits.check("triangles", corners - 2 * facets, "the model has {} triangles")
    mesh, matrix = _binary(data, builder) if binary else _text(as_text(data).lower(), builder)
    if (number := builder.add_mesh(mesh)) is not None:
        builder.place(number, _PLAIN, matrix)
    return builder.finish()


def _binary(data: bytes, builder: ModelBuilder) -> tuple[Mesh, NDArray[np.float64]]:
    count = struct.unpack("<I", data[80:84].ljust(4, b"\0"))[0]
    builder.expect(count)
    if len(data) < 84 + _FACET.itemsize * count:
        raise AssetError("the STL file is shorter than it says: was it cut off?")
    points = np.frombuffer(data, _FACET, count, 84)["corners"].reshape(-1, 3)
    kept, indices = distinct_rows(points.view(np.uint32))
    points, matrix = recentred(points.take(kept, axis=0))
    return make_mesh(points, indices), matrix


def _text(text: str, builder: ModelBuilder) -> tuple[Mesh, NDArray[np.float64]]:
    loops = _LOOP.findall(text)
    sizes = np.array([loop.count("vertex") for loop in loops], np.int64)
    builder.expect(int(np.maximum(sizes - 2, 0).sum()))
    ending = text.rpartition("endloop")[2]
    if "endsolid" not in ending and "end solid" not in ending:
        if not loops or ending.split() != ["endfacet"]:
            raise AssetError("the STL file stops short of 'endsolid': was it cut off?")
        builder.context.warn("the STL file has no 'endsolid', and may have been cut off")
    points = _numbers(" ".join(loops).replace("vertex", " "))
    if len(points) != 3 * sizes.sum() or len(loops) < text.count("endloop"):
        raise AssetError("the STL file is damaged: a facet's corners are not three numbers each")
    points, matrix = recentred(points.reshape(-1, 3))
    return welded(make_mesh(points, triangles_of(points, np.arange(len(points)), sizes))), matrix


def _numbers(text: str) -> NDArray[np.float64]:
    """Parses numbers, accepting the decimal comma that exporters write in some locales."""
    try:
        return np.array(text.replace(",", ".").split(), np.float64)
    except ValueError:
        raise AssetError("the STL file is damaged: a corner is not a number") from None
