"""Reads the MTL files that hold an OBJ model's materials."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import structs

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.phong import as_written, roughness_of, texture_beside
from worldbridge.cache.formats.text_numbers import leading_number
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import Material, TextureUse, linear_rgb
from worldbridge.cache.types.reference import Kind

_MAPS = {
    "map_kd": "colour_map",
    "map_d": "opacity_map",
    "map_ke": "emissive_map",
    "map_pr": "roughness_map",
    "map_pm": "metallic_map",
    "bump": "normal_map",
    "map_bump": "normal_map",
    "norm": "normal_map",
}
_KINDS: dict[str, Kind] = {"colour_map": "colour", "emissive_map": "colour", "normal_map": "bump"}
_LIBRARY = re.compile(r"""(?i)"([^"]+)"|'([^']+)'(?!\S)|(\S.*?(?:\.mtl(?=\s)|$))""")
"""One name in a `mtllib` line. Without quotes it may still hold spaces."""
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+|on|off|[rgbmlz])(?=\s))+)\s+")


def materials_of(libraries: Iterable[str], url: str, context: LoadContext) -> dict[str, Material]:
    """Reads the files that `mtllib` lines name, and returns their materials by name."""
    names = ["".join(found) for line in libraries for found in _LIBRARY.findall(line)]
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
            name = material_name(name)
            materials[name] = _material(name, fields, base, blender)
    return materials


def material_name(written: str) -> str:
    """Returns a name without the quotes and spacing in which an OBJ and its MTL may differ."""
    return " ".join(written.split()).strip('"')


def _material(name: str, fields: dict[str, str], base: str, blender: bool) -> Material:
    def numbers(key: str, default: float) -> list[float]:
        values = [v for v in map(leading_number, fields.get(key, "").split()) if np.isfinite(v)]
        return ((values or [default]) * 3)[:3]

    maps: dict[str, Any] = {
        field: _texture(fields[key], base, _KINDS.get(field, "data"))
        for key, field in _MAPS.items()
        if key in fields
    }
    # `Tr` is transparency, but MeshLab and OpenMVS write `Tr 1` for opaque.
    transparency = numbers("tr", 0)[0]
    alpha = min(max(numbers("d", 1 - transparency if transparency < 1 else 1)[0], 0.0), 1.0)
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
        normal_scale=_bump_strength(fields),
        **maps,
    )


def _bump_strength(fields: dict[str, str]) -> float:
    statement = fields.get("norm") or fields.get("map_bump") or fields.get("bump", "")
    found = re.search(r"(?<!\S)-bm\s+([-+]?\d*\.?\d+)", statement)
    return float(found[1]) if found else 1.0


def _texture(statement: str, base: str, kind: Kind) -> TextureUse:
    options: dict[str, list[str]] = {}
    while found := _OPTION.match(statement):
        options[found[1]] = found[2].split()
        statement = statement[found.end() :]
    su, sv, ou, ov = 1.0, 1.0, 0.0, 0.0
    with suppress(ValueError):
        su, sv = map(float, [*options.get("s", []), "1", "1"][:2])
        ou, ov = map(float, [*options.get("o", []), "0", "0"][:2])
    return TextureUse(
        structs.replace(texture_beside(base, statement.strip('"'), colour=False), kind=kind),
        transform=(su, 0, ou, 0, sv, 1 - sv - ov),
        wrap=("clamp", "clamp") if options.get("clamp") == ["on"] else ("repeat", "repeat"),
    )
