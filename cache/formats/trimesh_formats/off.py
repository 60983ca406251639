"""Loads OFF meshes, and adds the colours and concave faces that trimesh gets wrong."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.polygons import triangulate
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.formats.trimesh_formats.reading import read_scene, reported
from worldbridge.cache.types.model import Model


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    text = re.sub("#.*", "", as_lines(data))
    kind, _, body = text.partition("OFF")
    counts = re.match(r"\s*(\d{1,18})[ \t]+(\d{1,18}).*", body)
    if counts is None or re.search("[4n]", kind):
        raise AssetError("the OFF file is binary, damaged or not in three dimensions")
    points, faces = map(int, counts.groups())
    context.limits.check("triangles", max(faces, points // 3), "the model has {} triangles")
    rows = [row for row in body[counts.end() :].splitlines() if row.strip()]
    if len(rows) < points + faces:
        raise AssetError("the OFF file is shorter than it says: was it cut off?")
    scene = read_scene(text.encode(), "off", context, process=False)
    with reported("OFF", context):
        for mesh in scene.geometry.values():
            if "C" in kind:
                start = 6 if "N" in kind else 3
                end = -2 if "ST" in kind else None
                mesh.visual.vertex_colors = _colours([r.split()[start:end] for r in rows[:points]])
            if any(len(row.split()) != 4 for row in rows[points : points + faces]):
                _mend_faces(mesh, [row.split() for row in rows[points : points + faces]], context)
    return model_of_trimesh(scene, context)


def _mend_faces(mesh: Any, rows: list[list[str]], context: LoadContext) -> None:
    """Triangulates the faces again, since a fan spoils a concave one, and colours them."""
    sizes = np.array([row[0] for row in rows], np.int64)
    corners = np.array([word for row in rows for word in row[1 : int(row[0]) + 1]], np.int64)
    triangles, owners = triangulate(np.asarray(mesh.vertices)[corners], sizes)
    mesh.faces = corners[triangles]
    colours = [row[int(row[0]) + 1 :] for row in rows]
    if any(len(colour) == 1 for colour in colours):
        context.warn("colours from a colour map are not read")
    if any(len(colour) >= 3 for colour in colours):
        mesh.visual.face_colors = _colours(colours)[owners]


def _colours(rows: list[list[str]]) -> NDArray[np.uint8]:
    """Reads colours of three or four numbers, which are all fractions or all bytes."""
    colours = np.full((len(rows), 4), np.nan)
    for colour, row in zip(colours, rows, strict=True):
        if len(row) >= 3:
            colour[: len(row)] = row[:4]
    if not (colours > 1).any():
        colours *= 255
    filled = np.where(np.isnan(colours), (203, 203, 203, 255), colours)
    return (filled + 0.5).clip(0, 255).astype(np.uint8)
