"""Puts a scene's assets in order of their distance from the visitor, a short step at a time."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.scene import Scene

REFS_AT_ONCE = 24
_SLOTS_AT_ONCE = 4096
_TINY = 0.01
"""A thing's radius over its distance, below which it may go: about one degree across."""
_LOYALTY = 0.8
"""What is loaded counts as this much nearer, so that nothing comes and goes at a boundary."""


@dataclass(slots=True)
class Need:
    wanted: bool = False
    size: int = 0
    """In bytes, once it has loaded."""
    radius: float | None = None
    """Of its largest user when it was last loaded; a placeholder may be much smaller."""


class Rank(NamedTuple):
    gap: float
    """The distance to its nearest user."""
    too_far: bool
    ref: AssetRef


class AssetRanker:
    """The scene and the needs may change between its steps."""

    def __init__(
        self, scene: Scene, needs: Mapping[AssetRef, Need], unweighed: set[AssetRef], reach: float
    ) -> None:
        """The users of what is `unweighed` may still have their placeholders' sizes."""
        self._scene, self._needs, self._unweighed, self._reach = scene, needs, unweighed, reach
        self._distances: list[float] = []
        self._radii: list[float] = []

    def rank(self, eyes: Vec3) -> Generator[None, None, list[Rank]]:
        refs = list(self._needs)
        yield from self._measure(eyes)
        ranks = []
        for number, ref in enumerate(refs, 1):
            if need := self._needs.get(ref):
                ranks.append(Rank(*self._judge(ref, need), ref))
            if not number % REFS_AT_ONCE:
                yield
        # A model goes before the textures that it brings.
        return sorted(ranks, key=lambda rank: (rank.gap, rank.ref.kind != "model"))

    def _measure(self, eyes: Vec3) -> Generator[None]:
        """For each form: the distance to its nearest user, and the radius of its largest."""
        scene = self._scene
        distances, radii = np.full(len(scene.renderables), np.inf), np.zeros(len(scene.renderables))
        for start in range(0, scene.count, _SLOTS_AT_ONCE):
            rows = slice(start, min(start + _SLOTS_AT_ONCE, scene.count))
            known = scene.placed[rows] & scene.alive[rows] & (scene.renderable[rows] < len(radii))
            slots = start + np.flatnonzero(known)
            origins, boxes = scene.world[slots, :, 3], scene.boxes[slots]
            corners = np.maximum(boxes[:, 1] - origins, origins - boxes[:, 0])
            np.minimum.at(distances, scene.renderable[slots], _lengths(origins - eyes))
            np.maximum.at(radii, scene.renderable[slots], _lengths(corners))
            yield
        self._distances, self._radii = distances.tolist(), radii.tolist()

    def _judge(self, ref: AssetRef, need: Need) -> tuple[float, bool]:
        renderables = self._scene.renderables
        holders = renderables.holders.get(ref, ())
        numbers = [h for h in holders if isinstance(h, int) and h < len(self._distances)]
        if not numbers or len(numbers) < len(holders):
            return 0.0, False
        radius = max(self._radii[number] for number in numbers)
        measured = ref.kind == "model" and ref not in self._unweighed
        if measured and any(renderables[number].base is not None for number in numbers):
            need.radius = radius
        radius = max(radius, need.radius or 0.0)
        gap = max(min(self._distances[number] for number in numbers) - radius, 0.0)
        gap *= _LOYALTY if need.wanted else 1.0
        if need.radius is None and ref.kind == "model":
            geometries = (renderables[number].key.geometry for number in numbers)
            if any(isinstance(g, ModelRef) and g.fit == "authored" for g in geometries):
                return gap, False  # only loading it will tell how large it is
        return gap, gap > max(self._reach, radius / _TINY)


def _lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths
