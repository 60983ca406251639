"""What the simulation hands to the effects, and what they need from it. All is in world space."""

from typing import Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from worldbridge.base.input import Side
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.components.recipe import Hit
from worldbridge.scene_sync.source.sharing import ImpactKind


class Impact(Struct, frozen=True, gc=False):
    """A hit on an entity."""

    slot: int
    point: Vec3
    direction: Vec3
    """The direction in which it travels, at any length."""
    normal: Vec3 | None = None
    """The surface's normal at the point, if known."""
    strength: float = 1.0
    """From 0 to 1. At 1 the whole thing breaks; below that, only the part that was hit."""
    kind: ImpactKind = "blunt"
    sweep: Vec3 = ZERO
    """Half the length of a slash or a blade's edge, across the direction."""
    hand: Side | None = None
    """The controller that feels it."""
    energy: float | None = None
    """In joules. With `strain_rate`, it sets the number of pieces if the author gave none."""
    strain_rate: float | None = None


class Walker(Struct, frozen=True, gc=False):
    """Someone who may leave footprints and cast a blob shadow."""

    id: int | str | None
    """None for the visitor."""
    feet: Vec3
    yaw: float
    """The angle about +Y. At 0 they face -Z."""
    scale: float = 1.0
    hovering: bool = False
    """Whether they are flying, jumping or falling."""
    carried: Vec3 = ZERO
    """How far a platform moved them in this tick, which is not walking."""
    blob_shadow: bool = True


class Footprint(Struct, frozen=True, gc=False):
    foot: Side
    position: Vec3
    surface: str
    walker: int | str | None = None


class Fracture(Struct, frozen=True, gc=False):
    entity: str
    """The entity's name."""
    pieces: int
    volume: float
    """The pieces' total volume, in m³."""
    position: Vec3
    material: str


class Noise(Struct, frozen=True, gc=False):
    """Something that is heard once."""

    kind: Hit
    material: str
    position: Vec3
    strength: float = 1.0
    own: bool = False
    """Whether the visitor's own feet made it."""


EffectEvent = Footprint | Fracture


class Bodies(Protocol):
    """The part of physics that effects use."""

    def add_debris(
        self, slot: int, hull: NDArray[np.float32], mass: float, velocity: Vec3, spin: Vec3
    ) -> None:
        """Moves a local root entity as a rigid body, until the entity is removed.

        `hull` is a few points about the entity's origin, which is its centre of mass.
        """

    def velocity_of(self, slot: int) -> Vec3:
        """Returns an entity's velocity, which is zero unless it is a moving body."""
