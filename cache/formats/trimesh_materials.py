"""Converts trimesh's materials, and the images that they hold."""

from typing import Any

from msgspec import structs
from trimesh.visual.color import DEFAULT_COLOR
from trimesh.visual.material import PBRMaterial

from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.phong import roughness_of
from worldbridge.cache.types.material import AlphaMode, Material, TextureUse, linear_rgb

PLAIN = Material(colour=(0.6, 0.6, 0.6, 1.0), roughness=0.7, double_sided=True)
"""For geometry with no colours of its own."""
_ALPHA_MODES: dict[str | None, AlphaMode] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}


class Materials:
    """Converts materials for one model, and adds each image to it once."""

    def __init__(self, builder: ModelBuilder) -> None:
        self._builder = builder
        self._uses: dict[tuple[int, bool], TextureUse | None] = {}

    def convert(self, source: Any) -> Material:
        """Returns our material. It is double-sided, because trimesh does not keep to a winding."""
        material = self._pbr(source) if isinstance(source, PBRMaterial) else self._simple(source)
        return structs.replace(material, name=str(source.name or ""), double_sided=True)

    def _pbr(self, source: Any) -> Material:
        """Reads the factors as glTF does: colours are linear, and a missing factor is 1."""
        factor, glow = source.baseColorFactor, source.emissiveFactor
        colour = (1.0, 1.0, 1.0, 1.0) if factor is None else tuple((factor / 255).tolist())
        packed = self._use(source.metallicRoughnessTexture, srgb=False)
        return Material(
            colour=colour,
            metallic=1.0 if source.metallicFactor is None else source.metallicFactor,
            roughness=1.0 if source.roughnessFactor is None else source.roughnessFactor,
            emissive=(0.0, 0.0, 0.0) if glow is None else tuple(glow.tolist()),
            alpha_mode=_ALPHA_MODES.get(source.alphaMode, "blend" if colour[3] < 1 else "opaque"),
            alpha_cutoff=0.5 if source.alphaCutoff is None else source.alphaCutoff,
            colour_map=self._use(source.baseColorTexture, srgb=True),
            emissive_map=self._use(source.emissiveTexture, srgb=True),
            normal_map=self._use(source.normalTexture, srgb=False),
            occlusion_map=self._use(source.occlusionTexture, srgb=False),
            roughness_map=packed,
            metallic_map=packed,
        )

    def _simple(self, source: Any) -> Material:
        colour_map = self._use(source.image, srgb=True)
        *rgb, alpha = (source.diffuse / 255).tolist()
        if colour_map and (source.diffuse == DEFAULT_COLOR).all():
            rgb = [1.0, 1.0, 1.0]  # trimesh's grey stands for no colour, and would darken the image
        return Material(
            colour=(*linear_rgb(rgb), alpha),
            roughness=roughness_of(source.glossiness),
            alpha_mode="blend" if alpha < 1 else "auto" if colour_map else "opaque",
            colour_map=colour_map,
        )

    def _use(self, image: Any, *, srgb: bool) -> TextureUse | None:
        if image is None:
            return None
        if isinstance(image, TextureUse):  # one of our loaders named a file in place of the image
            return image
        from worldbridge.cache.processing.resample import texture_of

        key, context = (id(image), srgb), self._builder.context
        if key not in self._uses:
            self._uses[key] = None
            try:
                context.limits.check(
                    "texture_side", max(image.size), "an image is {} pixels across"
                )
                pixels = image.convert("RGBA" if image.has_transparency_data else "RGB")
            except (OSError, SyntaxError, ValueError) as error:
                context.warn(f"an image was left out: {error}")
            else:
                number = self._builder.add_texture(texture_of(pixels, srgb=srgb))
                self._uses[key] = TextureUse(number)
        return self._uses[key]
