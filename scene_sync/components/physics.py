"""Components that say what an entity is made of."""

from typing import Literal

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.base import Component


class Body(Component, frozen=True, gc=False):
    """How an entity collides. Without one, whatever it draws is solid and stays put."""

    kind: Literal["static", "kinematic", "dynamic"] = "static"
    collider: Literal["drawn", "hull", "box", "sphere", "none"] = "drawn"
    """The shape that collides. With `none` the entity can still be clicked."""
    extent: Vec3 | None = None
    """The full size of a box or sphere, if not the entity's."""
    mass: float = 1.0
    restitution: float = 0.5
    friction: float = 0.5
    gravity_scale: float = 1.0
    linear_damping: float = 0.0
    while_hidden: bool = False
    """Whether it is solid even when it is not shown."""


class Breakable(Component, frozen=True, gc=False):
    material: str = "stone"
    pieces: int | None = None
    """The number of pieces that a full-strength impact makes."""


class Grabbable(Component, frozen=True, gc=False):
    """Whether an entity can be picked up. Without one, only a dynamic body can.

    What is not dynamic stays where it is left. A hand on a child takes its grabbable ancestor.
    """

    allowed: bool = True
