"""What describes the other people in a world, and the entities that they wear or hold."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.base import Component

PeerId = int | str
MOST_JOINTS = 255
PERSONAL_SPACE = 0.45
"""The metres within which somebody is neither seen nor heard, if the visitor so chooses."""


class RestSkeleton(Component, frozen=True, gc=False):
    """The joints that a person sends, at rest. Their frame faces +Z, with the left hand at +X."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """Each joint's parent, or -1."""
    rotations: bytes
    """Packed float32 quaternions. They are absolute, not relative to the parent."""
    translations: bytes
    """Packed float32 vectors, each in its parent's frame, in metres, centimetres or millimetres."""

    @classmethod
    def of(
        cls,
        names: tuple[str, ...],
        parents: ArrayLike,
        rotations: ArrayLike,
        translations: ArrayLike,
    ) -> Self:
        packed = (np.asarray(values, np.float32).tobytes() for values in (rotations, translations))
        return cls(names, tuple(np.asarray(parents, int).tolist()), *packed)


Point = Literal["eyes", "left_hand", "right_hand", "left_pointer", "right_pointer", "mouse_pointer"]
"""A place that a person may send besides their joints."""


class Attachment(Component, frozen=True, gc=False):
    """Makes an entity follow a person."""

    peer: PeerId
    joint: int | str | None = None
    """An index into their joints, a standard joint's name, a `Point`, or None for their root."""
    held_at: Pose | None = None
    """Where on the joint they hold it. It returns to its own place when they let go.

    Without this they wear it: its own position and rotation are relative to the joint, and it is
    shown only while they are.
    """
