"""Cuts an entity ahead of an impact, and caches the result for others like it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec import structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import LINEAR_OF_BYTE
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture import proxies, root_fragments
from worldbridge.core.effects.fracture.bonds import group_neighbours
from worldbridge.core.effects.fracture.count import count_by_energy, count_by_size
from worldbridge.core.effects.fracture.cutting import Load, Mode, Tissue, cut
from worldbridge.core.effects.fracture.fragment import Fragment, checked_cell
from worldbridge.core.effects.fracture.meshing import Piece, PieceStyle, cost_of_piece, piece_of
from worldbridge.core.effects.fracture.polygons import Floats, Polygons
from worldbridge.core.effects.gore import tier_of
from worldbridge.core.effects.seeded_random import seed_of
from worldbridge.core.effects.settings import MOST_PIECES, EffectSettings, FractureSettings
from worldbridge.core.effects.substances import Substance
from worldbridge.core.effects.types import Impact
from worldbridge.scene_sync.components.visuals import ModelRef, Shape
from worldbridge.scene_sync.graph.renderable import Renderable
from worldbridge.scene_sync.graph.scene import Scene

_CACHE_SIZE = 16
_MODES = {
    "twist": Mode.TORSION,
    "bend": Mode.BENDING,
    "crush": Mode.AXIAL,
    "blast": Mode.DIRECT,
    "shot": Mode.DIRECT,
}
_FULL_IMPULSE, _FULL_TORQUE = 40.0, 4.0


@dataclass(eq=False)
class Precut:
    """A subject's fragments, in metres from the model's origin."""

    fragments: list[Fragment]
    style: PieceStyle
    count: int
    axis: Vec3
    half_extent: float
    bend: Vec3 = ZERO
    _pieces: list[Piece] = field(default_factory=list, init=False)

    def pieces(self) -> Work[list[Piece]]:
        """Returns the pieces that the whole subject breaks into."""
        if not self._pieces:
            groups = yield from group_neighbours(self.fragments, self.count)
            self._pieces = yield from pieces_of(self.fragments, groups, self.style)
        return self._pieces


def pieces_of(
    fragments: list[Fragment], groups: list[list[int]], style: PieceStyle
) -> Work[list[Piece]]:
    pieces = []
    for group in groups:
        members = [fragments[number] for number in group]
        pieces.append(piece_of(members, style))
        yield cost_of_piece(members, style)
    return pieces


class _PrecutKey(NamedTuple):
    """Everything that a precut depends on."""

    renderable: Renderable
    stretch: bytes
    substance: Substance
    pieces: int | None
    mode: Mode | None
    strength: float
    energy: tuple[float, float] | None


def cells_ref(renderable: Renderable) -> AssetRef | None:
    """Returns the asset that holds a renderable's cells, if a worker has to make them."""
    geometry = renderable.key.geometry
    if isinstance(geometry, ModelRef) and renderable.base is not None:
        return structs.replace(geometry.asset, kind="cells")
    return None


