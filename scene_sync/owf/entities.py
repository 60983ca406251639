"""Translates an entity of the format into one of ours."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from worldbridge.base.maths import from_euler_degrees, scaled, unit
from worldbridge.base.vectors import ONE, ZERO, Vec3
from worldbridge.cache.errors import AssetError
from worldbridge.cache.types.light import LUX
from worldbridge.cache.types.material import AlphaMode, Material, Rgba, TextureUse
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.visuals import Light, ModelRef, NodeOverride, Placeholder
from worldbridge.scene_sync.owf.audio import Find, read_audio
from worldbridge.scene_sync.owf.behaviours import read_behaviours
from worldbridge.scene_sync.owf.extension import apply_extension
from worldbridge.scene_sync.owf.lint import lint_entity
from worldbridge.scene_sync.owf.modulations import MOST_MODULATIONS, read_modulation
from worldbridge.scene_sync.owf.shapes import read_shape
from worldbridge.scene_sync.owf.triggers import read_triggers, warn_of_unknowns
from worldbridge.scene_sync.owf.values import (
    Amount,
    Colour,
    FormatError,
    Number,
    Raw,
    Schema,
    Vector,
    Warn,
    attempt,
    linear_rgba,
    opacity,
    read,
    read_each,
    variant,
)

Locate = Callable[[str], AssetRef]
"""Turns a path under `assets/` into a reference. It raises AssetError for a forbidden path."""

FILE_VERSIONS = "ext-worldbridge-files"
"""The key under which our own host says when the files of an entity or a world have changed."""
_TEXTURE_KEYS = (
    "base_color_texture",
    "emissive_texture",
    "metallic_roughness_texture",
    "normal_map_texture",
)
_WHITE: Rgba = (1.0, 1.0, 1.0, 1.0)


class _Transform(Schema, frozen=True, gc=False):
    position: Vector = ZERO
    rotation_degrees: Vector = ZERO
    scale: Vector = ONE
    visible: bool = True


class _Mask(Schema, frozen=True, gc=False):
    mask: Number


class _Material(Schema, frozen=True, gc=False):
    color: Colour = (0.8, 0.8, 0.8, 1.0)
    metallic: Number = 0.0
    roughness: Number = 0.5
    emissive: Colour = (0.0, 0.0, 0.0, 0.0)
    reflectance: Number = 0.5
    alpha_mode: str | _Mask | None = None
    unlit: bool = False
    double_sided: bool = False
    base_color_texture: str | None = None
    emissive_texture: str | None = None
    metallic_roughness_texture: str | None = None
    normal_map_texture: str | None = None


class _Light(Schema, frozen=True, gc=False):
    light_type: str = "directional"
    color: Colour = _WHITE
    intensity: Amount = 1000.0
    direction: Vector = ZERO
    range: Amount = 20.0
    inner_angle: Amount = 0.0
    outer_angle: Amount = math.pi / 4
    shadows: bool = True


class _NodeOverride(Schema, frozen=True, gc=False):
    node: str
    visible: bool | None = None
    color: Colour | None = None


class _Mesh(Schema, frozen=True, gc=False):
    path: str
    sha256: str | None = None
    node: str | None = None
    node_overrides: tuple[_NodeOverride, ...] = ()
    fallback: Any = None


class _Collider(Schema, frozen=True, gc=False):
    sphere: Amount | None = None
    cuboid: tuple[Amount, Amount, Amount] | None = None


class _Physics(Schema, frozen=True, gc=False):
    body: Literal["static", "kinematic", "dynamic"] = "static"
    mass: Amount = 1.0
    collider: Literal["shape"] | _Collider = "shape"
    restitution: Amount = 0.5
    friction: Amount = 0.5
    gravity_scale: Number = 1.0
    linear_damping: Amount = 0.0


class _Entity(Schema, frozen=True, gc=False):
    transform: _Transform = _Transform()
    shape: Any = None
    material: _Material | None = None
    light: _Light | None = None
    mesh_asset: _Mesh | None = None
    behaviors: list[Any] | None = None
    triggers: list[Any] | None = None
    audio: Any = None
    modulations: Any = None
    physics: _Physics | None = field(default=None, name="ext-physics")
    versions: dict[str, str] | None = field(default=None, name=FILE_VERSIONS)


def translate(raw: Raw, locate: Locate, warn: Warn) -> Entity:
    """Translates an entity. An invalid one becomes a placeholder, to keep its children."""
    try:
        return read_entity(raw, locate, warn)
    except FormatError as error:
        warn(f"{raw['name']} is shown as a placeholder: {error}")
    try:
        transform: _Transform = read(raw.get("transform", {}), _Transform)
    except FormatError:
        transform = _Transform()
    return _placed(raw, transform, {"kind": "placeholder", "geometry": Placeholder()})


def read_entity(raw: Raw, locate: Locate, warn: Warn) -> Entity:
    given: _Entity = read(raw, _Entity)

    def named(text: str) -> None:
        warn(f"{raw['name']}: {text}")

    find = finder(locate, given.versions, named)
    fields: dict[str, Any] = {}
    if given.light and (light := _light(given.light)):
        fields["kind"], fields["light"] = "light", light
    if given.shape is not None and (solid := read_shape(given.shape)):
        fields["kind"] = variant(given.shape)[0].lower()
        fields["geometry"], fields["size"] = solid
        fields["material"], fields["colour"] = _material(given.material or _Material(), find)
    elif given.mesh_asset:
        fields |= _model(given.mesh_asset, find(given.mesh_asset.path))
    elif given.shape is not None:
        warn(f"shapes of the kind {variant(given.shape)[0] or given.shape} are not drawn")
    if given.behaviors:
        fields["behaviours"] = read_behaviours(given.behaviors)
    if given.audio is not None:
        reader = partial(read_audio, id_=raw["id"], find=find)
        fields["sound"] = attempt(reader, given.audio, "its audio", named)
    if given.modulations:
        fields |= _modulated(given, fields.get("material"), named)
    if given.physics:
        fields["body"] = _body(given.physics)
    lint_entity(raw, named)
    entity = _placed(raw, given.transform, fields)
    if given.triggers:
        warn_of_unknowns(given.triggers, named)
        entity = replace(entity, triggers=read_triggers(given.triggers, entity) or None)
    extension = raw.get("ext-worldbridge")
    return entity if extension is None else apply_extension(entity, extension, find, warn)


def finder(locate: Locate, versions: dict[str, str] | None, warn: Warn) -> Find:
    """Locates files, in the versions that a room's host has given for them."""

    def find(path: str) -> AssetRef | None:
        try:
            ref = locate(path)
        except AssetError as error:
            warn(f"{path}: {error}")
            return None
        return replace(ref, version=versions.get(path, "")) if versions else ref

    return find


