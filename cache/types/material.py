"""How a surface looks: glTF's metallic-roughness model, in linear colour."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from worldbridge.cache.types.reference import AssetRef

Rgb = tuple[float, float, float]
Rgba = tuple[float, float, float, float]
Wrap = Literal["repeat", "clamp", "mirror"]
AlphaMode = Literal["opaque", "mask", "blend", "add", "multiply", "auto"]
"""`auto` becomes opaque, mask or blend, to suit the texture that gives the alpha."""


class TextureUse(Struct, frozen=True, gc=False, omit_defaults=True):
    """A texture and how to sample it. UV (0, 0) is the image's top left corner."""

    source: int | AssetRef
    """An index into the model's own textures, or a separate image."""
    uv_set: int = 0
    transform: tuple[float, float, float, float, float, float] = (1, 0, 0, 0, 1, 0)
    """(a, b, c, d, e, f): u' = au + bv + c, v' = du + ev + f."""
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    nearest: bool = False
    channel: int | None = None
    """For a map of one quantity, the channel that holds it, if not the usual one."""
    inverted: bool = False
    """A roughness map that holds gloss."""
    name: str = ""
    """What the model calls it, for overrides."""
    crop: tuple[int, int, int, int] | None = None
    """The part of the original image to use: left, top, width and height, in its pixels.

    A width or height of 0 is the whole of it. The scene turns this into `transform`.
    """


class Projection(Struct, frozen=True, gc=False):
    """Takes the coordinates of a material's maps from where a point is, instead of from its UVs."""

    matrix: tuple[float, ...]
    """Three rows of four, from the point to (u, v, w).

    In a component, the point is in a unit box that stands for the entity's size. The scene makes
    it start from each mesh.
    """
    triplanar: bool = False
    """Whether the maps are laid along all three axes, and blended by the way the surface faces."""


class Material(Struct, frozen=True, gc=False, omit_defaults=True):
    """Each map multiplies its factor."""

    name: str = ""
    colour: Rgba = (1.0, 1.0, 1.0, 1.0)
    metallic: float = 0.0
    roughness: float = 0.5
    reflectance: float = 0.5
    """A dielectric reflects 0.16 × reflectance² head-on."""
    emissive: Rgb = (0.0, 0.0, 0.0)
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = 0.5
    unlit: bool = False
    double_sided: bool = False
    colour_map: TextureUse | None = None
    opacity_map: TextureUse | None = None
    """Alpha or, in an image without any, red. It multiplies the colour map's alpha."""
    roughness_map: TextureUse | None = None
    """Green."""
    metallic_map: TextureUse | None = None
    """Blue."""
    occlusion_map: TextureUse | None = None
    """Red."""
    normal_map: TextureUse | None = None
    emissive_map: TextureUse | None = None
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    waves: float = 0.0
    """Above 0 the surface is water, and this is how choppy: 1 is a breezy lake."""
    on_top: bool = False
    """Blended over everything else, with no depth test or fog: captions and the menu's rays."""
    tinted: bool = True
    """The entity's own colour multiplies it."""
    glyphs: bool = False
    """The colour map's red is a distance field, filled where it is above `alpha_cutoff`."""
    hollow: bool = False
    """The glyphs themselves, where the field is above one half, are left out."""
    projection: Projection | None = None


MAP_FIELDS = (
    "colour_map",
    "opacity_map",
    "roughness_map",
    "metallic_map",
    "occlusion_map",
    "normal_map",
    "emissive_map",
)
WITHOUT_MAP: dict[str, dict[str, Any]] = {
    "emissive_map": {"emissive": (0.0, 0.0, 0.0)},
    "metallic_map": {"metallic": 0.0},
}
"""For a missing map. Alone, its factor would make a surface glow white, or turn to metal."""


def texture_uses(material: Material) -> list[TextureUse]:
    return [use for field in MAP_FIELDS if (use := getattr(material, field)) is not None]


def laid_over(top: Material, keep: tuple[str, ...], below: Material) -> Material:
    """Returns `top`, with the name and the `keep` fields of the material that it covers."""
    return structs.replace(top, name=below.name, **{name: getattr(below, name) for name in keep})


def to_linear(value: float) -> float:
    """Decodes one sRGB channel."""
    return max(value, 0.0) / 12.92 if value <= 0.04045 else float(((value + 0.055) / 1.055) ** 2.4)


def linear_rgb(srgb: Sequence[float]) -> Rgb:
    return to_linear(srgb[0]), to_linear(srgb[1]), to_linear(srgb[2])
