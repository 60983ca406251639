"""Reads Collada's materials. trimesh would open their images itself, and misread transparency."""

from typing import Any
from urllib.parse import unquote

from collada.material import Map
from trimesh.visual.material import PBRMaterial

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.phong import as_written, roughness_of, texture_beside
from worldbridge.cache.types.material import linear_rgb
from worldbridge.cache.types.reference import AssetRef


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
            baseColorTexture=_image(effect.diffuse, url),
            emissiveFactor=(1, 1, 1) if isinstance(effect.emission, Map) else glow,
            emissiveTexture=_image(effect.emission, url),
            metallicFactor=0.0,
            roughnessFactor=roughness_of(shininess),
            alphaMode="MASK" if isinstance(effect.transparent, Map) else None,
        )
        if effect.bumpmap is not None:
            context.warn("its bump maps are not read")
    return materials


def _image(value: Any, url: str) -> AssetRef | None:
    if not isinstance(value, Map):
        return None
    path = unquote(value.sampler.surface.image.path).strip().removeprefix("file://")
    return texture_beside(url, path, colour=True)


def _alpha(effect: Any) -> float:
    if not isinstance(effect.transparent, tuple):
        return 1.0
    amount = effect.transparency if isinstance(effect.transparency, float) else 1.0
    *rgb, alpha = effect.transparent
    opacity = 1 - amount * sum(rgb) / 3 if effect.opaque_mode == "RGB_ZERO" else amount * alpha
    # Exporters disagree on which way the amount runs, and none means its model to be invisible.
    return float(opacity) if opacity > 0 else 1.0
