"""Runs the `animate` action, which moves the transform that behaviours start from."""

from typing import NamedTuple

from worldbridge.base.maths import mix, slerp
from worldbridge.core.ticks import SLACK
from worldbridge.scene_sync.components.triggers import Animate
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, SCALE

_COLUMNS = {"position": POSITION, "rotation": ROTATION, "scale": SCALE}


class Tween(NamedTuple):
    generation: int
    began: float
    channel: str
    start: list[float]
    action: Animate


class Tweens:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.running: dict[int, Tween] = {}
        """By slot."""

    def begin(self, slot: int, action: Animate, time: float) -> None:
        """Starts an animation. It replaces the entity's last one, whichever property that moved."""
        if action.channel is not None:
            start = self._scene.local[slot, _COLUMNS[action.channel]].tolist()
            generation = int(self._scene.generation[slot])
            self.running[slot] = Tween(generation, time, action.channel, start, action)
            self._apply(slot, time)

    def pose(self, time: float) -> None:
        for slot in list(self.running):
            self._apply(slot, time)

    def _apply(self, slot: int, time: float) -> None:
        generation, began, channel, start, action = self.running[slot]
        if self._scene.generation[slot] != generation:
            del self.running[slot]
            return
        elapsed, value = max(time - began, 0), action.to
        if elapsed + SLACK >= action.duration:
            del self.running[slot]
        else:
            blend = slerp if channel == "rotation" else mix
            value = blend(start, action.to, elapsed / action.duration)
        self._scene.write(slot, **{channel: value})
