"""An emitter as numbers: the `Launch` and the `Look` of particle.comp.glsl."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.components.visuals import Emitter, EmitterVolume

_MOST_PARTICLES = 100_000
_RIBBON_SEGMENTS = 6
_VOLUMES = get_args(EmitterVolume)
_ADDITIVE, _EASED, _TILTS = 1, 2, 4
AROUND_VIEWER = 8

LAUNCH = np.dtype(
    [
        ("rate", "<f4"),
        ("lifetime", "<f4"),
        ("survival", "<f4"),  # the lifetime, or less if there would be too many
        ("segments", "<f4"),
        ("motion", "<f4", (6, 4)),
    ]
)
LOOK = np.dtype(
    [("stages", "<f4", (6, 4)), ("streak", "<f4"), ("seed", "<f4"), ("switches", "<f4")]
)


def launch_of(emitter: Emitter) -> NDArray[Any]:
    """What is settled when a particle is born."""
    count, lifetime = min(max(emitter.count, 0), _MOST_PARTICLES), max(emitter.lifetime, 1e-3)
    rate = max(emitter.rate or count / lifetime, 0.0) if count else 0.0
    survival = min(lifetime, count / rate) if rate else 0.0
    segments = _RIBBON_SEGMENTS if emitter.streak and any(emitter.acceleration) else 1
    return _record(
        LAUNCH,
        *(rate, lifetime, survival, segments),
        *emitter.orientation,
        *(*emitter.extent, emitter.drag),
        *(*emitter.polar, *emitter.azimuth),
        *(*emitter.acceleration, emitter.speed),
        *(*emitter.acceleration_spread, emitter.speed_spread),
        *(_VOLUMES.index(emitter.volume), -1 if emitter.shell is None else emitter.shell, 0, 0),
    )


def look_of(emitter: Emitter, key: int) -> NDArray[Any]:
    """How the particles are drawn."""
    switches = _ADDITIVE * emitter.additive | _EASED * emitter.eased | _TILTS * emitter.tilts
    return _record(
        LOOK,
        *(*emitter.radii, emitter.radius_spread),
        *(*emitter.spins, emitter.spin_spread),
        *(channel for colour in emitter.colours for channel in colour),
        *emitter.colour_spread,
        *(emitter.streak, key % 65521, switches),
    )


def _record(dtype: np.dtype[Any], *numbers: float) -> NDArray[Any]:
    row = np.array(numbers, np.float32)
    row[~np.isfinite(row)] = 0
    return row.view(dtype).reshape(())
