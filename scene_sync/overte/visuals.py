"""What each type of Overte entity draws, as fields of an `Entity`."""

import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import ONE, ZERO, Vec3
from worldbridge.cache.types.material import Material, TextureUse, laid_over
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import (
    MaterialOverride,
    ModelRef,
    Placeholder,
    Playback,
    Shape,
)
from worldbridge.scene_sync.overte import lighting, lines, material_entities, panels, particles
from worldbridge.scene_sync.overte.appearance import asset_at, rgba_of
from worldbridge.scene_sync.overte.properties import Properties

Fields = dict[str, Any]


class VisualInput(NamedTuple):
    values: Properties
    size: Vec3
    base: str
    """The URL that its references are relative to."""
    overrides: Sequence[MaterialOverride]
    """From Material entities, lowest first."""
    runs_scripts: bool
    warn: Callable[[str], None]


_SHAPES = {
    "triangle": Shape("prism", 3),
    "quad": Shape("plane"),
    "hexagon": Shape("prism", 6),
    "octagon": Shape("prism", 8),
    "circle": Shape("disc"),
    "cube": Shape("box"),
    "sphere": Shape("sphere"),
    "tetrahedron": Shape("tetrahedron"),
    "octahedron": Shape("octahedron"),
    "dodecahedron": Shape("dodecahedron"),
    "icosahedron": Shape("icosahedron"),
    "cone": Shape("cone"),
    "cylinder": Shape("cylinder"),
}
# Ours are inscribed in a sphere; Overte's fill their box.
_ENLARGEMENTS = {"tetrahedron": 3**0.5, "dodecahedron": 1.070466, "icosahedron": 1.175571}
_DATA_MAP = re.compile("normal|bump|rough|gloss|metal|specular|occlusion", re.IGNORECASE)
_SIZELESS = ("Script",)
_WHITE = (1.0, 1.0, 1.0, 1.0)
_ROUGHNESS = 0.9
_FRAME_RATE = 30


def is_supported(kind: str) -> bool:
    return kind in _VISUALS


def visual_fields(kind: str, given: VisualInput) -> Fields:
    if kind in _VISUALS:
        return _VISUALS[kind](given)
    return {} if kind in _SIZELESS else {"geometry": Placeholder()}


def _shape(given: VisualInput) -> Fields:
    values = given.values
    name = values["shape"]
    shape = _SHAPES.get(name, _SHAPES["sphere"])
    if name == "torus":
        shape = Shape("torus", ratio=min(max(values["innerRadius"], 0.01), 0.5))
    colour = rgba_of(values["color"], values["alpha"])
    flat = name in ("quad", "circle")
    material = _plain(colour[3] < 1, values["unlit"], flat, values["renderLayer"] != "world")
    fields = {"geometry": shape, "material": material, "colour": colour}
    if name in _ENLARGEMENTS:
        fields["size"] = maths.scaled(given.size, _ENLARGEMENTS[name])
    if not given.overrides:
        return fields
    size: Any = fields.get("size", given.size)
    return _overlaid(fields, material_entities.fitted(given.overrides, values, size))


@lru_cache
def _plain(blended: bool, unlit: bool, flat: bool, on_top: bool) -> Material:
    return Material(
        roughness=_ROUGHNESS,
        alpha_mode="blend" if blended else "opaque",
        unlit=unlit,
        double_sided=flat,
        on_top=on_top,
    )


def _overlaid(fields: Fields, overrides: Sequence[MaterialOverride]) -> Fields:
    """A shape has one part, which every override covers, whatever it names."""
    material = structs.replace(fields["material"], colour=fields["colour"])
    for layer in overrides:
        material = laid_over(layer.material, layer.keep, material)
    return fields | {"material": material, "colour": _WHITE}


def _material_sample(given: VisualInput) -> Fields:
    """A Material entity with no parent shows itself on a ball."""
    if given.values["parentID"] or not given.overrides:
        return {}
    ball = {"geometry": _SHAPES["sphere"], "material": Material(), "colour": _WHITE}
    return _overlaid(ball, given.overrides)


