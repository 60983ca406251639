"""Turns billboards to the viewer."""

import numpy as np

from worldbridge.base.maths import vec3
from worldbridge.base.vectors import Vec3
from worldbridge.core.motion import posing
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene


class Billboards:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._edited = scene.track(Topic.BILLBOARD)
        self._slots: Slots = NO_SLOTS
        self._upright = np.zeros(0, np.bool_)

    def face(self, eyes: Vec3) -> None:
        scene = self._scene
        if self._edited:
            slots = np.union1d(self._slots, self._edited.take())
            kinds = scene.values["billboard"][slots]
            kept = kinds.astype(bool)
            released = np.intersect1d(self._slots, slots[~kept])
            scene.write(released, pose=scene.local[released])
            self._slots, self._upright = slots[kept], kinds[kept] == "yaw"
        if len(self._slots):
            scene.update()
            viewer = vec3(eyes)
            posing.face(self._slots, self._upright, viewer, scene.links, scene.world, scene.pose)
            scene.mark_dirty(self._slots)
