"""Requires the assets that components name: sounds, and the images of skies and particles."""

from collections.abc import Callable, Iterable
from typing import Any

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import WorldInfo
from worldbridge.scene_sync.components.environment import Environment, Zone
from worldbridge.scene_sync.graph.assets import SceneAssets, Use
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns


def images_of(surroundings: Environment | Zone) -> list[AssetRef | None]:
    return [part.texture for part in (surroundings.sky, surroundings.ambient) if part]


def sounds_of(info: WorldInfo) -> list[AssetRef | None]:
    return [sound.file for sound in (*info.ambience, info.soundtrack) if sound]


_ASSETS_OF: dict[str, Callable[[Any], Iterable[AssetRef | None]]] = {
    "zone": images_of,
    "emitter": lambda emitter: [emitter.texture],
    "sound": lambda sound: [sound.file],
}
"""For each component that names assets, how to list them. Renderables require their own."""


class ComponentAssets:
    def __init__(self, columns: Columns, assets: SceneAssets) -> None:
        self._values, self._assets = columns.values, assets
        self.changes = columns.track(*map(Topic, _ASSETS_OF))
        self._slots: dict[str, set[int]] = {name: set() for name in _ASSETS_OF}
        """The entities that have each component."""

    def update(self) -> None:
        changed = self.changes.take()
        for name, assets_of in _ASSETS_OF.items():
            components, known = self._values[name], self._slots[name]
            present = changed[components[changed].astype(bool)].tolist()
            for slot in known.intersection(changed.tolist()).difference(present) if known else ():
                known.remove(slot)
                self._assets.require(Use(name, slot), ())
            for slot in present:
                known.add(slot)
                self._assets.require(Use(name, slot), assets_of(components[slot]))
