"""What a synthesised sound is made from. `worldbridge.xr.audio.synthesis` turns it into samples."""

from typing import Literal

from worldbridge.scene_sync.components.base import Component

Loop = Literal["wind", "whistle", "rain", "water", "stream", "ocean", "fire", "forest", "cave"]
Tone = Literal["hum", "sine", "saw", "square", "white_noise", "pink_noise", "brown_noise"]
Hit = Literal["step", "landing", "blow", "break"]
Note = tuple[float, float, float]
"""When it starts and how long it lasts, in seconds, and its frequency. A rest's frequency is 0."""


class Recipe(Component, frozen=True, gc=False):
    """A sound of our own making. Equal recipes give equal samples."""

    kind: Loop | Tone | Hit | Literal["tune"]
    strength: float = 0.5
    """From 0 to 1: the wind's speed, the rain's intensity, the size of waves, how many birds."""
    detail: float = 0.5
    """From 0 to 1: gustiness, crackle, a forest's wind, a cave's resonance, a hum's warmth."""
    frequency: float = 220.0
    """In Hz: the pitch of a hum or a whistle, or the cutoff of `filter`."""
    filter: Literal["lowpass", "highpass", "bandpass"] | None = None
    material: str = ""
    """What is stepped on, struck or broken."""
    notes: tuple[Note, ...] = ()
    seed: int = 0
    """Picks one of the sound's variants."""
