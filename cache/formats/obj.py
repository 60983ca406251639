"""Loads Wavefront OBJ files and their MTL materials."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.phong import as_written, roughness_of, texture_beside
from worldbridge.cache.formats.polygons import triangulate, welded
from worldbridge.cache.formats.text_size import check_obj, check_words
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import Material, TextureUse, linear_rgb
from worldbridge.cache.types.mesh import Primitive, make_mesh
from worldbridge.cache.types.model import Model

_ELEMENTS: dict[str, Primitive] = {"f": "triangles", "l": "lines", "p": "points"}
_MAPS = {
    "map_kd": "colour_map",
    "map_d": "opacity_map",
    "map_ke": "emissive_map",
    "map_pr": "roughness_map",
    "map_pm": "metallic_map",
    "norm": "normal_map",
    "map_bump": "normal_map",
}
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+|on|off|[rgbmlz])(?=\s))+)\s+")


class _Group:
    """The faces, lines or points that share a material."""

    def __init__(self) -> None:
        self.corners: list[int] = []
        """Position, UV and normal numbers in turn, from 1; 0 where there is none."""
        self.sizes: list[int] = []


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    check_obj(data, context.limits)
    text = re.sub(r"\\\n", " ", as_lines(data))
    materials = _materials(re.findall(r"(?m)^[ \t]*mtllib[ \t]+(.*\S)", text), url, context)
    rows, groups = _parse(text)
    positions = _table(rows["v"], 6 if any(len(row) >= 6 for row in rows["v"]) else 3, 1.0)
    uvs, normals = _table(rows["vt"], 2, 0.0), _table(rows["vn"], 3, 0.0)
    if not groups:
        cloud = groups["", "points"]
        cloud.corners = [n for vertex in range(1, len(positions)) for n in (vertex, 0, 0)]
    builder = ModelBuilder(context)
    for (name, primitive), group in groups.items():
        corners = np.array(group.corners, np.int64).reshape(-1, 3)
        if (corners[:, 0] < 1).any() or (corners[:, 0] >= len(positions)).any():
            raise AssetError("a face refers to a vertex that is not there")
        for column, table in ((1, uvs), (2, normals)):
            corners[(corners[:, column] < 0) | (corners[:, column] >= len(table)), column] = 0
        points = positions[corners[:, 0]]
        indices = np.arange(len(points))
        if primitive == "triangles":
            builder.expect(len(points) - 2 * len(group.sizes))
            indices = triangulate(points[:, :3], np.array(group.sizes))[0]
        coloured = points.shape[1] == 6
        mesh = make_mesh(
            points[:, :3],
            indices,
            normals=normals[corners[:, 2]],
            uvs=uvs[corners[:, 1]] * (1, -1) + (0, 1),
            colours=_vertex_colours(points[:, 3:]) if coloured else None,
            primitive=primitive,
        )
        grey = 1.0 if coloured else 0.6
        material = materials.get(name) or Material(name, (grey, grey, grey, 1.0), roughness=0.7)
        # The format does not say which side is the front, and its exporters show both.
        material = structs.replace(material, double_sided=True)
        if (number := builder.add_mesh(welded(mesh))) is not None:
            builder.place(number, material, np.eye(4))
    return builder.finish()


def _parse(
    text: str,
) -> tuple[dict[str, list[list[str]]], defaultdict[tuple[str, Primitive], _Group]]:
    """Returns the rows of vertex data by keyword, and the elements by material and kind."""
    rows: dict[str, list[list[str]]] = {"v": [], "vt": [], "vn": []}
    groups: defaultdict[tuple[str, Primitive], _Group] = defaultdict(_Group)
    material = ""
    for line in text.splitlines():
        word, *rest = line.partition("#")[0].split() or [""]
        if word in rows:
            rows[word].append(rest)
        elif word == "usemtl":
            material = " ".join(line.split()[1:])
        elif word in _ELEMENTS and len(rest) >= "plf".index(word) + 1:
            group = groups[material, _ELEMENTS[word]]
            group.sizes.append(len(rest))
            for corner in [end for pair in pairwise(rest) for end in pair] if word == "l" else rest:
                for part, known in zip(f"{corner}//".split("/"), rows.values(), strict=False):
                    number = int(part or 0)
                    group.corners.append(number + len(known) + 1 if number < 0 else number)
    return rows, groups


def _table(rows: list[list[str]], width: int, filler: float) -> NDArray[np.float32]:
    """Converts rows of words to an array. A row of zeros comes first, since OBJ counts from 1."""
    padding = [str(filler)] * width
    padded = [["0"] * width, *((row + padding)[:width] for row in rows)]
    try:
        return np.array(padded, np.float32)
    except ValueError:
        return np.array([[_number(word) for word in row] for row in padded], np.float32)


def _number(word: str) -> float:
    """Reads the number that a word starts with, or NaN. It accepts a decimal comma."""
    found = re.match(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word.replace(",", "."))
    return float(found[0]) if found else float("nan")


def _vertex_colours(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    scaled = values if values.max(initial=0) > 1.5 else values * 255
    return np.hstack([np.clip(scaled + 0.5, 0, 255), np.full((len(values), 1), 255)]).astype("u1")


def _materials(libraries: list[str], url: str, context: LoadContext) -> dict[str, Material]:
    names = [name.strip() for line in libraries for name in re.split(r"(?i)(?<=\.mtl)\s", line)]
    wanted = [urls.resolve_path(url, re.sub(r"^(\w:|/).*[/\\]", "", name)) for name in names]
    context.need(wanted)
    materials = {}
    for library in dict.fromkeys(wanted):
        try:
            data, base = context.read(library)
            check_words(data, context.limits)
        except AssetError as error:
            context.warn(str(error))
            continue
        preamble, *blocks = re.split(r"(?m)^[ \t]*newmtl\b", as_lines(data))
        blender = re.search(r"(?m)^#[ \t]*Blender\b", preamble) is not None
        for block in blocks:
            name, *lines = block.splitlines() or [""]
            pairs = (line.split(None, 1) for line in lines)
            fields = {pair[0].lower(): pair[1].strip() for pair in pairs if len(pair) == 2}
            name = " ".join(name.split())
            materials[name] = _material(name, fields, base, blender)
    return materials


def _material(name: str, fields: dict[str, str], base: str, blender: bool) -> Material:
    def numbers(key: str, default: float) -> list[float]:
        values = [v for v in map(_number, fields.get(key, "").split()) if np.isfinite(v)]
        return ((values or [default]) * 3)[:3]

    maps: dict[str, Any] = {
        field: _texture(fields[key], base, key in ("map_kd", "map_ke"))
        for key, field in _MAPS.items()
        # `map_bump` may name a height map, so it counts only if it looks like a normal map.
        if key in fields and (key != "map_bump" or re.search("(?i)-bm|no?rm|_n\\.", fields[key]))
    }
    alpha = min(max(numbers("d", 1 - numbers("tr", 0)[0])[0], 0.0), 1.0)
    if "map_d" in fields and fields["map_d"] == fields.get("map_kd"):
        del maps["opacity_map"]
    colour = numbers("kd", 1.0 if "colour_map" in maps else 0.8)
    # Blender writes linear colours, and its roughness on a scale of its own.
    decode = as_written if blender else linear_rgb
    shininess = max(numbers("ns", 6)[0], 0)
    roughness = 1 - min(shininess / 1000, 1) ** 0.5 if blender else roughness_of(shininess)
    return Material(
        name,
        (*decode(colour if any(colour) or "colour_map" not in maps else (1, 1, 1)), alpha),
        metallic=1.0 if "metallic_map" in maps else numbers("pm", 0)[0],
        roughness=1.0 if "map_pr" in fields else numbers("pr", roughness)[0],
        emissive=decode(numbers("ke", float("emissive_map" in maps))),
        alpha_mode="blend" if alpha < 1 else "auto" if "map_d" in fields else "opaque",
        **maps,
    )


def _texture(statement: str, base: str, colour: bool) -> TextureUse:
    options: dict[str, list[str]] = {}
    while found := _OPTION.match(statement):
        options[found[1]] = found[2].split()
        statement = statement[found.end() :]
    su, sv, ou, ov = 1.0, 1.0, 0.0, 0.0
    with suppress(ValueError):
        su, sv = map(float, [*options.get("s", []), "1", "1"][:2])
        ou, ov = map(float, [*options.get("o", []), "0", "0"][:2])
    return TextureUse(
        texture_beside(base, statement.strip('"'), colour=colour),
        transform=(su, 0, ou, 0, sv, 1 - sv - ov),
        wrap=("clamp", "clamp") if options.get("clamp") == ["on"] else ("repeat", "repeat"),
    )
