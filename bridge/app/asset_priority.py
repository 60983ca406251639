"""Puts a scene's assets in order of their distance from the visitor, a short step at a time."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.assets import Owner, Use
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene

REFS_AT_ONCE = 24
_SLOTS_AT_ONCE = 4096
_USES_AT_ONCE = 256
_TINY = 0.01
"""A far entity is unloaded if its radius over its distance is less: about one degree across."""
_MODELS = ("model", "avatar")
_HYSTERESIS = 0.8
"""What is loaded counts as this much nearer, so that nothing comes and goes at a boundary."""
_LEAST_SOUND_GAP = 1.0
"""What has no gap is kept whatever it costs, and no sound is worth that."""


@dataclass(slots=True)
class Need:
    """What the streamer remembers about one asset that the scene needs."""

    wanted: bool = False
    """Whether it has been asked for, and not unloaded since."""
    size: int = 0
    """Its bytes, known once it has loaded."""
    radius: float | None = None
    """Its largest entity's radius when it was last loaded. A placeholder may be much smaller."""


class Rank(NamedTuple):
    gap: float
    """The distance to the edge of the nearest entity that needs it."""
    too_far: bool
    ref: AssetRef


class AssetRanker:
    """Makes one ranking. The scene and the needs may change between its steps."""

    def __init__(
        self, scene: Scene, needs: Mapping[AssetRef, Need], unmeasured: set[AssetRef], reach: float
    ) -> None:
        """Entities whose models are `unmeasured` may still have their placeholders' sizes."""
        self._scene, self._needs, self._unmeasured, self._reach = scene, needs, unmeasured, reach
        self._distances: list[float] = []
        self._radii: list[float] = []
        self._uses: dict[Use, tuple[float, float]] = {}

    def rank(self, eyes: Vec3) -> Generator[None, None, list[Rank]]:
        refs = list(self._needs)
        yield from self._measure_renderables(eyes)
        yield from self._measure_uses(eyes)
        ranks = []
        for number, ref in enumerate(refs, 1):
            if ref.kind == "sound":
                ranks.append(Rank(*self._distance_of_sound(ref), ref))
            elif need := self._needs.get(ref):
                ranks.append(Rank(*self._distance_of(ref, need), ref))
            if not number % REFS_AT_ONCE:
                yield
        # A model goes before the textures that it brings.
        return sorted(ranks, key=lambda rank: (rank.gap, rank.ref.kind not in _MODELS))

    def _measure_renderables(self, eyes: Vec3) -> Generator[None]:
        """Finds each renderable's distance to its nearest entity, and its largest one's radius."""
        scene = self._scene
        distances, radii = np.full(len(scene.renderables), np.inf), np.zeros(len(scene.renderables))
        for start in range(0, scene.count, _SLOTS_AT_ONCE):
            rows = slice(start, min(start + _SLOTS_AT_ONCE, scene.count))
            known = scene.placed[rows] & scene.alive[rows] & (scene.renderable[rows] < len(radii))
            slots = start + np.flatnonzero(known)
            origins = scene.world[slots, :, 3]
            np.minimum.at(distances, scene.renderable[slots], _lengths(origins - eyes))
            np.maximum.at(radii, scene.renderable[slots], self._drawn_radii(slots))
            yield
        for slot, awaited in scene.renderables.awaited.items():
            if max(awaited, shown := scene.renderable[slot]) < len(radii):
                distances[awaited] = min(distances[awaited], distances[shown])
                radii[awaited] = max(radii[awaited], radii[shown])
        self._distances, self._radii = distances.tolist(), radii.tolist()

    def _measure_uses(self, eyes: Vec3) -> Generator[None]:
        """Finds the distance and the radius of each other owner's entity."""
        scene = self._scene
        placed = [use for use in scene.assets.uses if use.slot is not None]
        for start in range(0, len(placed), _USES_AT_ONCE):
            uses = placed[start : start + _USES_AT_ONCE]
            slots = as_slots([use.slot or 0 for use in uses])
            world = scene.world[slots]
            distances = np.where(scene.placed[slots], _lengths(world[:, :, 3] - eyes), np.inf)
            # A zone or an emitter draws no model, and reaches as far as its size.
            corners = np.abs(scene.offset[slots]) + np.abs(scene.size[slots]) / 2
            radii = _lengths(np.einsum("nij,nj->ni", np.abs(world[:, :, :3]), corners))
            radii = np.maximum(radii, self._drawn_radii(slots))
            measures = zip(distances.tolist(), radii.tolist(), strict=True)
            self._uses.update(zip(uses, measures, strict=True))
            yield

    def _drawn_radii(self, slots: NDArray[np.integer]) -> NDArray[np.float64]:
        origins, boxes = self._scene.world[slots, :, 3], self._scene.boxes[slots]
        return _lengths(np.maximum(boxes[:, 1] - origins, origins - boxes[:, 0]))

    def _measures_of(self, owner: Owner) -> tuple[float, float] | None:
        """Returns its distance and radius, or None if it has no place or was not measured."""
        if isinstance(owner, Use):
            return self._uses.get(owner)
        return (self._distances[owner], self._radii[owner]) if owner < len(self._radii) else None

    def _distance_of_sound(self, ref: AssetRef) -> tuple[float, bool]:
        """A sound is worth loading wherever it can be heard, however small its entity is."""
        gap, too_far = np.inf, True
        for owner in self._scene.assets.owners.get(ref, ()):
            distance, reach = 0.0, self._reach
            if isinstance(owner, Use) and owner.slot is not None and owner in self._uses:
                sound = self._scene.values["sound"][owner.slot]
                if sound and sound.positional:
                    distance, reach = self._uses[owner][0], max(reach, sound.range / _HYSTERESIS)
            gap, too_far = min(gap, distance), too_far and distance > reach
        return max(gap, _LEAST_SOUND_GAP), too_far

    def _distance_of(self, ref: AssetRef, need: Need) -> tuple[float, bool]:
        """Returns the asset's gap, and whether it is too far away to be worth loading."""
        renderables, owners = self._scene.renderables, self._scene.assets.owners.get(ref, ())
        measures = list(filter(None, map(self._measures_of, owners)))
        if not measures or len(measures) < len(owners):
            return 0.0, False
        distances, radii = zip(*measures, strict=True)
        numbers, radius = [owner for owner in owners if isinstance(owner, int)], max(radii)
        measured = ref.kind in _MODELS and ref not in self._unmeasured
        if measured and any(renderables[number].base is not None for number in numbers):
            need.radius = radius
        radius = max(radius, need.radius or 0.0)
        gap = max(min(distances) - radius, 0.0)
        gap *= _HYSTERESIS if need.wanted else 1.0
        if need.radius is None and ref.kind in _MODELS:
            geometries = (renderables[number].key.geometry for number in numbers)
            if any(isinstance(g, ModelRef) and g.fit == "authored" for g in geometries):
                return gap, False  # only loading it will tell how large it is
        return gap, gap > max(self._reach, radius / _TINY)


def _lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths
