"""The `queryAACube`s of a moved entity and its descendants, by which a server culls them."""

import math

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.item import Item
from worldbridge.scene_sync.overte.properties import Properties

Cube = tuple[float, float, float, float]
"""The lowest corner and the side, in world space."""
_MARGIN = 3.0
"""A new cube is this many times as wide as it must be, as in Overte."""
_MOST_RELATIVES = 64


def renew_cubes(store: EntityStore, root: bytes, cubes: dict[bytes, Cube]) -> list[bytes]:
    """Replaces each cube that its entity has left, or that is missing. Returns whose they are."""
    renewed, family = [], [(root, _world_pose(store, root))]
    for identity, pose in family:
        radius = _radius(_served(store.items[identity]))
        if identity not in cubes or not _encloses(cubes[identity], pose, radius):
            half = _MARGIN * radius
            cubes[identity] = (*maths.subtract(pose.position, (half,) * 3), 2 * half)
            renewed.append(identity)
        for child in store.children_of(identity)[: _MOST_RELATIVES - len(family)]:
            item = store.items[child]
            local = item.added or child in store.worn or _served(item)["parentID"] != identity
            if not local and child != root:
                family.append((child, maths.compose(pose, _pose(item))))
    return renewed


def _served(item: Item) -> Properties:
    return item.values | item.served if item.served else item.values


def _pose(item: Item) -> Pose:
    values = _served(item)
    return Pose(values["position"], maths.normalised(values["rotation"]))


def _world_pose(store: EntityStore, identity: bytes) -> Pose:
    pose = Pose()
    for _ in range(_MOST_RELATIVES):
        if (item := store.items.get(identity)) is None:
            break
        pose, identity = maths.compose(_pose(item), pose), _served(item)["parentID"]
    return pose


def _radius(values: Properties) -> float:
    """How far the entity reaches from its position, whichever way it is turned."""
    sides = zip(values["dimensions"], values["registrationPoint"], strict=True)
    return math.hypot(*(side * max(part, 1 - part) for side, part in sides))


def _encloses(cube: Cube, pose: Pose, radius: float) -> bool:
    return all(radius <= x <= cube[3] - radius for x in maths.subtract(pose.position, cube[:3]))
