"""What the rest of the program may know of another person."""

from typing import NamedTuple

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.people import PeerId


class Person(NamedTuple):
    """Someone as the latest frame showed them, in world space."""

    id: PeerId
    name: str
    position: Vec3
    """Where they stand."""
    head: Pose
    """Their eyes. The name tag is above, and grows with distance."""
    speaking: bool
    shown: bool
    """False if they are ignored, too near, or over the limit on people."""
