"""Where a visitor stands: at a path's spot, at the end of a link, or in view of a whole world."""

import math
from collections.abc import Iterable
from statistics import median
from urllib.parse import urlsplit

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity, Viewpoint

_OVERVIEW_DIRECTION = (0.5, 0.2, 1.4)


def viewpoint_of(path: str) -> Viewpoint | None:
    """The viewpoint for `/x,y,z` or `/x,y,z/qx,qy,qz,qw`, which place an avatar's feet."""
    try:
        position, *quaternions = (
            [float(n) for n in p.split(",")] for p in path.strip("/ ").split("/")
        )
    except ValueError:
        return None
    if len(position) != 3 or not all(abs(number) < 1e9 for number in position):
        return None
    rotation = maths.normalised(
        quaternions[0] if quaternions and len(quaternions[0]) == 4 else (0, 0, 0, 1)
    )
    upright = maths.from_yaw_pitch(maths.yaw_pitch(rotation)[0])
    return Viewpoint(maths.add(position, (0, STANDING_EYE_HEIGHT, 0)), upright)


def overview_of(entities: Iterable[Entity]) -> Viewpoint | None:
    """A viewpoint that shows most entities. One that showed them all could be very far away."""
    drawn = [e for e in entities if e.visible and e.parent == NO_PARENT and (e.geometry or e.text)]
    if not drawn:
        return None
    middle = maths.vec3([median(entity.position[axis] for entity in drawn) for axis in range(3)])
    reaches = sorted(math.dist(t.position, middle) + math.hypot(*t.size) / 2 for t in drawn)
    away = maths.scaled(_OVERVIEW_DIRECTION, max(reaches[len(reaches) // 2], 0.5))
    return Viewpoint(maths.add(middle, away), maths.looking(maths.scaled(away, -1)))


def link_destination(href: str, here: str) -> Viewpoint | str | None:
    """Where an entity's link leads: a spot in this world, another address, or (a page) nowhere."""
    href = href.strip()
    if href.startswith("/"):
        joiner = "" if here.startswith("hifi:") else "?location="
        return viewpoint_of(href) or f"{here}{joiner}{href}"
    try:
        parts = urlsplit(href if "://" in href else f"hifi://{href.removeprefix('hifi:')}")
    except ValueError:
        return None
    is_export = parts.scheme in ("http", "https") and parts.path.endswith((".json", ".json.gz"))
    return parts.geturl() if parts.netloc and (parts.scheme == "hifi" or is_export) else None