def _modulated(given: _Entity, material: Material | None, warn: Warn) -> dict[str, Any]:
    found = read_each(read_modulation, given.modulations, "modulations", MOST_MODULATIONS, warn)
    fades = any(modulation.target == "opacity" for modulation in found)
    if fades and material and material.alpha_mode == "opaque":
        material = replace(material, alpha_mode="blend")
    return {"modulations": found or None, "material": material}


def _placed(raw: Raw, transform: _Transform, fields: dict[str, Any]) -> Entity:
    return Entity(
        key=raw["id"],
        id=raw["id"],
        name=raw["name"],
        parent=raw.get("parent", NO_PARENT),
        position=transform.position,
        rotation=from_euler_degrees(transform.rotation_degrees),
        scale=transform.scale,
        visible=transform.visible,
        **fields,
    )


def _model(mesh: _Mesh, ref: AssetRef | None) -> dict[str, Any]:
    fallback, size = read_shape(mesh.fallback) or (None, ONE)
    if ref is None:
        return {"kind": "model", "geometry": fallback or Placeholder(), "size": size}
    nodes = tuple(
        NodeOverride(node.node, node.visible, linear_rgba(node.color) if node.color else None)
        for node in mesh.node_overrides
    )
    asset = replace(ref, sha256=mesh.sha256)
    geometry = ModelRef(asset, node=mesh.node, nodes=nodes, fallback=fallback)
    return {"kind": "model", "geometry": geometry, "size": size}


def _material(given: _Material, find: Find) -> tuple[Material, Rgba]:
    """The material and, apart, its colour, so shapes that differ only in colour share one."""
    material, colour = _untextured(given)

    def use(path: str | None, kind: Literal["colour", "data"]) -> TextureUse | None:
        return TextureUse(replace(ref, kind=kind)) if path and (ref := find(path)) else None

    if any(getattr(given, key) for key in _TEXTURE_KEYS):
        packed = use(given.metallic_roughness_texture, "data")
        material = replace(
            material,
            colour_map=use(given.base_color_texture, "colour"),
            emissive_map=use(given.emissive_texture, "colour"),
            normal_map=use(given.normal_map_texture, "data"),
            roughness_map=packed,
            metallic_map=packed,
        )
    return material, colour


@lru_cache(maxsize=4096)
def _untextured(given: _Material) -> tuple[Material, Rgba]:
    mode: AlphaMode
    match given.alpha_mode:
        case _Mask():
            mode = "mask"
        case "opaque" | "blend" | "add" | "multiply" as named:
            mode = named
        case _:
            mode = "blend" if opacity(given.color) < 1 else "opaque"
    boost = max(given.emissive[3], 1.0) if len(given.emissive) > 3 else 1.0
    material = Material(
        metallic=min(max(given.metallic, 0.0), 1.0),
        roughness=min(max(given.roughness, 0.0), 1.0),
        reflectance=min(max(given.reflectance, 0.0), 1.0),
        emissive=scaled([max(channel, 0.0) for channel in given.emissive], boost),
        alpha_mode=mode,
        alpha_cutoff=given.alpha_mode.mask if isinstance(given.alpha_mode, _Mask) else 0.5,
        unlit=given.unlit,
        double_sided=given.double_sided,
    )
    return material, linear_rgba(given.color)


def _light(given: _Light) -> Light | None:
    # The format's three.js viewer has π times less than `LUX`, which is too dark to walk in.
    colour, down = linear_rgba(given.color)[:3], (0.0, -1.0, 0.0)
    match given.light_type:
        case "directional":
            direction: Vec3 = unit(given.direction, unit((0.0, -1.0, -0.5)))
            return Light(
                "directional", colour, given.intensity * LUX, direction, shadows=given.shadows
            )
        case "point" | "spot" as kind:
            outer = min(given.outer_angle, math.pi / 2)
            return Light(
                kind,
                colour,
                # A spot is a point light behind a mask, so narrowing it does not brighten it.
                given.intensity / (4 * math.pi) * LUX,
                unit(given.direction, down),
                given.range,
                inner_angle=min(given.inner_angle, outer),
                outer_angle=outer,
                shadows=given.shadows,
            )
    return None


def _body(given: _Physics) -> Body:
    body = Body(
        given.body,
        mass=given.mass,
        restitution=given.restitution,
        friction=given.friction,
        gravity_scale=given.gravity_scale,
        linear_damping=given.linear_damping,
    )
    match given.collider:
        case _Collider(sphere=float(radius)):
            return replace(body, collider="sphere", extent=(2 * radius,) * 3)
        case _Collider(cuboid=tuple() as sides):
            return replace(body, collider="box", extent=sides)
    return body
