"""Sounds that entities make, and the reverberation of zones."""

from typing import Literal

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.base import Component
from worldbridge.scene_sync.components.recipe import Recipe

Category = Literal["world", "effects", "music"]
"""The volume setting that applies. Ambience counts as music."""


class Sound(Component, frozen=True, gc=False):
    """A file, or else a recipe, and how it is played."""

    file: AssetRef | None = None
    """A reference of the kind `sound`."""
    recipe: Recipe | None = None
    volume: float = 1.0
    loop: bool = True
    pitch: float = 1.0
    """The speed at which it plays."""
    offset: float = 0.0
    """The seconds into the file at which it starts."""
    positional: bool = True
    """Whether it comes from the entity's place. If not, it is equally loud everywhere."""
    near: float = 1.0
    """Within this distance it has its full volume."""
    range: float = 100.0
    """From this distance on it is silent."""
    falloff: Literal["inverse", "linear", "exponential"] = "inverse"
    """Beyond `near`: as 1 / distance, in a straight line, or by 40 dB evenly over the range."""
    category: Category = "world"
    while_hidden: bool = False
    """Whether it plays on while its entity is hidden."""


class Reverb(Component, frozen=True, gc=False):
    """The echo of a space, which is added to positional sounds and voices."""

    decay: float = 1.5
    """The seconds in which it falls by 60 dB."""
    wet: float = 0.3
    """How loud it is, from 0 for none to 1."""
