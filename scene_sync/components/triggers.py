"""Triggers: one event and one action, on the trigger's own entity or on the visitor."""

from typing import Literal

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.base import Component, Variant


class Start(Variant, frozen=True, gc=False):
    pass


class Click(Variant, frozen=True, gc=False):
    max_distance: float = 5.0
    prompt: str | None = None


class Proximity(Variant, frozen=True, gc=False):
    radius: float = 5.0


class Area(Variant, frozen=True, gc=False):
    """A box in the entity's frame or, without `half_extents`, a sphere."""

    edge: Literal["enter", "exit"]
    half_extents: Vec3 | None = None
    radius: float = 3.0


class Collision(Variant, frozen=True, gc=False):
    radius: float = 3.0


class Timer(Variant, frozen=True, gc=False):
    interval: float


class ShowText(Variant, frozen=True, gc=False):
    text: str
    seconds: float = 4.0


class SetVisibility(Variant, frozen=True, gc=False):
    change: Literal["show", "hide", "toggle", "remove"]


class Animate(Variant, frozen=True, gc=False):
    """`to` is a quaternion for a rotation. Without a channel, it fires and does nothing."""

    channel: Literal["position", "rotation", "scale"] | None
    to: tuple[float, ...] = ()
    duration: float = 1.0


class Teleport(Variant, frozen=True, gc=False):
    destination: Vec3
    """Where the visitor's eyes go."""


class Travel(Variant, frozen=True, gc=False):
    """Takes the visitor to another world."""

    address: str


class Host(Variant, frozen=True, gc=False):
    name: str
    args: str = "{}"
    """JSON text, which keeps the component hashable."""


Condition = Start | Click | Proximity | Area | Collision | Timer
Action = ShowText | SetVisibility | Animate | Teleport | Travel | Host


class Trigger(Component, frozen=True, gc=False):
    on: Condition
    action: Action
    once: bool = False
    cooldown: float = 0.0
    requires_item: str | None = None
