"""Overte's lights and zones.

In Overte, an intensity of 1 shows a facing matte colour in full, and a light's colour is linear.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

from worldbridge.base import maths
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import Rgb
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.environment import Ambient, Environment, Fog, Sky, Zone
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.sounds import reverb_of

DAYLIGHT = Environment(
    sky=Sky(hour=10.0, clouds=0.2),
    ambient=Ambient((0.1, 0.1, 0.1), from_sky=0.7),
)
"""The environment where no zone sets one."""

_HAZE_DEPTH = -math.log(0.05)  # at its range, haze lets a twentieth through
_DARK = (0.0, 0.0, 0.0)
_VOLUMES: dict[str, Literal["ellipsoid", "cylinder"]] = {
    "sphere": "ellipsoid",
    "ellipsoid": "ellipsoid",
    "cylinder-y": "cylinder",
}


def light_of(values: Properties) -> Light:
    radius = max(values["falloffRadius"], 1e-3)
    outer = math.radians(min(max(values["cutoff"], 0.1), 90.0))
    # The beam dims as cos(angle) ** exponent; ours starts to dim where that is down by a fifth.
    inner = math.acos(0.8 ** (1 / max(values["exponent"], 1e-3)))
    return Light(
        "spot" if values["isSpotlight"] else "point",
        _fractions(values["color"]),
        max(values["intensity"], 0.0) * math.pi * radius**2,
        range=max(*values["dimensions"], 1e-3) / 2,
        radius=radius,
        inner_angle=min(inner, outer * 0.9),
        outer_angle=outer,
    )


def zone_of(values: Properties, base: str) -> Zone:
    def piece(name: str, enabled: Any, disabled: Any) -> Any:
        # A scripted zone switches a piece off to supply its own. We run no scripts, so keep ours.
        modes = {"enabled": enabled, "disabled": None if values["script"] else disabled}
        return modes.get(values[f"{name}Mode"])

    sun = Light(
        "directional",
        _fractions(values["keyLight.color"]),
        max(values["keyLight.intensity"], 0.0) * math.pi,
        maths.unit(values["keyLight.direction"], (0.0, -1.0, 0.0)),
        shadows=values["keyLight.castShadows"],
    )
    return Zone(
        _VOLUMES.get(values["shapeType"], "box"),
        sky=piece("skybox", _sky(values, base), Sky()),
        ambient=piece("ambientLight", _ambient(values, base), Ambient(_DARK)),
        sun=piece("keyLight", sun, Light("directional", intensity=0.0)),
        fog=piece("haze", _fog(values), Fog()),
        reverb=reverb_of(values),
    )


def _sky(values: Properties, base: str) -> Sky:
    colour, texture = _fractions(values["skybox.color"]), _panorama(values["skybox.url"], base)
    if texture is None:
        return Sky(colour)
    return Sky(
        colour if any(colour) else (1.0, 1.0, 1.0), texture, maths.normalised(values["rotation"])
    )


def _ambient(values: Properties, base: str) -> Ambient:
    strength = max(values["ambientLight.ambientIntensity"], 0.0)
    texture = _panorama(values["ambientLight.ambientURL"], base)
    colour = _fractions(values["ambientLight.ambientColor"])
    if texture or values["skybox.url"].strip():
        return Ambient(_DARK, strength, texture, colour if any(colour) else (1.0, 1.0, 1.0))
    return Ambient(maths.scaled(colour if any(colour) else (0.6, 0.6, 0.6), strength))


def _fog(values: Properties) -> Fog:
    height = values["haze.hazeCeiling"] - values["haze.hazeBaseRef"]
    layered = values["haze.hazeAltitudeEffect"] and abs(height) > 1e-3
    glare = values["haze.hazeEnableGlare"]
    return Fog(
        _fractions(values["haze.hazeColor"]),
        _HAZE_DEPTH / max(values["haze.hazeRange"], 1e-3),
        values["haze.hazeBaseRef"],
        _HAZE_DEPTH / height if layered else 0.0,
        1 - min(max(values["haze.hazeBackgroundBlend"], 0.0), 1.0),
        _fractions(values["haze.hazeGlareColor"]) if glare else None,
        math.radians(min(max(values["haze.hazeGlareAngle"], 0.1), 180.0)),
    )


def _panorama(url: str, base: str) -> AssetRef | None:
    return AssetRef(urls.resolve(base, url), "sky") if url.strip() else None


def _fractions(colour: Sequence[float]) -> Rgb:
    return maths.vec3([min(max(channel / 255, 0.0), 1.0) for channel in colour])