def _median_colour(model: Model) -> Floats:
    """Returns the median vertex colour of the model's first part, in linear light."""
    colours = model.meshes[model.parts["mesh"][0]].vertices["colour"]
    usual = np.median(colours[:: len(colours) // 64 + 1, :3], axis=0).astype(int)
    return np.append(LINEAR_OF_BYTE[usual], 1.0)


class PrecutCache:
    """Makes precuts, and keeps those that were used most recently."""

    def __init__(self, scene: Scene, settings: EffectSettings, *, shared: bool = False) -> None:
        """A `shared` cut depends on nothing but its key, so that every guest makes the same."""
        if shared:
            settings = structs.replace(settings, fracture=FractureSettings())
        self._scene, self._settings, self._shared = scene, settings, shared
        self._cached: dict[_PrecutKey, Precut] = {}

    def of(
        self, impact: Impact, stretch: Floats, substance: Substance, pieces: int | None
    ) -> Work[Precut]:
        rounded = stretch.round(5) + 0.0
        if self._shared and np.linalg.det(rounded):
            stretch = rounded
        mode = _MODES.get(impact.kind, substance.grain)
        key = _PrecutKey(
            self._scene.renderables.of(impact.slot),
            rounded.tobytes(),
            substance,
            pieces,
            mode,
            impact.strength if mode in (Mode.TORSION, Mode.BENDING) else 1.0,
            None if impact.energy is None else (impact.energy, impact.strain_rate or 1000.0),
        )
        precut = self._cached.pop(key, None) or (yield from self._precut(key, stretch))
        self._cached[key] = precut
        if len(self._cached) > _CACHE_SIZE:
            del self._cached[next(iter(self._cached))]
        return precut

    def _precut(self, key: _PrecutKey, stretch: Floats) -> Work[Precut]:
        renderable, settings = key.renderable, self._settings.fracture
        tissue = key.substance.tissue
        roots = yield from self._roots(renderable, stretch)
        axis, half_extent = root_fragments.long_axis(roots)
        if key.pieces is not None:
            # The author's count outranks every limit that would retire a piece early.
            count = min(max(key.pieces, 1), MOST_PIECES)
            settings = structs.replace(settings, min_fraction=0.0, max_depth=count)
            tissue = Tissue.SOFT if tissue == Tissue.TRABECULAR else tissue
        elif key.energy is not None:
            count = count_by_energy(sum(r.volume for r in roots), *key.energy, tissue, settings)
        else:
            count = count_by_size(half_extent, settings)
        load = None
        if key.mode is not None:
            impulse = np.inf if key.strength >= 1 else _FULL_IMPULSE * key.strength
            load = Load(key.mode, tissue, axis, _FULL_TORQUE * key.strength, impulse)
        seed = seed_of(renderable.model.triangles, key.stretch)
        tree = yield from cut(roots, count, seed, settings, load)
        style = self._style(renderable.model, key.substance)
        return Precut(tree.frontier(), style, count, axis, half_extent, tree.bend)

    def _roots(self, renderable: Renderable, stretch: Floats) -> Work[list[Fragment]]:
        cells = yield from self._cells(renderable, np.linalg.norm(stretch, axis=0))
        skin = yield from root_fragments.skin_of(renderable.model, stretch)
        if not isinstance(renderable.key.geometry, Shape):
            root_fragments.anchor_sheets(skin)
            yield 100 + 0.15 * len(skin.tags)
        roots = yield from root_fragments.roots_of(
            [root_fragments.stretched(c, stretch) for c in cells], skin
        )
        if renderable.part_numbers is not None:
            # The cells also fill parts of the model that this entity does not draw.
            return [root for root in roots if len(root.skin.tags)]
        return roots

    def _cells(self, renderable: Renderable, scale: Floats) -> Work[list[Polygons]]:
        geometry, ref = renderable.key.geometry, cells_ref(renderable)
        shape = geometry.fallback if isinstance(geometry, ModelRef) and not ref else geometry
        if isinstance(shape, Shape):
            yield 500
            return list(proxies.cells_of_shape(shape, scale))
        cells = []
        if ref and isinstance(made := self._scene.assets.get(ref), Model):
            for mesh in made.meshes:
                try:
                    cells.append(checked_cell(mesh.positions, mesh.faces))
                except WorldbridgeError:
                    continue  # its skin goes to the nearest of the others
                yield 150 + 0.5 * len(mesh.faces)
        return cells or [proxies.box_around(renderable.model.bounds, scale)]

    def _style(self, model: Model, substance: Substance) -> PieceStyle:
        outside, settings = model.materials[model.parts["material"][0]], self._settings.fracture
        if substance.bleeds:
            tier = tier_of(self._settings)
            roughness = 0.85 - 0.6 * tier.wetness
            inside = Material(colour=(*tier.colour, 1.0), roughness=roughness, tinted=False)
        elif substance.dyed and outside.colour_map is None:
            roughness = max(outside.roughness, 0.9 * substance.relief)
            colour = tuple((_median_colour(model) * outside.colour).tolist())
            inside = structs.replace(
                outside, colour=colour, roughness=min(roughness, 1.0), normal_map=None
            )
        else:
            inside = Material(colour=(*substance.inside, 1.0), roughness=0.9, tinted=False)
        relief = min(settings.cap_relief * substance.relief, 1.0)
        return PieceStyle(
            model.materials, inside, model.textures, relief, settings.soften * substance.rounding
        )
