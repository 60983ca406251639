"""Turns a material into trimesh's, which has one set of UVs for all of its maps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from trimesh.visual.material import PBRMaterial

from worldbridge.cache.types.material import MAP_FIELDS, Material, TextureUse, texture_uses
from worldbridge.cache.types.texture import Texture
from worldbridge.export.images import Images, Map

_ALPHA_MODES = {"opaque": "OPAQUE", "auto": "OPAQUE", "mask": "MASK"}


def main_map(material: Material) -> TextureUse | None:
    """Returns the map whose UVs are exported, which is the colour map if there is one."""
    return next(iter(texture_uses(material)), None)


def with_one_set_of_uvs(material: Material, warn: Callable[[str], None]) -> Material:
    """Drops the maps that lie differently on the surface from the main one."""
    main = main_map(material)
    dropped: dict[str, Any] = {
        name: None
        for name in MAP_FIELDS
        if main and (use := getattr(material, name))
        if (use.uv_set, use.transform) != (main.uv_set, main.transform)
    }
    if dropped:
        warn(f"material '{material.name}' loses maps with UVs of their own: {', '.join(dropped)}")
    # Alone, a map's factor would make a surface glow white, or turn to metal.
    if "emissive_map" in dropped:
        dropped["emissive"] = 0.0, 0.0, 0.0
    if "metallic_map" in dropped:
        dropped["metallic"] = 0.0
    return replace(material, **dropped)


def pbr_material(material: Material, textures: Sequence[Texture], images: Images) -> PBRMaterial:
    def found(use: TextureUse | None) -> Map | None:
        return (textures[use.source], use) if use and isinstance(use.source, int) else None

    return PBRMaterial(
        name=material.name or None,
        baseColorFactor=np.clip(np.array(material.colour, float), 0, 1),
        metallicFactor=float(material.metallic),
        roughnessFactor=float(material.roughness),
        emissiveFactor=np.maximum(material.emissive, 0) / max(*material.emissive, 1.0),
        alphaMode=_ALPHA_MODES.get(material.alpha_mode, "BLEND"),
        alphaCutoff=float(material.alpha_cutoff) if material.alpha_mode == "mask" else None,
        doubleSided=material.double_sided,
        baseColorTexture=images.colour(found(material.colour_map), found(material.opacity_map)),
        metallicRoughnessTexture=images.quantities(
            None, found(material.roughness_map), found(material.metallic_map)
        ),
        occlusionTexture=images.quantities(found(material.occlusion_map), None, None),
        normalTexture=images.whole(found(material.normal_map)),
        emissiveTexture=images.whole(found(material.emissive_map)),
    )
