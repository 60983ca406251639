"""What the rest of the program may know of another person."""

import math
from typing import Any, NamedTuple

from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.avatars.columns import EYES, EYES_ABOVE_HIPS, FARTHEST, ROOT
from worldbridge.scene_sync.components.entity import Peer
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
    """False if they are ignored, too near, over the limit on people, or waiting for kernels."""


def unposed(peer: Peer, sent: Any, parent: Pose) -> Person | None:
    """Places someone by one `PEER_ROW`, with no kernel. Returns None if the place is absurd."""
    points, scale = sent["poses"][[ROOT, EYES]].tolist(), float(sent["scale"])
    root, eyes = (Pose(tuple(point[:3]), maths.normalised(point[3:])) for point in points)
    if math.isnan(eyes.position[0]):
        eyes = Pose(maths.scaled(UP, EYES_ABOVE_HIPS * scale))
    head = maths.compose(maths.compose(parent, root), eyes)
    feet = maths.add(head.position, UP, -(float(sent["height"]) or humanoid.EYE_HEIGHT * scale))
    if not math.hypot(*feet) < FARTHEST:
        return None
    return Person(peer.id, peer.name, feet, head, speaking=False, shown=False)
