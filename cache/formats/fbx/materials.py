"""FBX materials: Lambert and Phong, and the physical ones of Blender, Maya and 3ds Max."""

import base64
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx.objects import Object
from worldbridge.cache.formats.phong import as_written, roughness_of, texture_beside
from worldbridge.cache.types.material import Material, TextureUse, linear_rgb
from worldbridge.cache.types.reference import AssetRef

# By the last part of the property that a texture is connected to.
_SLOTS = {
    "colour_map": ("diffusecolor", "tex_color_map", "basecolor", "base_color_map"),
    "opacity_map": ("transparentcolor", "transparencyfactor", "opacity_map"),
    "normal_map": ("normalmap", "tex_normal_map", "normalcamera", "norm_map"),
    "emissive_map": ("emissivecolor", "tex_emissive_map", "emit_color_map"),
    "roughness_map": ("shininessexponent", "tex_roughness_map", "roughness_map"),
    "metallic_map": ("reflectionfactor", "tex_metallic_map", "metalness_map"),
    "occlusion_map": ("tex_ao_map", "ao_map"),
}
_FIELDS = {slot: field for field, slots in _SLOTS.items() for slot in slots}


class Materials:
    def __init__(
        self, objects: dict[int, Object], url: str, blender: bool, builder: ModelBuilder
    ) -> None:
        self._url, self._builder = url, builder
        self._blender = blender
        self._materials: dict[object, Material] = {}
        self._textures: dict[tuple[bytes, bool], int | None] = {}
        self._embedded = {
            key: content
            for video in objects.values()
            if video.record.name == "Video" and (content := _content(video, builder.context))
            for key in (video, *_paths(video))
        }

    def get(self, source: Object | None, uv_names: Mapping[str, int]) -> Material:
        """Returns a material, for a mesh whose UV sets have these names."""
        if source is None:
            return Material(colour=(0.6, 0.6, 0.6, 1.0), roughness=0.7)
        if (key := (source, *uv_names.items())) not in self._materials:
            self._materials[key] = self._read(source, uv_names)
        return self._materials[key]

    def _read(self, source: Object, uv_names: Mapping[str, int]) -> Material:
        layered = [
            (first, slot)
            for stack, slot in source.inputs["LayeredTexture"]
            for first in stack.all("Texture")[:1]
        ]
        textures = {
            _FIELDS[name]: texture
            for texture, slot in source.inputs["Texture"] + layered
            if (name := slot.rpartition("|")[2].lower()) in _FIELDS and _path(texture)
        }
        cut_out = "opacity_map" in textures
        if cut_out and _path(textures["opacity_map"]) == _path(textures.get("colour_map")):
            del textures["opacity_map"]
        maps: dict[str, Any] = {
            field: self._use(texture, field in ("colour_map", "emissive_map"), uv_names)
            for field, texture in textures.items()
        }
        # Blender writes linear colours, and its roughness and metalness in Phong's fields.
        decode = as_written if self._blender else linear_rgb
        shininess = source.number("Shininess", source.number("ShininessExponent", 6))
        roughness = 1 - max(shininess, 0) ** 0.5 / 10 if self._blender else roughness_of(shininess)
        metallic = source.number("ReflectionFactor", 0) if self._blender else 0.0
        colour = [1.0] * 3 if maps.get("colour_map") else source.vector("DiffuseColor", 0.8)
        # Told to use an emissive map, Stingray's shader ignores the colour, even with no map.
        glow = (
            0.0 if source.number("Maya|use_emissive_map", 0) else source.number("EmissiveFactor", 1)
        )
        red, green, blue = decode(source.vector("EmissiveColor"))
        alpha = 1.0 if cut_out else _opacity(source)
        return Material(
            source.name,
            (*decode(colour), alpha),
            metallic=1.0 if maps.get("metallic_map") else source.number("Maya|metallic", metallic),
            roughness=1.0
            if maps.get("roughness_map")
            else source.number("Maya|roughness", roughness),
            emissive=(1, 1, 1)
            if maps.get("emissive_map")
            else (red * glow, green * glow, blue * glow),
            alpha_mode="blend" if alpha < 1 else "auto" if cut_out else "opaque",
            **maps,
        )

    def _use(self, texture: Object, colour: bool, uv_names: Mapping[str, int]) -> TextureUse | None:
        source: int | AssetRef | None = texture_beside(self._url, _path(texture), colour=colour)
        # An image that several textures use is embedded only once, perhaps for another of them.
        videos = texture.all("Video")
        keys = (*videos, *(path for owner in (texture, *videos) for path in _paths(owner)))
        if content := next(filter(None, map(self._embedded.get, keys)), None):
            source = self._unpack(content, PureWindowsPath(_path(texture)).name, colour)
        if source is None:
            return None
        (su, sv, _), (ou, ov, _) = texture.vector("Scaling", 1), texture.vector("Translation")
        return TextureUse(
            source,
            uv_set=uv_names.get(str((texture.properties.get("UVSet") or [None])[0]), 0),
            transform=(su, 0, ou, 0, sv, 1 - sv - ov),
            wrap=(
                "clamp" if texture.number("WrapModeU", 0) else "repeat",
                "clamp" if texture.number("WrapModeV", 0) else "repeat",
            ),
            name=texture.name,
        )

    def _unpack(self, content: bytes, name: str, colour: bool) -> int | None:
        from worldbridge.cache.formats.image import decode
        from worldbridge.cache.processing.resample import texture_of

        if (content, colour) not in self._textures:
            self._textures[content, colour] = None
            try:
                image = decode(content, self._builder.context.limits)
                texture = texture_of(image, srgb=colour)
                self._textures[content, colour] = self._builder.add_texture(texture)
            except AssetError as error:
                self._builder.context.warn(f"{name}: {error}")
        return self._textures[content, colour]


def _opacity(source: Object) -> float:
    """Returns a material's opacity.

    Exporters disagree on which way the factor runs, so a wholly invisible surface is taken as
    opaque.
    """
    clear = source.number("TransparencyFactor", 0) * sum(source.vector("TransparentColor", 1)) / 3
    return min(max(source.number("Opacity", 1 - clear), 0.0), 1.0) or 1.0


def _path(texture: Object | None) -> str:
    if texture is None:
        return ""
    record = texture.record
    return str(
        record.value("RelativeFilename") or record.value("FileName", record.value("Filename", ""))
    )


def _paths(owner: Object) -> list[PureWindowsPath]:
    """Returns the paths that a texture or its image was saved with, absolute and relative."""
    written = (owner.record.value(name) for name in ("FileName", "Filename", "RelativeFilename"))
    return [PureWindowsPath(str(path)) for path in written if path]


def _content(video: Object, context: LoadContext) -> bytes:
    pieces = video.record.child("Content").values
    if all(isinstance(piece, bytes) for piece in pieces):
        return b"".join(pieces)
    try:  # text is split anywhere, and each piece may or may not be padded
        runs = re.split("=+", "".join(map(str, pieces)))
        return b"".join(base64.b64decode(run + "==") for run in runs)
    except ValueError:
        context.warn(f"the embedded file '{video.name}' is not valid base64")
        return b""
