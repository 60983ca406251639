"""Loads XYZ point clouds, which have a point on each line."""

import re

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.formats.trimesh_formats.reading import read_scene, reported
from worldbridge.cache.types.model import Model

_HEADING = r"\A(?:[ \t]*(?:(?://|#|[\"Xx]).*|\d*)\n)*"
"""Matches comments, the names of the columns and a count of the points."""


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    whole = as_lines(data)
    body = re.sub(_HEADING, "", whole)
    heading, text = whole[: len(whole) - len(body)], _with_spaces(body)
    context.limits.check("triangles", text.count("\n") // 3, "its points count as {} triangles")
    scene = read_scene(text.encode(), "xyz", context)
    first = text.split("\n", 1000)[:1000]
    if len({len(line.split()) for line in first if line.strip()}) > 1:
        raise AssetError("the lines of the XYZ file differ in length")
    columns = _colour_columns(np.loadtxt(first, ndmin=2), heading, context)
    for cloud in scene.geometry.values():
        if not columns:
            cloud.colors = (203, 203, 203, 255)
        elif columns != range(3, 7)[: len(first[0].split()) - 3]:
            # trimesh takes the three or four numbers that follow a position for a colour.
            with reported("XYZ", context):
                colours = np.loadtxt(text.splitlines(), usecols=columns, ndmin=2)
            cloud.colors = colours.clip(0, 255).astype(np.uint8)
    return model_of_trimesh(scene, context)


def _with_spaces(text: str) -> str:
    """Puts spaces between the numbers. Commas are decimal if something else parts the columns."""
    text = text.replace(";", " ").replace(", ", " ").replace(",\t", " ")
    words = text.partition("\n")[0].split()
    decimal = len(words) >= 3 and not any(re.search("^,|,.*,", word) for word in words)
    return text.replace(",\n", "\n").replace(",", "." if decimal else " ")


def _colour_columns(rows: NDArray[np.float64], heading: str, context: LoadContext) -> range:
    """Returns the columns that hold the colour, and warns of a guess and of what is left out."""
    width = rows.shape[1]
    starts = [n for n in range(3, width - 2) if _are_bytes(rows[:, n : n + 3])]
    if named := _named_red(heading, width):
        starts = [n for n in starts if n == named]
    elif width == 7 and starts == [3, 4]:
        # A cloud's alpha does not vary, and is not zero.
        alpha = rows[0, 6] if (rows[:, 6] == rows[0, 6]).all() else 0
        if alpha != 255:
            order = "red, green, blue, alpha" if alpha else "intensity, red, green, blue"
            context.warn(f"its columns have no names, and were taken for x, y, z, {order}")
        return range(3, 7) if alpha else range(4, 7)
    if len(starts) == 1:
        if width == 7 and re.search(r"(?i)\b(b|blue)\W+(a|alpha)\b", heading):
            return range(3, 7)
        if width > 6:
            context.warn("its columns other than position and colour are not read")
        return range(starts[0], starts[0] + 3)
    if width > 7 and starts[:1] == [3] and (rows[:, 6] == 255).all():
        return range(3, 7)
    normals = width == 6 and np.allclose(np.linalg.norm(rows[:, 3:], axis=1), 1, atol=0.01)
    if width > 3 and not normals:
        context.warn("its further columns are not clearly a colour in bytes, and are not read")
    return range(0)


def _named_red(heading: str, width: int) -> int | None:
    """Returns the column that the heading calls red, if it names them all."""
    for line in heading.lower().splitlines():
        names = re.findall(r"\w+", line)
        if len(names) == width and names[0] == "x":
            return next((n for n, name in enumerate(names) if name in ("r", "red")), None)
    return None


def _are_bytes(values: NDArray[np.float64]) -> bool:
    return bool(np.isin(values, np.arange(256)).all() and values.max() > 1)
