"""Which entities can be picked up, and the body that one has while we simulate it."""

import math

from msgspec import structs

from worldbridge.scene_sync.components.physics import Body, Grabbable
from worldbridge.scene_sync.overte.properties import Properties

HELD_PRIORITY = 128
NO_OWNER = bytes(17)
"""A simulation owner is a session's UUID, and then its priority."""
GRAB_PROPERTIES = frozenset(
    {"grab.grabbable", "locked", "cloneable", "dimensions", "parentID", "parentJointIndex"}
)
"""What `is_grabbable` depends on."""

_LONGEST_SIDE = 4.0
"""Overte makes everything grabbable by default, so only size tells a floor from a prop."""
_FIXED_TYPES = frozenset({"Unknown", "Light", "PolyLine", "Zone"})
_NO_JOINT = 65535
_EARTH = 9.81
_ALLOWED, _FORBIDDEN = Grabbable(), Grabbable(allowed=False)


def is_grabbable(kind: str, values: Properties) -> bool:
    """A cloneable entity is not, since Overte would hand out a copy and leave it in its place."""
    return (
        values["grab.grabbable"]
        and not (values["locked"] or values["cloneable"] or kind in _FIXED_TYPES)
        and max(values["dimensions"]) <= _LONGEST_SIDE
        and (not values["parentID"] or values["parentJointIndex"] == _NO_JOINT)
    )


def mark_of(values: Properties, *, grabbable: bool, parent_grabbable: bool) -> Grabbable | None:
    """With no mark, a hand on the entity takes its parent, if that can be taken."""
    if not grabbable:
        return _FORBIDDEN if values["parentID"] else None
    return None if parent_grabbable and values["grab.grabDelegateToParent"] else _ALLOWED


def simulated(body: Body | None, values: Properties) -> Body | None:
    """The body made dynamic, if the entity can be thrown. Only upright gravity counts."""
    if not (body and values["dynamic"]) or values["parentID"] or body.collider == "none":
        return body
    return structs.replace(
        body,
        kind="dynamic",
        mass=values["density"] * math.prod(values["dimensions"]),
        gravity_scale=-values["gravity"][1] / _EARTH,
        linear_damping=-math.log(1 - min(max(values["damping"], 0.0), 0.999)),
    )
