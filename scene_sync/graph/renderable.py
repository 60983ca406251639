"""A renderable: what every entity with the same geometry, material and text draws."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.processing.collision import chunks_of
from worldbridge.cache.types.material import (
    MAP_FIELDS,
    WITHOUT_MAP,
    Material,
    TextureUse,
    laid_over,
    texture_uses,
)
from worldbridge.cache.types.mesh import VERTEX, Level, Mesh, bounds_of
from worldbridge.cache.types.model import NO_CHUNKS, Chunks, Model, model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.components.visuals import Geometry, InlineMesh, ModelRef, Shape, Text
from worldbridge.scene_sync.graph import primitives
from worldbridge.scene_sync.graph.mapping import cropped, projected_from_mesh
from worldbridge.scene_sync.graph.text_panel import text_panel

Lookup = Callable[[AssetRef], Asset | None]
_PLAIN = Material()
_OUTLINE = Material(unlit=True, tinted=False)
_NOTHING = model_of()
_UNIT_BOX = np.array([(-0.5,) * 3, (0.5,) * 3], np.float32)
_QUICK_TO_CHUNK = 20_000


class RenderableKey(NamedTuple):
    geometry: Geometry | Model | None
    material: Material | None = None
    text: Text | None = None
    panel: tuple[float, float] | None = None
    """The text's width and height."""


@dataclass(eq=False)
class Renderable:
    """A model ready to draw. When an asset arrives, a new object takes over its number."""

    key: RenderableKey
    model: Model
    """The model with overrides applied. Each map's `source` is an index into its textures."""
    solid: bool = True
    """False for placeholders and text, which stand for something instead of being it."""
    stretch: NDArray[np.float32] | None = None
    """The box in the model that is to fill the entity's size. None leaves it as authored."""
    base: Model | None = field(default=None, repr=False)
    """The loaded model that it was made from."""
    part_numbers: NDArray[Any] | None = None
    """The parts of `base` that it draws, unless it draws them all."""

    @cached_property
    def chunks(self) -> Chunks:
        """Its triangles, in model space. Empty for a large model until that is refined."""
        if self.base is None or not self.base.chunks:
            return NO_CHUNKS if self.lacks_chunks else _chunks(self.model)
        if self.part_numbers is None:
            return self.base.chunks
        kept = ((chunk, np.isin(chunk.parts, self.part_numbers)) for chunk in self.base.chunks)
        return Chunks.of(
            [
                replace(
                    chunk,
                    faces=chunk.faces[mask],
                    parts=np.searchsorted(self.part_numbers, chunk.parts[mask]).astype(np.int32),
                )
                for chunk, mask in kept
                if mask.any()
            ]
        )

    @property
    def asset(self) -> AssetRef | None:
        """The model file that it draws, whether or not that has loaded."""
        return self.key.geometry.asset if isinstance(self.key.geometry, ModelRef) else None

    @property
    def lacks_chunks(self) -> bool:
        """Whether it is too large to collide with until its model is refined."""
        return not (self.base and self.base.chunks) and self.model.triangles > _QUICK_TO_CHUNK

    @property
    def aspect(self) -> float:
        """The ratio of width to height that it keeps whatever the entity's size, or 0."""
        geometry = self.key.geometry
        keeps = isinstance(geometry, Shape) and geometry.keep_aspect and self.model.textures
        return self.model.textures[0].aspect if keeps else 0.0


def _chunks(model: Model) -> Chunks:
    plain = len(model.parts) == 1 and (model.parts["matrix"][0] == np.eye(3, 4)).all()
    return _chunks_of_mesh(model.meshes[model.parts["mesh"][0]]) if plain else chunks_of(model)


@lru_cache(maxsize=256)
def _chunks_of_mesh(mesh: Mesh) -> Chunks:
    return chunks_of(model_of((mesh, Material())))


def make_renderable(key: RenderableKey, lookup: Lookup) -> Renderable:
    """Builds a renderable from the assets that have loaded. It needs all that it looks up."""
    geometry, material = key.geometry, key.material
    match geometry:
        case _ if key.text and key.panel:
            return Renderable(key, text_panel(key.text, *key.panel, lookup), solid=False)
        case ModelRef() if isinstance(loaded := lookup(geometry.asset), Model):
            renderable = _from_model(key, geometry, loaded)
        case Model():
            renderable = Renderable(key, geometry, base=geometry)
        case Shape() | InlineMesh():
            mesh = (
                primitives.mesh_of(geometry) if isinstance(geometry, Shape) else _inline(geometry)
            )
            renderable = Renderable(key, _plain_model(mesh), stretch=_UNIT_BOX)
        case ModelRef(fallback=Shape() as fallback):
            renderable = Renderable(
                key, _plain_model(primitives.mesh_of(fallback)), stretch=_UNIT_BOX
            )
        case None:
            return Renderable(key, _NOTHING, solid=False)
        case _:
            return Renderable(key, _plain_model(primitives.outline(), _OUTLINE), False, _UNIT_BOX)
    if material is not None:
        renderable.model = replace(
            renderable.model, materials=(material,) * len(renderable.model.materials)
        )
    if any(texture_uses(m) or m.alpha_mode == "auto" for m in renderable.model.materials):
        swaps = dict(geometry.textures) if isinstance(geometry, ModelRef) else {}
        renderable.model = _with_textures(renderable.model, swaps, lookup)
    return renderable


