"""Modulations, which tie a property of an entity to a signal, and the soundtrack that gives one."""

from typing import Literal

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.base import Component

Target = Literal["emissive", "light_intensity", "opacity", "scale", "offset_y"]
Stem = Literal["drums", "bass", "vocals", "other"]
Signal = Literal["oscillator", "constant", "energy", "beat", "low_band", "high_band", Stem]
Curve = tuple[float, ...]
"""A value from 0 to 1 for each second."""


class Modulation(Component, frozen=True, gc=False):
    """`offset_y` is added to its target, and the others multiply theirs."""

    target: Target
    signal: Signal
    parameter: float = 0.0
    """An oscillator's frequency, or a constant's value."""
    range: tuple[float, float] = (1.0, 1.0)
    """The values for a signal of 0 and of 1."""
    smoothing: float = 0.0
    """The time constant with which it follows the signal, in seconds."""


class Soundtrack(Component, frozen=True, gc=False):
    """A world's music, which loops. Its curves drive modulations even if it has no file."""

    file: AssetRef | None = None
    duration: float = 0.0
    bpm: float = 0.0
    beat_offset: float = 0.0
    energy: Curve = ()
    stems: tuple[tuple[Stem, Curve], ...] = ()
