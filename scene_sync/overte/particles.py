"""Overte's ParticleEffect entities."""

import math
from typing import Any

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.overte.appearance import asset_at, rgba_of
from worldbridge.scene_sync.overte.properties import Properties

_HALF_SIDE = math.sqrt(0.5)
"""Overte's radius reaches a particle's corners, and ours its sides."""
_VOLUMES: dict[str, Any] = {
    "box": "box",
    "circle": "disc",
    "plane": "rectangle",
    **{f"cylinder-{axis}": f"cylinder_{axis}" for axis in "xyz"},
}


def emitter_of(values: Properties, base: str) -> Emitter:
    """One that is switched off has a count of 0, so that its last particles live on."""

    def through_life(name: str, middle: str) -> Any:
        stages = (values[f"{name}Start"], values[middle], values[f"{name}Finish"])
        return tuple(values[middle] if stage is None else stage for stage in stages)

    rate = max(values["emitRate"], 0.0)
    count = min(values["maxParticles"], math.ceil(rate * values["lifespan"]))
    polar: Any = tuple(min(max(values[f"polar{end}"], 0.0), math.pi) for end in ("Start", "Finish"))
    first, last = values["azimuthStart"], values["azimuthFinish"]
    from_a_point = not any(polar) and values["emitDimensions"][2] == 0
    colours: Any = tuple(
        map(rgba_of, through_life("color", "color"), through_life("alpha", "alpha"))
    )
    url = values["textures"].strip()
    return Emitter(
        count=max(count, 0) if values["isEmitting"] else 0,
        lifetime=values["lifespan"],
        rate=rate,
        follows="nothing" if values["emitterShouldTrail"] else "position",
        extent=ZERO if from_a_point else values["emitDimensions"],
        volume=_VOLUMES.get(values["shapeType"], "ellipsoid"),
        shell=min(max(values["emitRadiusStart"], 0.0), 1.0),
        orientation=maths.normalised(values["emitOrientation"]),
        polar=polar,
        azimuth=(first, last if last >= first else last + math.tau),
        speed=values["emitSpeed"],
        speed_spread=values["speedSpread"],
        acceleration=values["emitAcceleration"],
        acceleration_spread=values["accelerationSpread"],
        radii=maths.scaled(through_life("radius", "particleRadius"), _HALF_SIDE),
        radius_spread=values["radiusSpread"] * _HALF_SIDE,
        colours=colours,
        colour_spread=rgba_of(values["colorSpread"], values["alphaSpread"]),
        spins=maths.scaled(through_life("spin", "particleSpin"), -1),  # Overte's go clockwise
        spin_spread=values["spinSpread"],
        eased=True,
        tilts=values["rotateWithEntity"],
        texture=asset_at(base, url, "colour") if url else None,
        additive=True,
    )
