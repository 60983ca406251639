"""The marks that a room has made. Each waits for its ground, which may have yet to load."""

from collections import deque
from collections.abc import Container

from worldbridge.core.effects.decals.layer import Decal, Decals
from worldbridge.core.frame import Frame
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.graph.scene import Scene

_MOST_MARKS = 256


class SharedMarks:
    def __init__(self, scene: Scene, layer: Decals) -> None:
        self._scene, self._layer = scene, layer
        self._marks: deque[tuple[int, Decal]] = deque(maxlen=_MOST_MARKS)
        """Each with the key of the entity that it belongs to."""
        self._assets_seen = 0

    def add(self, entity: int, decal: Decal | None) -> None:
        if decal:
            self._marks.append((entity, decal))

    def remove(self, entities: Container[int]) -> None:
        for entity, decal in self._marks:
            if entity in entities:
                self._layer.remove(decal)
        self._marks = deque((m for m in self._marks if m[0] not in entities), _MOST_MARKS)

    def tick(self, frame: Frame) -> None:
        """Once a second, if more has loaded, tries again the marks that found no ground."""
        if not self._marks or frame.tick % TICKS_A_SECOND:
            return
        assets = self._scene.assets
        if len(assets.loaded) != self._assets_seen and not assets.stale_renderables:
            self._assets_seen = len(assets.loaded)
            for _, decal in self._marks:
                if not decal.vertices and decal.fade[1] > frame.time:
                    self._layer.queue(decal)