@lru_cache(maxsize=1024)
def _plain_model(mesh: Mesh, material: Material = _PLAIN) -> Model:
    return model_of((mesh, material))


@lru_cache(maxsize=256)
def _inline(source: InlineMesh) -> Mesh:
    vertices, indices = np.frombuffer(source.vertices, VERTEX), np.frombuffer(source.indices, "u4")
    levels = (Level(0, len(indices), 0.0),)
    return Mesh(vertices, indices, levels, bounds_of(vertices["position"]), source.primitive)


def _from_model(key: RenderableKey, ref: ModelRef, model: Model) -> Renderable:
    """Applies a reference's fit and its node and material overrides to the loaded model."""
    stretch = None if ref.fit == "authored" else model.bounds
    if stretch is not None and ref.fit == "pivot":
        stretch = stretch - stretch.mean(axis=0)
    if not (ref.node or ref.nodes or ref.materials):
        return Renderable(key, model, stretch=stretch, base=model)
    by_part = [model.materials[number] for number in model.parts["material"]]
    shown = _under(model, ref.node) if ref.node else np.ones(len(model.node_names) + 1, bool)
    for node in ref.nodes:
        covered = _under(model, node.node)
        if node.visible is not None:
            shown[covered] = node.visible
        if node.colour is not None:
            for part in np.flatnonzero(covered[model.parts["node"]]).tolist():
                mode = "blend" if node.colour[3] < 1 else by_part[part].alpha_mode
                by_part[part] = structs.replace(by_part[part], colour=node.colour, alpha_mode=mode)
    for layer in ref.materials:
        for part, below in enumerate(by_part):
            if layer.target in (None, part, below.name):
                by_part[part] = laid_over(layer.material, layer.keep, below)
    for part, material in enumerate(by_part):
        if material.projection:
            box = _UNIT_BOX if stretch is None else stretch
            by_part[part] = projected_from_mesh(material, model.parts["matrix"][part], box)
    numbers: dict[Material, int] = {}
    kept = shown[model.parts["node"]]
    parts = model.parts[kept]
    parts["material"] = [numbers.setdefault(by_part[i], len(numbers)) for i in np.flatnonzero(kept)]
    lights = None if model.lights is None else model.lights[shown[model.lights["node"]]]
    overridden = replace(model, parts=parts, materials=tuple(numbers), lights=lights)
    return Renderable(
        key, overridden, True, stretch, model, None if kept.all() else np.flatnonzero(kept)
    )


def _under(model: Model, name: str) -> NDArray[np.bool_]:
    """Returns, for each node and then for node -1, whether it or an ancestor has that name."""
    covered: list[bool] = []
    for own, parent in zip(model.node_names, model.node_parents, strict=True):
        covered.append(own == name or (parent >= 0 and covered[parent]))
    return np.array([*covered, False])


def _with_textures(model: Model, swaps: dict[str, AssetRef], lookup: Lookup) -> Model:
    """Keeps only the textures that are used, and drops the maps that have not loaded."""
    textures: dict[Texture, int] = {}

    def bound(material: Material) -> Material:
        changes: dict[str, Any] = {}
        alphas = set()
        for name in MAP_FIELDS:
            use: TextureUse | None = getattr(material, name)
            if use is None:
                continue
            source = swaps.get(use.name, use.source)
            texture = model.textures[source] if isinstance(source, int) else lookup(source)
            if isinstance(texture, Texture):
                changes[name] = structs.replace(
                    cropped(use, texture), source=textures.setdefault(texture, len(textures))
                )
                if name in ("colour_map", "opacity_map"):
                    alphas.add(
                        "cutout"
                        if (name, texture.alpha) == ("opacity_map", "none")
                        else texture.alpha
                    )
            else:
                changes |= {name: None, **WITHOUT_MAP.get(name, {})}
        if material.alpha_mode == "auto":
            changes["alpha_mode"] = (
                "blend" if "soft" in alphas else "mask" if "cutout" in alphas else "opaque"
            )
        return structs.replace(material, **changes)

    materials = tuple(map(bound, model.materials))
    return replace(model, materials=materials, textures=tuple(textures))
