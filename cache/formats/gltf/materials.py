"""glTF materials, and the images that they use."""

import math
import struct
from typing import Any

import numpy as np
from msgspec import convert, structs
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.gltf.document import Document
from worldbridge.cache.formats.gltf.fields import Fields
from worldbridge.cache.formats.gltf.vrm import is_toon
from worldbridge.cache.types.material import Material, TextureUse, Wrap
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import LINEAR_OF_BYTE, srgb_bytes

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_ALPHA_MODES = {"MASK": "mask", "BLEND": "blend"}
_BETTER_IMAGES = ("KHR_texture_basisu", "EXT_texture_webp")
_UNSHOWN_EFFECTS = {
    "clearcoat": "clearcoatFactor",
    "sheen": "sheenColorFactor",
    "iridescence": "iridescenceFactor",
    "anisotropy": "anisotropyStrength",
}
"""Each is an extension `KHR_materials_...`, with the field that is zero while it is off."""
_OFF = (None, 0, [0, 0, 0])
_NEAREST = 9728
_DIELECTRIC = 0.04


class Materials:
    def __init__(self, document: Document, builder: ModelBuilder) -> None:
        self._document, self._builder = document, builder
        self._embedded: dict[tuple[str, bool, bool], int | None] = {}

    def read(self, index: int | None) -> Material:
        source = Fields.at(self._document, "materials", index)
        for effect, strength in _UNSHOWN_EFFECTS.items():
            if source.extension(f"KHR_materials_{effect}").get(strength) not in _OFF:
                self._document.context.warn(f"its materials are shown without their {effect}")
        pbr = source.part("pbrMetallicRoughness")
        normal, occlusion = source.part("normalTexture"), source.part("occlusionTexture")
        glow = source.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
        ior = abs(source.extension("KHR_materials_ior").number("ior", 1.5))
        fields = {
            "name": source.text("name"),
            "colour": pbr.numbers("baseColorFactor", 1, 1, 1, 1),
            "metallic": pbr.number("metallicFactor", 1),
            "roughness": pbr.number("roughnessFactor", 1),
            "reflectance": min(abs(ior - 1) / (ior + 1) / 0.4, 1.0),
            "emissive": [channel * glow for channel in source.numbers("emissiveFactor", 0, 0, 0)],
            "alpha_mode": _ALPHA_MODES.get(source.text("alphaMode"), "opaque"),
            "alpha_cutoff": source.number("alphaCutoff", 0.5),
            "unlit": bool(source.extension("KHR_materials_unlit")),
            "double_sided": bool(source.get("doubleSided")),
            "normal_scale": normal.number("scale", 1),
            "occlusion_strength": occlusion.number("strength", 1),
        }
        if is_toon(self._document, index):
            fields |= {"unlit": False, "metallic": 0.0, "roughness": 1.0, "reflectance": 0.0}
        glowing = source.part("emissiveTexture")
        material = structs.replace(
            convert(fields, Material),
            normal_map=self._use(normal),
            occlusion_map=self._use(occlusion),
            emissive_map=self._use(glowing, colour=True),
        )
        if glowing and not material.emissive_map:  # or the whole surface would glow
            material = structs.replace(material, emissive=(0.0, 0.0, 0.0))
        if glossy := source.extension("KHR_materials_pbrSpecularGlossiness"):
            return self._from_glossy(material, glossy)
        packed = self._use(pbr.part("metallicRoughnessTexture"))
        colour_map = self._use(pbr.part("baseColorTexture"), colour=True)
        material = structs.replace(
            material, colour_map=colour_map, roughness_map=packed, metallic_map=packed
        )
        glass = source.extension("KHR_materials_transmission").number("transmissionFactor", 0)
        if glass > 0:
            *rgb, alpha = material.colour
            clear = (*rgb, alpha * (1 - 0.8 * min(glass, 1)))
            return structs.replace(material, colour=clear, alpha_mode="blend")
        return material

    def _from_glossy(self, material: Material, glossy: Fields) -> Material:
        """Converts a specular-glossiness material to metallic-roughness."""
        diffuse = np.array(glossy.numbers("diffuseFactor", 1, 1, 1, 1), np.float32)
        specular = np.array(
            (*glossy.numbers("specularFactor", 1, 1, 1), glossy.number("glossinessFactor", 1)), "f4"
        )
        diffuse_info, specular_info = map(
            glossy.part, ("diffuseTexture", "specularGlossinessTexture")
        )
        if specular_info:
            try:
                return self._with_converted_maps(
                    material, diffuse, specular, diffuse_info, specular_info
                )
            except AssetError as error:
                self._document.context.warn(str(error))
                specular[:3] = _DIELECTRIC
        colour, metallic = _metallic_of(diffuse, specular)
        return structs.replace(
            material,
            colour=tuple(colour.tolist()),
            metallic=float(metallic),
            roughness=float(1 - specular[3]),
            colour_map=self._use(diffuse_info, colour=True),
        )

    def _with_converted_maps(
        self,
        material: Material,
        diffuse: NDArray[Any],
        specular: NDArray[Any],
        diffuse_info: Fields,
        specular_info: Fields,
    ) -> Material:
        """Converts specular-glossiness maps to colour, roughness and metalness, texel by texel."""
        from PIL import Image

        from worldbridge.cache.processing.resample import texture_of

        infos = [info for info in (diffuse_info, specular_info) if info]
        images = [self._first_decoded(info).convert("RGBA") for info in infos]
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
        sharp = self._sampled(infos[0], -1).nearest
        textures = [texture_of(Image.fromarray(p), srgb=srgb, sharp=sharp) for p, srgb in pairs]
        colour_map, packed_map = (
            self._sampled(infos[0], self._builder.add_texture(texture)) for texture in textures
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

    def _use(self, info: Fields, *, colour: bool = False) -> TextureUse | None:
        images = _images_of(info)
        for position, image in enumerate(images):
            use = structs.replace(self._sampled(info, -1), name=image.text("name"))
            source: int | AssetRef | None
            if all(map(_is_separate, images[position:])):
                source = self._separate(images[position:], colour, use.nearest)
            else:
                source = self._embed(image, colour, use.nearest)
            if source is not None:
                return structs.replace(use, source=source)
        return None

    def _separate(self, images: list[Fields], colour: bool, sharp: bool) -> AssetRef | None:
        try:
            url, *others = (self._url_of(image) for image in images)
        except AssetError as error:
            self._document.context.warn(f"{images[0].path}: {error}")
            return None
        return AssetRef(
            url, "colour" if colour else "data", alternatives=tuple(others), sharp=sharp
        )

    def _embed(self, image: Fields, colour: bool, sharp: bool) -> int | None:
        from worldbridge.cache.processing.resample import texture_of

        key = image.path, colour, sharp
        if key not in self._embedded:
            self._embedded[key] = None
            if (decoded := self._decode(image, colour)) is not None:
                texture = texture_of(decoded, srgb=colour, sharp=sharp)
                self._embedded[key] = self._builder.add_texture(texture)
        return self._embedded[key]

    def _first_decoded(self, info: Fields) -> Any:
        for image in _images_of(info):
            if (decoded := self._decode(image)) is not None:
                return decoded
        raise AssetError(f"{info.path} has no image to show")

    def _decode(self, image: Fields, colour: bool = True) -> Any:
        """Decodes an image. If that fails, it warns and returns None."""
        from worldbridge.cache.formats.image import decode

        context = self._document.context
        try:
            if image.text("uri"):
                data, _ = context.read(self._url_of(image))
            else:
                data = bytes(self._document.view(image.get("bufferView")))
            return decode(data, context.limits, srgb=colour)
        except (AssetError, KeyError, TypeError, ValueError, struct.error) as error:
            context.warn(f"{image.path}: {error}")
            return None

    def _url_of(self, image: Fields) -> str:
        return self._document.url_of({"uri": image.text("uri")})

    def _sampled(self, info: Fields, source: int) -> TextureUse:
        sampler = info.follow("index", "textures").follow("sampler", "samplers")
        moved = info.extension("KHR_texture_transform")
        (su, sv), (ou, ov) = moved.numbers("scale", 1, 1), moved.numbers("offset", 0, 0)
        cos, sin = math.cos(moved.number("rotation", 0)), math.sin(moved.number("rotation", 0))
        wrap_u, wrap_v = (_WRAPS.get(sampler.whole(key, 0), "repeat") for key in ("wrapS", "wrapT"))
        return TextureUse(
            source,
            uv_set=moved.whole("texCoord", info.whole("texCoord", 0)),
            transform=(cos * su, sin * sv, ou, -sin * su, cos * sv, ov),
            wrap=(wrap_u, wrap_v),
            nearest=sampler.get("magFilter") == _NEAREST,
        )


def _images_of(info: Fields) -> list[Fields]:
    """Returns a texture's images: the preferred one, and then its fallbacks."""
    texture = info.follow("index", "textures")
    owners = (*map(texture.extension, _BETTER_IMAGES), texture)
    return [image for owner in owners if (image := owner.follow("source", "images"))]


def _is_separate(image: Fields) -> bool:
    return bool(uri := image.text("uri")) and not uri.startswith("data:")


def _metallic_of(diffuse: NDArray[Any], specular: NDArray[Any]) -> tuple[Any, Any]:
    """Returns the base colour and metalness that match a diffuse and a specular colour."""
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
