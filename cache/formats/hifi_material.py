"""Overte's material JSON, as Material entities and `.fst` files use it."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from worldbridge.cache.errors import AssetError
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import AlphaMode, Material, Rgb, TextureUse, linear_rgb
from worldbridge.cache.types.reference import AssetRef

_MAPS = {
    "albedoMap": "colour_map",
    "opacityMap": "opacity_map",
    "roughnessMap": "roughness_map",
    "glossMap": "roughness_map",
    "metallicMap": "metallic_map",
    "specularMap": "metallic_map",
    "normalMap": "normal_map",
    "emissiveMap": "emissive_map",
    "occlusionMap": "occlusion_map",
}
# The keys that give each of our fields. A map replaces its value, so it gives that too.
_GIVEN_BY = {
    "colour": ("albedo", "opacity"),
    "metallic": ("metallic", "metallicMap", "specularMap"),
    "roughness": ("roughness", "roughnessMap", "glossMap"),
    "emissive": ("emissive", "emissiveMap"),
    "alpha_mode": ("opacity", "opacityMap", "opacityMapMode"),
    "alpha_cutoff": ("opacityCutoff",),
    "unlit": ("unlit",),
    "double_sided": ("cullFaceMode",),
    **{field: tuple(key for key in _MAPS if _MAPS[key] == field) for field in _MAPS.values()},
}
_MODES: dict[str, AlphaMode] = {
    "OPACITY_MAP_OPAQUE": "opaque",
    "OPACITY_MAP_MASK": "mask",
    "OPACITY_MAP_BLEND": "blend",
}

_CULL_MODES = ("CULL_NONE", "CULL_FRONT", "CULL_BACK")
_BRIGHTEST_ALBEDO = 4.0
"""A channel above this was meant as a byte."""


class MaterialLayer(NamedTuple):
    """A material that is laid over another."""

    material: Material
    keep: tuple[str, ...]
    """The fields that fall through to the material below."""
    warnings: tuple[str, ...]


def parse(document: Any, base: str, name: str = "") -> MaterialLayer:
    """Returns the named material, or else the first, from a document or its JSON text."""
    try:
        document = json.loads(document) if isinstance(document, str) else document
    except (ValueError, RecursionError) as error:
        raise AssetError(f"its material is not valid JSON: {error}") from None
    listed = document.get("materials") if isinstance(document, dict) else None
    found = [m for m in (listed if isinstance(listed, list) else [listed]) if isinstance(m, dict)]
    if not found:
        raise AssetError("its material data holds no material")
    return _layer(next((m for m in found if m.get("name") == name), found[0]), base)


def targets_of(text: str) -> list[int | str | None]:
    """Parses `2`, `mat::name` or `[0,mat::name]` into part numbers and names. `all` is None."""
    text = text.strip()
    if text == "all":
        return [None]
    items = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else [text]
    return [
        item[5:] if item.startswith("mat::") else int(item[:9]) if item.isdecimal() else 0
        for item in map(str.strip, items)
    ]


def _layer(source: dict[str, Any], base: str) -> MaterialLayer:
    maps: dict[str, Any] = {
        field: use for key, field in _MAPS.items() if (use := _texture(source.get(key), key, base))
    }
    given = {
        key
        for key, value in source.items()
        if value != "fallthrough" and (key not in _MAPS or _MAPS[key] in maps)
    }
    keep = tuple(
        field
        for field, keys in _GIVEN_BY.items()
        if given.isdisjoint(keys)
        and (source.get("defaultFallthrough") or "fallthrough" in map(source.get, keys))
    )
    alpha = _fraction(source.get("opacity"), 1.0)
    mode = (
        _MODES.get(str(source.get("opacityMapMode")), "auto") if "opacity_map" in maps else "opaque"
    )
    if source.get("opacityMap") == source.get("albedoMap"):
        maps.pop("opacity_map", None)
    material = Material(
        colour=(*_colour(source.get("albedo"), 1.0), alpha),
        metallic=1.0 if "metallic_map" in maps else _fraction(source.get("metallic"), 0.0),
        roughness=1.0 if "roughness_map" in maps else _fraction(source.get("roughness"), 1.0),
        emissive=(1, 1, 1) if "emissive_map" in maps else _colour(source.get("emissive"), 0.0),
        alpha_mode="blend" if alpha < 1 else mode,
        alpha_cutoff=_fraction(source.get("opacityCutoff"), 0.5),
        unlit=source.get("unlit") is True,
        double_sided=source.get("cullFaceMode") in ("CULL_NONE", "CULL_FRONT"),
        **maps,
    )
    return MaterialLayer(material, keep, _warnings(source))


def _warnings(source: dict[str, Any]) -> tuple[str, ...]:
    """Names each value of the wrong form."""
    return tuple(
        f"its material's {key} should be {form}"
        for keys, form, is_valid in _FORMS
        for key in keys
        if source.get(key) not in (None, "fallthrough") and not is_valid(source[key])
    )


def _texture(value: Any, key: str, base: str) -> TextureUse | None:
    second_set = isinstance(value, dict) and value.get("texCoord") == 1
    url = value.get("url") if isinstance(value, dict) else value
    if not isinstance(url, str) or url in ("", "fallthrough") or url.startswith("{"):
        return None
    colour = key in ("albedoMap", "emissiveMap")
    ref = AssetRef(urls.resolve(base, url), "colour" if colour else "data")
    channel = None if key == "opacityMap" else 0
    return TextureUse(ref, int(second_set), channel=channel, inverted=key == "glossMap")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e6 and math.isfinite(value)


def _fraction(value: Any, default: float) -> float:
    return float(min(max(value, 0), 1)) if _is_number(value) else default


def _channels(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        value = [value.get(name, value.get(name[0])) for name in ("red", "green", "blue")]
    usable = isinstance(value, list) and len(value) >= 3 and all(map(_is_number, value[:3]))
    return value if usable else None


def _is_reflectance(value: Any) -> bool:
    channels = _channels(value)
    return channels is not None and max(channels[:3]) <= _BRIGHTEST_ALBEDO


def _colour(value: Any, default: float) -> Rgb:
    if (channels := _channels(value)) is None:
        return default, default, default
    if channels[3:4] == [False]:
        return float(channels[0]), float(channels[1]), float(channels[2])
    return linear_rgb(channels)


_FORMS: tuple[tuple[Iterable[str], str, Callable[[Any], object]], ...] = (
    (("albedo",), "three numbers from 0 to 1", _is_reflectance),
    (("emissive",), "three numbers", _channels),
    (("opacity", "opacityCutoff", "metallic", "roughness"), "a number", _is_number),
    (("unlit",), "true or false", lambda value: isinstance(value, bool)),
    (("opacityMapMode",), f"one of {', '.join(_MODES)}", lambda value: str(value) in _MODES),
    (("cullFaceMode",), f"one of {', '.join(_CULL_MODES)}", _CULL_MODES.__contains__),
    (_MAPS, "a URL", lambda value: isinstance(value, str | dict)),
)
