"""Loads XYZ point clouds, which have a point on each line."""

import re

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.formats.trimesh_formats.reading import read_scene
from worldbridge.cache.types.model import Model

_HEADING = r"\A(?:[ \t]*(?:(?://|#|[\"Xx]).*|\d*)\n)*"
"""Matches comments, the names of the columns and a count of the points."""


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    text = re.sub(_HEADING, "", as_lines(data)).replace(",", " ").replace(";", " ")
    context.limits.check("triangles", text.count("\n") // 3, "its points count as {} triangles")
    scene = read_scene(text.encode(), "xyz", context)
    first = text.split("\n", 1000)[:1000]
    if len({len(line.split()) for line in first if line.strip()}) > 1:
        raise AssetError("the lines of the XYZ file differ in length")
    # trimesh takes whatever follows a position for a colour.
    rest = np.loadtxt(first, ndmin=2)[:, 3:7]
    rgb = rest[:, :3]
    if rgb.shape[1] < 3 or not _are_bytes(rest) or (rest[:, 3:] != rest[0, 3:]).any():
        normals = rest.shape[1] == 3 and np.allclose(np.linalg.norm(rgb, axis=1), 1, atol=0.01)
        if rest.size and not normals:
            context.warn("its further columns are not red, green and blue bytes, and are not read")
        for cloud in scene.geometry.values():
            cloud.colors = (203, 203, 203, 255)
    return model_of_trimesh(scene, context)


def _are_bytes(values: NDArray[np.float64]) -> bool:
    return bool(np.isin(values, np.arange(256)).all() and values.max() > 1)
