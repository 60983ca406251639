"""Shows the things that other people hold or have thrown, all in a few array operations.

Each goes on briefly at its last velocity. The gap between where it was shown and where a new move
puts it fades away, so it never jumps.
"""

import numpy as np
from numpy.typing import NDArray

from worldbridge.core.frame import Frame
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.physics.dynamics import Physics
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.moves import MOST_MOVES, MOVE_ROW, MoveState

Rows = NDArray[np.void]
_CLAIM = "others"
_LONGEST_GUESS = 0.1
_FADE_SECONDS = 0.06
_SETTLING_SECONDS = 0.3
_RETRY_SECONDS = 0.1
_LARGEST = 1e9
_FASTEST = 200.0
_FOLLOWED = np.dtype(
    [
        ("slot", "i4"),
        ("generation", "i4"),
        ("state", "i8"),
        ("since", "f8"),
        ("pose", "f8", 7),
        ("rate", "f8", 7),
        ("gap", "f8", 7),
    ]
)


class OthersThings:
    def __init__(self, scene: Scene, physics: Physics, keys: ThingKeys) -> None:
        self._scene, self._carrying, self._keys = scene, physics.carrying, keys
        self._followed = np.zeros(0, _FOLLOWED)
        self._waiting = np.zeros(0, MOVE_ROW)
        """Moves that are not yet applied, as when their thing has yet to arrive."""
        self._retry_at = 0.0

    def holds(self, slot: int) -> bool:
        """Whether somebody else has the thing in their hand."""
        followed = self._followed
        return len(followed) > 0 and MoveState.HELD in followed["state"][followed["slot"] == slot]

    def receive(self, packed: bytes) -> None:
        rows = np.frombuffer(packed, MOVE_ROW)
        numbers = np.hstack([rows["pose"], rows["velocity"], rows["spin"]])
        turns = np.abs(rows["pose"][:, 3:]).max(axis=1, initial=0) > 1e-6
        rows = rows[(np.abs(numbers) < _LARGEST).all(axis=1) & turns]
        if len(self._waiting):
            rows = np.concatenate(
                [self._waiting[~np.isin(self._waiting["key"], rows["key"])], rows]
            )
        self._waiting, self._retry_at = rows[-MOST_MOVES:], 0.0

    def take_due(self, time: float) -> tuple[Slots, Rows] | None:
        """Returns the new moves of things that are here, for `follow`."""
        if not len(self._waiting) or time < self._retry_at:
            return None
        rows, slots = self._waiting, self._keys.slots_of(self._waiting["key"])
        here = slots >= 0
        self._waiting, self._retry_at = rows[~here], time + _RETRY_SECONDS
        return slots[here], rows[here]

    def follow(self, slots: Slots, rows: Rows, time: float) -> None:
        scene = self._scene
        self._stop(self._is_gone())
        new = np.zeros(len(rows), _FOLLOWED)
        new["slot"], new["generation"] = slots, scene.generation[slots]
        new["state"], new["since"], new["pose"] = rows["state"], time, rows["pose"]
        pose, shown = new["pose"], scene.local[slots, :7]
        pose[:, 3:] /= np.linalg.norm(pose[:, 3:], axis=1, keepdims=True)
        shown[:, 3:] *= np.copysign(1, (shown[:, 3:] * pose[:, 3:]).sum(axis=1, keepdims=True))
        resting = rows["state"] == MoveState.RESTING
        new["rate"], new["gap"] = _rates(rows, pose[:, 3:]) * ~resting[:, None], shown - pose
        same = slots[:, None] == self._followed["slot"]
        fresh = ~same.any(axis=1)
        new["since"][fresh & resting] = -np.inf  # it was moved before we came, so it is just there
        for slot in slots[fresh].tolist():
            scene.claim(slot, _CLAIM)
            self._carrying.begin(slot, in_hand=False)
        self._followed = np.concatenate([self._followed[~same.any(axis=0)], new])

    def pose(self, frame: Frame) -> None:
        if not len(self._followed):
            return
        self._stop(self._is_gone())
        followed = self._followed
        ages = frame.time - followed["since"]
        settled = (followed["state"] == MoveState.RESTING) & (ages > _SETTLING_SECONDS)
        poses = followed["pose"] + followed["rate"] * np.minimum(ages, _LONGEST_GUESS)[:, None]
        poses += followed["gap"] * (np.exp(-ages / _FADE_SECONDS) * ~settled)[:, None]
        poses[:, 3:] /= np.maximum(np.linalg.norm(poses[:, 3:], axis=1, keepdims=True), 1e-9)
        self._scene.write(followed["slot"].copy(), position=poses[:, :3], rotation=poses[:, 3:])
        self._stop(settled)

    def forget(self, slot: int | None = None) -> None:
        """Stops following a thing, or everything."""
        self._stop((self._followed["slot"] == slot) | (slot is None))

    def _is_gone(self) -> NDArray[np.bool_]:
        followed = self._followed
        gone: NDArray[np.bool_] = self._scene.generation[followed["slot"]] != followed["generation"]
        return gone

    def _stop(self, which: NDArray[np.bool_]) -> None:
        if which.any():
            for slot in self._followed["slot"][which].tolist():
                self._scene.end_claim(slot, _CLAIM)
                self._carrying.end(slot)
            self._followed = self._followed[~which]


def _rates(rows: Rows, rotations: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns how fast each of a pose's seven numbers changes."""
    velocity, spin = (np.clip(rows[name], -_FASTEST, _FASTEST) for name in ("velocity", "spin"))
    (a, b, c), (x, y, z, w) = spin.T / 2, rotations.T
    turning = (a * w + b * z - c * y, b * w + c * x - a * z, c * w + a * y - b * x)
    return np.column_stack([velocity, *turning, -a * x - b * y - c * z])
