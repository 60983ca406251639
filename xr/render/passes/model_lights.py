"""The lights inside a scene's models, placed by the entities that draw those models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.light import LIGHT, LIGHT_KINDS, MOST_MODEL_LIGHTS
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.graph.changes import ChangeTracker, Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.resources.layout import MOST_SUNS

_DIRECTIONAL = LIGHT_KINDS.index("directional")
_MOST_PLACED = MOST_MODEL_LIGHTS
"""A few models can make millions of lights, so only those of the nearest entities are placed."""


class ModelLights:
    """It follows the scene only while some model has lights."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._changes: ChangeTracker | None = None
        self.with_lamps = self.with_suns = NO_SLOTS
        """The entities whose models have point or spot lights, and directional ones."""
        self._lamps = np.zeros(0, LIGHT)
        self._spans = np.zeros((0, 2), np.int64)
        """By renderable: its first row of `_lamps`, and how many it has."""
        self._suns: dict[int, list[Light]] = {}

    def refresh(self) -> bool:
        """Takes in the scene's changes. Returns whether any light came, went or was refitted."""
        scene, lit = self._scene, self._scene.renderables.with_lights
        if self._changes is None:
            if not lit:
                return False
            self._changes = scene.track(Topic.RENDERABLE)
        elif not (self._changes and self._concerns(self._changes.take())):
            return False
        self._gather()
        if not lit:
            self.close()
        return True

    def lamps(self, slots: Slots, centre: Vec3) -> NDArray[np.void]:
        """Returns the point and spot lights of these entities, in world axes about the centre."""
        scene = self._scene
        origins = scene.world[slots, :, 3] - centre
        firsts, counts = self._spans[scene.renderable[slots]].T
        nearest = np.argsort(np.linalg.norm(origins, axis=1))
        nearest = nearest[counts[nearest].cumsum() <= _MOST_PLACED]
        firsts, counts = firsts[nearest], counts[nearest]
        owners = np.repeat(nearest, counts)
        lamps: NDArray[np.void] = self._lamps.take(
            np.arange(len(owners)) + np.repeat(firsts - counts.cumsum() + counts, counts)
        )
        linear, fit = scene.world[slots[owners], :, :3], scene.fit[slots[owners]]
        fitted = lamps["position"].astype(np.float64) * fit[:, 0] + fit[:, 1]
        lamps["position"] = np.einsum("nij,nj->ni", linear, fitted) + origins[owners]
        lamps["direction"] = np.einsum("nij,nj->ni", linear, lamps["direction"] * fit[:, 0])
        return lamps

    def suns(self, slots: Slots) -> Iterator[tuple[Light, Vec3]]:
        """Yields directional lights of these entities, each with its direction in the world."""
        for slot in slots[:MOST_SUNS].tolist():
            linear = self._scene.model_matrix(slot)[:, :3]
            for light in self._suns[int(self._scene.renderable[slot])]:
                yield light, maths.vec3((linear @ light.direction).tolist())

    def close(self) -> None:
        if self._changes is not None:
            self._scene.untrack(self._changes)
            self._changes = None

    def _concerns(self, slots: Slots) -> bool:
        """Whether any of these entities had lights, or has them now."""
        scene = self._scene
        had = np.isin(slots, np.concatenate([self.with_lamps, self.with_suns]))
        has = np.isin(scene.renderable[slots], list(scene.renderables.with_lights))
        return bool(had.any() or has.any())

    def _gather(self) -> None:
        renderables = self._scene.renderables
        self._spans, self._suns = np.zeros((len(renderables), 2), np.int64), {}
        lamps, first = [np.zeros(0, LIGHT)], 0
        for number, lights in renderables.with_lights.items():
            directional = lights["kind"] == _DIRECTIONAL
            lamps.append(lights[~directional])
            self._spans[number] = first, len(lamps[-1])
            first += len(lamps[-1])
            if directional.any():
                self._suns[number] = [_sun(row) for row in lights[directional][:MOST_SUNS]]
        self._lamps = np.concatenate(lamps)
        drawn = self._scene.renderable[: self._scene.count]
        self.with_lamps = np.flatnonzero(self._spans[drawn, 1]).astype(np.int32)
        self.with_suns = np.flatnonzero(np.isin(drawn, list(self._suns))).astype(np.int32)


def _sun(row: Any) -> Light:
    intensity = max(float(row["colour"].max()), 1e-12)
    colour = maths.vec3((row["colour"] / intensity).tolist())
    return Light("directional", colour, intensity, maths.vec3(row["direction"].tolist()))
