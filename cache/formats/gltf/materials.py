"""glTF materials, and the images that they use."""

import math
from typing import Any

import numpy as np
from msgspec import convert, structs
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.assembly import Assembly
from worldbridge.cache.formats.gltf.document import Document, Json, extension
from worldbridge.cache.material import Material, TextureUse, Wrap
from worldbridge.cache.reference import AssetRef
from worldbridge.cache.texture import LINEAR_OF_BYTE, srgb_bytes

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_ALPHA_MODES = {"MASK": "mask", "BLEND": "blend"}
_NEAREST = 9728
_DIELECTRIC = 0.04


class Materials:
    def __init__(self, document: Document, assembly: Assembly) -> None:
        self._document, self._assembly = document, assembly
        self._embedded: dict[tuple[int, bool, bool], int | None] = {}

    def read(self, index: int | None) -> Material:
        source = {} if index is None else self._document.get("materials", index)
        pbr = source.get("pbrMetallicRoughness", {})
        strength = extension(source, "KHR_materials_emissive_strength") or {}
        ior = (extension(source, "KHR_materials_ior") or {}).get("ior", 1.5)
        fields = {
            "name": str(source.get("name", "")),
            "colour": pbr.get("baseColorFactor", (1, 1, 1, 1)),
            "metallic": pbr.get("metallicFactor", 1),
            "roughness": pbr.get("roughnessFactor", 1),
            "reflectance": min(abs(ior - 1) / (ior + 1) / 0.4, 1.0),
            "emissive": [
                channel * strength.get("emissiveStrength", 1)
                for channel in source.get("emissiveFactor", (0, 0, 0))
            ],
            "alpha_mode": _ALPHA_MODES.get(source.get("alphaMode", ""), "opaque"),
            "alpha_cutoff": source.get("alphaCutoff", 0.5),
            "unlit": extension(source, "KHR_materials_unlit") is not None,
            "double_sided": bool(source.get("doubleSided")),
            "normal_scale": source.get("normalTexture", {}).get("scale", 1),
            "occlusion_strength": source.get("occlusionTexture", {}).get("strength", 1),
        }
        material = structs.replace(
            convert(fields, Material),
            normal_map=self._use(source.get("normalTexture")),
            occlusion_map=self._use(source.get("occlusionTexture")),
            emissive_map=self._use(source.get("emissiveTexture"), colour=True),
        )
        if (glossy := extension(source, "KHR_materials_pbrSpecularGlossiness")) is not None:
            return self._from_glossy(material, glossy)
        packed = self._use(pbr.get("metallicRoughnessTexture"))
        colour_map = self._use(pbr.get("baseColorTexture"), colour=True)
        material = structs.replace(
            material, colour_map=colour_map, roughness_map=packed, metallic_map=packed
        )
        glass = (extension(source, "KHR_materials_transmission") or {}).get("transmissionFactor", 0)
        if glass > 0:
            *rgb, alpha = material.colour
            clear = (*rgb, alpha * (1 - 0.8 * min(glass, 1)))
            return structs.replace(material, colour=clear, alpha_mode="blend")
        return material

    def _from_glossy(self, material: Material, glossy: Json) -> Material:
        diffuse = np.array(glossy.get("diffuseFactor", (1, 1, 1, 1)), np.float32)
        specular = np.array(
            (*glossy.get("specularFactor", (1, 1, 1)), glossy.get("glossinessFactor", 1)), "f4"
        )
        diffuse_info, specular_info = map(
            glossy.get, ("diffuseTexture", "specularGlossinessTexture")
        )
        if specular_info:
            try:
                return self._repainted(material, diffuse, specular, diffuse_info, specular_info)
            except AssetError as error:
                self._document.reading.warn(str(error))
                specular[:3] = _DIELECTRIC
        colour, metallic = _metallic_of(diffuse, specular)
        return structs.replace(
            material,
            colour=tuple(colour.tolist()),
            metallic=float(metallic),
            roughness=float(1 - specular[3]),
            colour_map=self._use(diffuse_info, colour=True),
        )

    def _repainted(
        self,
        material: Material,
        diffuse: NDArray[Any],
        specular: NDArray[Any],
        diffuse_info: Json | None,
        specular_info: Json,
    ) -> Material:
        """With maps of colour, roughness and metalness, worked out texel by texel."""
        from PIL import Image

        from worldbridge.cache.formats.image import texture_of

        infos = [info for info in (diffuse_info, specular_info) if info]
        images = [self._decode(self._image_of(info)).convert("RGBA") for info in infos]
        size = min(max(i.width for i in images), 2048), min(max(i.height for i in images), 2048)
        texels = [np.asarray(image.resize(size)) for image in images]
        linear = [
            np.dstack([LINEAR_OF_BYTE[t[..., :3]], t[..., 3] / np.float32(255)]) for t in texels
        ]
        specular = specular * linear[-1]
        diffuse = diffuse * (linear[0] if diffuse_info else np.ones_like(specular))
        colour, metallic = _metallic_of(diffuse, specular)
        packed = np.dstack([metallic, 1 - specular[..., 3], metallic]).clip(0, 1) * 255 + 0.5
        pairs = (srgb_bytes(colour), True), (packed.astype(np.uint8), False)
        textures = [texture_of(Image.fromarray(pixels), srgb=srgb) for pixels, srgb in pairs]
        colour_map, packed_map = (
            self._sampled(infos[0], self._assembly.add_texture(texture)) for texture in textures
        )
        return structs.replace(
            material,
            colour=(1.0, 1.0, 1.0, 1.0),
            metallic=1.0,
            roughness=1.0,
            colour_map=colour_map,
            roughness_map=packed_map,
            metallic_map=packed_map,
        )

    def _use(self, info: Json | None, *, colour: bool = False) -> TextureUse | None:
        if not info or (index := self._image_of(info)) is None:
            return None
        image = self._document.get("images", index)
        use = structs.replace(self._sampled(info, -1), name=str(image.get("name", "")))
        if "uri" in image and not image["uri"].startswith("data:"):
            url = self._document.url_of(image)
            ref = AssetRef(url, "colour" if colour else "data", sharp=use.nearest)
            return structs.replace(use, source=ref)
        key = index, colour, use.nearest
        if key not in self._embedded:
            from worldbridge.cache.formats.image import texture_of

            try:
                texture = texture_of(self._decode(index), srgb=colour, sharp=use.nearest)
                self._embedded[key] = self._assembly.add_texture(texture)
            except AssetError as error:
                self._document.reading.warn(f"images[{index}]: {error}")
                self._embedded[key] = None
        number = self._embedded[key]
        return None if number is None else structs.replace(use, source=number)

    def _image_of(self, info: Json) -> int | None:
        texture = self._document.get("textures", info["index"])
        better = extension(texture, "KHR_texture_basisu") or extension(texture, "EXT_texture_webp")
        index: int | None = (better or texture).get("source")
        return index

    def _decode(self, index: int | None) -> Any:
        from worldbridge.cache.formats.image import decode

        document = self._document
        image = document.get("images", index)
        if "uri" in image:
            return decode(document.reading.read(document.url_of(image))[0], document.reading.limits)
        return decode(bytes(document.view(image["bufferView"])), document.reading.limits)

    def _sampled(self, info: Json, source: int) -> TextureUse:
        texture = self._document.get("textures", info["index"])
        sampler = self._document.get("samplers", texture["sampler"]) if "sampler" in texture else {}
        moved = extension(info, "KHR_texture_transform") or {}
        (su, sv), (ou, ov) = moved.get("scale", (1, 1)), moved.get("offset", (0, 0))
        cos, sin = math.cos(moved.get("rotation", 0)), math.sin(moved.get("rotation", 0))
        wrap_u, wrap_v = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
        return TextureUse(
            source,
            uv_set=int(moved.get("texCoord", info.get("texCoord", 0)) == 1),
            transform=(cos * su, sin * sv, float(ou), -sin * su, cos * sv, float(ov)),
            wrap=(wrap_u, wrap_v),
            nearest=sampler.get("magFilter") == _NEAREST,
        )


def _metallic_of(diffuse: NDArray[Any], specular: NDArray[Any]) -> tuple[Any, Any]:
    """The base colour and metalness that reflect as much diffusely and head-on."""
    weights = np.array([0.299, 0.587, 0.114], np.float32)
    dull, shiny = (np.sqrt(colour[..., :3] ** 2 @ weights) for colour in (diffuse, specular))
    kept = (1 - specular[..., :3].max(axis=-1)) / (1 - _DIELECTRIC)
    b = dull * kept + shiny - 2 * _DIELECTRIC
    root = np.sqrt(np.maximum(b * b - 4 * _DIELECTRIC * (_DIELECTRIC - shiny), 0))
    metallic = np.where(shiny < _DIELECTRIC, 0, np.clip((root - b) / (2 * _DIELECTRIC), 0, 1))
    m = metallic[..., None]
    as_dielectric = diffuse[..., :3] * kept[..., None] / np.maximum(1 - m, 1e-4)
    as_metal = (specular[..., :3] - _DIELECTRIC * (1 - m)) / np.maximum(m, 1e-4)
    rgb = np.clip(as_dielectric * (1 - m * m) + as_metal * m * m, 0, 1)
    return np.concatenate([rgb, diffuse[..., 3:]], axis=-1), metallic
