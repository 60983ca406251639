"""Finds impacts: of a swung controller, of the mouse, or aimed at a given entity."""

import math
from collections.abc import Callable

from worldbridge.base import maths
from worldbridge.base.input import Side
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.types import Impact
from worldbridge.core.events import Struck
from worldbridge.core.frame import Frame
from worldbridge.core.physics.queries import cast
from worldbridge.core.visitor.controls import Button, hands_of
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import ImpactKind

_SLOWEST_SWING, _FULL_SWING = 1.5, 5.0
_FIST = 0.08
_LONGEST_SWEEP = 1.0
_RECOVERY_SECONDS = 0.3
_MOUSE_REACH = 30.0
_LIGHT_STRIKE = 0.3


def impact_at(
    scene: Scene, slot: int, source: Vec3, strength: float = 1.0, kind: ImpactKind = "blunt"
) -> Impact:
    """Returns an impact from `source` towards the entity's middle, whatever lies between."""
    middle = maths.vec3(scene.boxes[slot].mean(axis=0))
    direction = maths.unit(maths.subtract(middle, source), maths.FORWARD)
    hit = cast(scene, source, direction, 1e9, accept=slot.__eq__)
    point, normal = (hit.point, hit.normal) if hit else (middle, None)
    return Impact(slot, point, direction, normal, strength, kind)


class Strikes:
    def __init__(self, scene: Scene, can_break: Callable[[int], bool]) -> None:
        self._scene, self._can_break = scene, can_break
        self._mouse = Button()
        self._were_at: dict[Side, Vec3] = {}
        self._ready_at: dict[Side, float] = {}

    def update(self, frame: Frame) -> None:
        """Emits this frame's strikes. A fist hits anything; an open hand, only what can break."""
        input, rig, time = frame.input, frame.rig, frame.time
        if self._mouse.pressed(input.strike):
            aim = maths.in_world(rig, input.pointer or input.head)
            ahead = maths.rotate(aim.rotation, maths.FORWARD)
            if hit := cast(self._scene, aim.position, ahead, _MOUSE_REACH * rig.scale):
                strength = _LIGHT_STRIKE if input.run else 1.0
                frame.emit(Struck(Impact(hit.slot, hit.point, ahead, hit.normal, strength)))
        were_at, self._were_at = self._were_at, {}
        for side, hand in hands_of(input):
            now = self._were_at[side] = maths.in_world(rig, hand.aim).position
            speed, start = math.hypot(*hand.velocity), were_at.get(side, now)
            if side in frame.full_hands:  # a throw must not smash the thing as it leaves
                self._ready_at[side] = time + _RECOVERY_SECONDS
            if speed < _SLOWEST_SWING or time < self._ready_at.get(side, 0):
                continue
            if math.dist(start, now) > _LONGEST_SWEEP * rig.scale:
                start = now
            end = maths.add(
                now, maths.rotate(rig.rotation, hand.velocity), _FIST * rig.scale / speed
            )
            way = maths.unit(maths.subtract(end, start), maths.FORWARD)
            accept = None if hand.squeeze > 0.5 else self._can_break
            if hit := cast(self._scene, start, way, math.dist(start, end), accept=accept):
                self._ready_at[side] = time + _RECOVERY_SECONDS
                strength = min(speed / _FULL_SWING, 1.0)
                impact = Impact(hit.slot, hit.point, way, hit.normal, strength, hand=side)
                frame.emit(Struck(impact))