def _model(given: VisualInput) -> Fields:
    values = given.values
    if not values["modelURL"].strip():
        return {"geometry": Placeholder()}
    geometry = ModelRef(
        asset_at(given.base, values["modelURL"], "model"),
        "pivot" if values["useOriginalPivot"] else "box",
        materials=material_entities.fitted(given.overrides, values, given.size),
        textures=_texture_overrides(given) if values["textures"].strip() else (),
    )
    if not (values["animation.running"] and values["animation.url"]):
        return {"geometry": geometry}
    playback = Playback(speed=values["animation.fps"] / _FRAME_RATE, loop=values["animation.loop"])
    return {"geometry": geometry, "playback": playback}


def _texture_overrides(given: VisualInput) -> tuple[tuple[str, AssetRef], ...]:
    try:
        named = json.loads(given.values["textures"]).items()
    except (ValueError, AttributeError, RecursionError):
        label = given.values["name"] or "a Model entity"
        given.warn(f"{label}: its textures are not a JSON object, so they are ignored")
        return ()
    return tuple(
        (name, asset_at(given.base, url, "data" if _DATA_MAP.search(name) else "colour"))
        for name, url in named
        if isinstance(url, str) and url and (name + url).isprintable()
    )


def _image(given: VisualInput) -> Fields:
    values = given.values
    if not values["imageURL"].strip():
        return {}
    colour = rgba_of(values["color"], values["alpha"])
    crop = values["subImage"] if max(values["subImage"][2:]) > 0 else None
    image = asset_at(given.base, values["imageURL"], "colour")
    picture = TextureUse(image, wrap=("clamp", "clamp"), crop=crop)
    material = structs.replace(
        _plain(False, values["emissive"], True, values["renderLayer"] != "world"),
        alpha_mode="blend" if colour[3] < 1 else "auto",
        colour_map=picture,
    )
    quad = Shape("quad", keep_aspect=values["keepAspectRatio"])
    return {"geometry": quad, "material": material, "colour": colour}


def _line(given: VisualInput) -> Fields:
    return {
        "geometry": lines.line_of(given.values),
        "material": Material(unlit=True),
        "colour": rgba_of(given.values["color"], 1.0),
        "size": ONE,
        "offset": ZERO,
    }


def _ribbon(given: VisualInput) -> Fields:
    values = given.values
    url = values["textures"].strip()
    material = Material(
        unlit=True,
        double_sided=True,
        alpha_mode="add" if values["glow"] else "auto",
        colour_map=TextureUse(asset_at(given.base, url, "colour")) if url else None,
    )
    return {
        "geometry": lines.ribbon_of(values),
        "material": material,
        "size": ONE,
        "offset": ZERO,
    }


def _grid(given: VisualInput) -> Fields:
    values = given.values
    return {
        "geometry": lines.grid_of(values, given.size),
        "material": Material(unlit=True, alpha_mode="blend"),
        "colour": rgba_of(values["color"], values["alpha"]),
        "size": ONE,
    }


_VISUALS: dict[str, Callable[[VisualInput], Fields]] = {
    **dict.fromkeys(("Box", "Sphere", "Shape"), _shape),
    "Model": _model,
    "Material": _material_sample,
    "Text": lambda given: panels.text_fields(given.values),
    "Web": lambda given: panels.web_fields(given.values, given.size),
    "Image": _image,
    "Line": _line,
    "PolyLine": _ribbon,
    "Grid": _grid,
    "ParticleEffect": lambda given: {"emitter": particles.emitter_of(given.values, given.base)},
    "Light": lambda given: {"light": lighting.light_of(given.values)},
    "Zone": lambda given: {"zone": lighting.zone_of(given.values, given.base, given.runs_scripts)},
    **dict.fromkeys(("Empty", "Sound"), lambda _: {}),
}
