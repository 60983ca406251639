"""Runs the `animate` action, which moves the transform that behaviours start from.

Each running animation is a row of one array, and a kernel applies them all.
"""

import math

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.core.ticks import SLACK
from worldbridge.scene_sync.components.triggers import Animate
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, SCALE

CHANNELS = {"position": POSITION, "rotation": ROTATION, "scale": SCALE}
"""The columns of a transform that each channel moves."""
_ROTATION_COLUMN = ROTATION.start
_TWEEN = np.dtype(
    [
        ("slot", "i4"),
        ("generation", "i4"),
        ("column", "i8"),  # the first of its channel
        ("began", "f8"),
        ("duration", "f8"),
        ("start", "f8", 4),  # only a rotation uses the fourth number
        ("end", "f8", 4),
    ]
)
Tween = np.void
"""One row."""


class Tweens:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._tweens = np.zeros(0, _TWEEN)
        self._rows: dict[int, int] = {}
        self.running = self._rows.keys()
        """The slots that are being animated."""

    def begin(self, slot: int, action: Animate, time: float) -> None:
        """Starts an animation. It replaces the entity's last one, whichever property that moved."""
        if action.channel is not None:
            scene, columns, row = self._scene, CHANNELS[action.channel], self._row_for(slot)
            start, end = (*scene.local[slot, columns].tolist(), 0)[:4], (*action.to, 0)[:4]
            timing = time, action.duration
            self._tweens[row] = slot, scene.generation[slot], columns.start, *timing, start, end
            self._apply(self._tweens[row : row + 1], time)

    def stop(self, slot: int) -> None:
        if (row := self._rows.pop(slot, None)) is not None and row < len(self._rows):
            self._tweens[row] = last = self._tweens[len(self._rows)]
            self._rows[int(last["slot"])] = row

    def get(self, slot: int) -> Tween | None:
        """Returns a copy of the entity's animation, to `resume` later."""
        return self._tweens[self._rows[slot]].copy() if slot in self._rows else None

    def resume(self, tween: Tween) -> None:
        row = self._row_for(int(tween["slot"]))
        self._tweens[row] = tween

    def pose(self, time: float) -> None:
        if self._rows:
            self._apply(self._tweens[: len(self._rows)], time)

    def _row_for(self, slot: int) -> int:
        row = self._rows.setdefault(slot, len(self._rows))
        self._tweens = grown(self._tweens, row + 1)
        return row

    def _apply(self, tweens: NDArray[np.void], time: float) -> None:
        scene = self._scene
        moved, ended = _advance(tweens, time, scene.generation, scene.local, scene.pose)
        scene.notify(Topic.LOCAL, moved)
        scene.mark_dirty(moved)
        for slot in ended.tolist():
            self.stop(slot)


@kernel
def _advance(
    tweens: NDArray[np.void],
    time: float,
    generations: NDArray[np.int32],
    local: NDArray[np.float64],
    pose: NDArray[np.float64],
) -> tuple[Slots, Slots]:
    """Returns the slots that it moved, and those whose animation is over."""
    moved, ended = np.empty(len(tweens), np.int32), np.empty(len(tweens), np.int32)
    moved_count = ended_count = 0
    for index in range(len(tweens)):
        tween = tweens[index]
        slot, column, start, end = tween["slot"], tween["column"], tween["start"], tween["end"]
        elapsed = max(time - tween["began"], 0.0)
        removed = generations[slot] != tween["generation"]
        arrived = elapsed + SLACK >= tween["duration"]
        if removed or arrived:
            ended[ended_count], ended_count = slot, ended_count + 1
        if removed:
            continue
        moved[moved_count], moved_count = slot, moved_count + 1
        if arrived:
            value = end[0], end[1], end[2], end[3]
        elif column == _ROTATION_COLUMN:
            value = _slerp(start, end, elapsed / tween["duration"])
        else:
            part = elapsed / tween["duration"]
            x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
            value = start[0] + x * part, start[1] + y * part, start[2] + z * part, 0.0
        for i in range(4 if column == _ROTATION_COLUMN else 3):
            local[slot, column + i] = pose[slot, column + i] = value[i]
    return moved[:moved_count], ended[:ended_count]


@kernel
def _slerp(
    a: NDArray[np.float64], b: NDArray[np.float64], t: float
) -> tuple[float, float, float, float]:
    """A compiled version of `maths.slerp`."""
    cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    from_a, from_b = math.sin((1 - t) * angle), math.copysign(1.0, cosine) * math.sin(t * angle)
    x, y = a[0] * from_a + b[0] * from_b, a[1] * from_a + b[1] * from_b
    z, w = a[2] * from_a + b[2] * from_b, a[3] * from_a + b[3] * from_b
    length = math.sqrt(x * x + y * y + z * z + w * w)
    if not 1e-12 < length < math.inf:
        return 0.0, 0.0, 0.0, 1.0
    return x / length, y / length, z / length, w / length
