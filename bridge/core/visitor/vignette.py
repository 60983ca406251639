"""The vignette, which narrows a headset's view while the world sweeps past it."""

import math

from worldbridge.base.vectors import Vec3
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import TICK

_FULL_SPEED = 2.0
_CLOSING_RATE, _OPENING_RATE = 6.0, 3.0


def wanted_vignette(glide: Vec3, turning: bool, settings: VisitorSettings) -> float:
    """`glide` is how far the view went in a tick without the user's own body moving."""
    swept = math.hypot(*glide) / TICK / _FULL_SPEED + (turning and settings.turning == "smooth")
    return settings.vignette * min(swept, 1.0)


def eased(vignette: float, wanted: float, dt: float) -> float:
    return vignette + max(-_OPENING_RATE * dt, min(wanted - vignette, _CLOSING_RATE * dt))
