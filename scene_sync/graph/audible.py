"""What can be heard in a frame. The simulation describes it, and `xr/audio` plays it."""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.components.sound import Reverb, Sound


class Playing(Struct, frozen=True, gc=False):
    """A sound that goes on from frame to frame, until it is left out."""

    key: int
    """Tells it from the others. It goes on unbroken while its key, samples and start stay."""
    sound: Sound
    started: float = 0.0
    """The world time at which it was at its `offset`."""

    def seconds_in(self, time: float) -> float:
        """How far into its samples it is at a world time, before any looping."""
        return self.sound.offset + (time - self.started) * self.sound.pitch


class OneShot(Struct, frozen=True, gc=False):
    """A sound that starts in this frame and plays once, whatever its `loop` says."""

    sound: Sound
    position: Vec3 = ZERO


@dataclass(slots=True)
class Audible:
    """The sounds of one frame, in world space. One whose file has not loaded is silent."""

    listener: Pose = field(default_factory=Pose)
    sounds: tuple[Playing, ...] = ()
    """Keep the same tuple while nothing in it changes, since a new one is sent in full."""
    positions: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 3)))
    """One row for each of `sounds`."""
    gains: NDArray[np.float64] | None = None
    """A factor for the volume of each of `sounds`, which may change in every frame."""
    shots: tuple[OneShot, ...] = ()
    reverb: Reverb | None = None
