"""Draws the visitor's own hands and forearms.

Each is an entity of its own, moved so that its wrist is exactly where it is tracked, even where the
figure's arm would not reach.
"""

from functools import cache

import numpy as np

from worldbridge.base import humanoid, maths
from worldbridge.base.input import Side
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TRACKING
from worldbridge.core.body.solver import BODY, solve
from worldbridge.core.body.tracker import Tracker
from worldbridge.core.frame import Frame
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.graph import figure
from worldbridge.scene_sync.graph.scene import Scene

_WRISTS: dict[Side, int] = {
    "left": humanoid.INDEX["LeftHand"],
    "right": humanoid.INDEX["RightHand"],
}
_LOOK = Entity(colour=(0.16, 0.3, 0.5, 1.0), no_shadow=True)


class OwnHands:
    def __init__(self, scene: Scene, tracker: Tracker) -> None:
        self._scene, self._tracker = scene, tracker
        self._slots: dict[Side, int] = {}
        self._tracking, self._solved = np.zeros(1, TRACKING), np.zeros(1, BODY)

    def draw(self, frame: Frame) -> None:
        if frame.input.in_headset:
            _warm_up()
        tracking = self._tracker.tracking
        hands = (tracking.left, tracking.right) if tracking else (None, None)
        wrists = {side: hand.wrist for side, hand in zip(_WRISTS, hands, strict=True) if hand}
        if wrists.keys() != self._slots.keys():
            self._show(list(wrists))
        if not (tracking and wrists):
            return
        self._tracking[0] = tracking.row()
        solve(self._tracking, self._solved, frame.dt)
        slots = [self._slots[side] for side in wrists]
        joints = self._scene.set_joints(slots, self._solved["rotations"].repeat(len(slots), 0))
        turn = maths.multiply(self._solved["root"][0, 3:].tolist(), humanoid.HALF_TURN)
        transforms = []
        for row, (side, wrist) in enumerate(wrists.items()):
            to_wrist = maths.rotate(turn, joints[row, _WRISTS[side]].tolist())
            pose = maths.in_world(frame.rig, Pose(maths.subtract(wrist.position, to_wrist), turn))
            transforms.append(pose.position + pose.rotation + (frame.rig.scale,) * 3)
        self._scene.write(slots, transform=np.array(transforms))

    def _show(self, sides: list[Side]) -> None:
        for side in _WRISTS:
            if side in sides and side not in self._slots:
                self._slots[side] = self._scene.add_local(_LOOK, figure.hand(side))
            elif side in self._slots and side not in sides:
                self._scene.remove_local(self._slots.pop(side))
        self._scene.update()


@cache
def _warm_up() -> None:
    """Builds the models in a headset's first frame, which is long anyway, and not once in use."""
    scene = Scene()
    slots = [scene.add_local(_LOOK, figure.hand(side)) for side in _WRISTS]
    scene.update()
    scene.set_joints(slots, np.zeros((len(slots), humanoid.JOINT_COUNT, 4)))
