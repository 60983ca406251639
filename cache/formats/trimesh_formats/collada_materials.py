"""Reads Collada's materials. trimesh would open their images itself, and misread transparency."""

import math
from typing import Any
from urllib.parse import unquote

from collada.material import Map
from trimesh.visual.material import PBRMaterial

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.phong import as_written, roughness_of, texture_beside
from worldbridge.cache.formats.text_numbers import leading_number
from worldbridge.cache.types.material import TextureUse, linear_rgb

_NOT_READ = ("rotateUV", "rotateFrame", "mirrorU", "mirrorV", "translateFrameU", "translateFrameV")


def materials_of(document: Any, url: str, context: LoadContext) -> dict[str, Any]:
    """Returns a trimesh material for each id. Colours are sRGB, unless Blender wrote them."""
    tools = " ".join(author.authoring_tool or "" for author in document.assetInfo.contributors)
    to_linear = as_written if "blender" in tools.lower() else linear_rgb
    materials = {}
    for material in document.materials:
        effect = material.effect
        diffuse = to_linear(effect.diffuse) if isinstance(effect.diffuse, tuple) else (1, 1, 1)
        glow = to_linear(effect.emission) if isinstance(effect.emission, tuple) else (0, 0, 0)
        shininess = effect.shininess if isinstance(effect.shininess, float) else 0.0
        materials[material.id] = PBRMaterial(
            name=material.name or material.id,
            baseColorFactor=[min(float(value), 1.0) for value in (*diffuse, _alpha(effect))],
            baseColorTexture=_texture(effect.diffuse, url, context),
            emissiveFactor=(1, 1, 1) if isinstance(effect.emission, Map) else glow,
            emissiveTexture=_texture(effect.emission, url, context),
            metallicFactor=0.0,
            roughnessFactor=roughness_of(shininess),
            alphaMode="MASK" if isinstance(effect.transparent, Map) else None,
        )
        if effect.bumpmap is not None:
            context.warn("its bump maps are not read")
    return materials


def _texture(value: Any, url: str, context: LoadContext) -> TextureUse | None:
    if not isinstance(value, Map):
        return None
    path = unquote(value.sampler.surface.image.path).strip().removeprefix("file://")
    maya = {
        node.tag.rpartition("}")[2]: (node.text or "").strip()
        for node in value.xmlnode.iterfind("{*}extra/{*}technique/{*}*")
    }
    if any(_number(maya, name, 0, context) for name in _NOT_READ):
        context.warn("its textures' rotation, mirroring and frame offsets are not read")
    su, sv = (_number(maya, f"repeat{axis}", 1, context) for axis in "UV")
    ou, ov = (_number(maya, f"offset{axis}", 0, context) for axis in "UV")
    # Collada's V runs up the image, and ours runs down.
    transform = (su, 0, ou, 0, sv, 1 - sv - ov)
    return TextureUse(texture_beside(url, path, colour=True), transform=transform)


def _number(fields: dict[str, str], name: str, default: float, context: LoadContext) -> float:
    """Reads one of Maya's placement values, which may be a Boolean."""
    text = fields.get(name) or str(default)
    number = {"true": 1.0, "false": 0.0}.get(text.lower(), leading_number(text))
    if math.isfinite(number):
        return number
    context.warn(f"a texture's {name} is not a number, and is not read")
    return default


def _alpha(effect: Any) -> float:
    if not isinstance(effect.transparent, tuple):
        return 1.0
    amount = effect.transparency if isinstance(effect.transparency, float) else 1.0
    *rgb, alpha = effect.transparent
    opacity = 1 - amount * sum(rgb) / 3 if effect.opaque_mode == "RGB_ZERO" else amount * alpha
    # Exporters disagree on which way the amount runs, and none means its model to be invisible.
    return float(opacity) if opacity > 0 else 1.0
