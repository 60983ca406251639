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
from worldbridge.scene_sync.components.environment import (
    Ambient,
    Bloom,
    Environment,
    Fog,
    Sky,
    ToneMap,
    Zone,
)
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.sounds import reverb_of

DAYLIGHT = Environment(
    sky=Sky(hour=10.0, clouds=0.2),
    ambient=Ambient((0.1, 0.1, 0.1), from_sky=0.5),
    # The sky's own sun would go with it, in a zone that sets a skybox and inherits its key light.
    sun=Light("directional", (1.0, 0.96, 0.9), 2.4, (-0.5, -0.7094, -0.4967), shadows=True),
    tone_map="linear",
)
"""The environment where no zone sets one."""

_HAZE_DEPTH = -math.log(0.05)  # at its range, haze lets a twentieth through
_DARK = (0.0, 0.0, 0.0)
_PLAIN_AMBIENT = (0.28, 0.32, 0.34)
"""The mean of the light that Overte gave a zone with no image, before zones had a colour for it."""
_FAINTEST = 0.001  # a lamp ends where its light falls to this
_BLOOM_TEXEL = 1 / 256  # in radians: a quarter of a headset's resolution, at which Overte blurs
_CURVES: dict[str, ToneMap] = {"rgb": "gamma", "reinhard": "reinhard", "filmic": "filmic"}
_VOLUMES: dict[str, Literal["ellipsoid", "cylinder"]] = {
    "sphere": "ellipsoid",
    "ellipsoid": "ellipsoid",
    "cylinder-y": "cylinder",
}


def light_of(values: Properties) -> Light:
    colour, intensity = _fractions(values["color"]), max(values["intensity"], 0.0)
    radius = values["falloffRadius"] if values["falloffRadius"] > 0 else 0.1
    reach = radius * (math.sqrt(intensity * max(colour) / _FAINTEST) - 2)
    outer = math.radians(_clamped(values["cutoff"], 0.1, 90.0))
    return Light(
        "spot" if values["isSpotlight"] else "point",
        colour,
        intensity * math.pi * radius**2,
        range=max(min(max(values["dimensions"]) / 2, reach), 1e-3),
        radius=radius,
        inner_angle=outer * 0.97,  # Overte's edge is hard, which would shimmer in a headset
        outer_angle=outer,
        exponent=max(values["exponent"], 0.0) if values["isSpotlight"] else 0.0,
        edge=1.0,
    )


def zone_of(values: Properties, base: str, runs_scripts: bool) -> Zone:
    # A scripted zone switches a piece off to supply its own. Without its script, keep ours.
    lacks_script = values["script"] and not runs_scripts

    def piece(name: str, enabled: Any, disabled: Any) -> Any:
        modes = {"enabled": enabled, "disabled": None if lacks_script else disabled}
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
        flight="allowed" if values["flyingAllowed"] else "forbidden",
        bloom=piece("bloom", _bloom(values), Bloom()),
        tone_map=piece("tonemapping", _CURVES.get(values["tonemapping.curve"], "linear"), "linear"),
        exposure=piece("tonemapping", 2 ** _clamped(values["tonemapping.exposure"], -16, 16), 1.0),
    )


def _sky(values: Properties, base: str) -> Sky:
    colour, texture = _fractions(values["skybox.color"]), _panorama(values["skybox.url"], base)
    return Sky(colour if any(colour) or texture is None else (1.0, 1.0, 1.0), texture)


def _ambient(values: Properties, base: str) -> Ambient:
    strength = max(values["ambientLight.ambientIntensity"], 0.0)
    texture = _panorama(values["ambientLight.ambientURL"].strip() or values["skybox.url"], base)
    colour = _fractions(values["ambientLight.ambientColor"])
    if texture:
        return Ambient(_DARK, strength, texture, colour if any(colour) else (1.0, 1.0, 1.0))
    return Ambient(maths.scaled(colour if any(colour) else _PLAIN_AMBIENT, strength))


def _fog(values: Properties) -> Fog:
    height = values["haze.hazeCeiling"] - values["haze.hazeBaseRef"]
    layered = values["haze.hazeAltitudeEffect"] and height != 0
    glare = values["haze.hazeEnableGlare"]
    return Fog(
        _fractions(values["haze.hazeColor"]),
        _HAZE_DEPTH / max(values["haze.hazeRange"], 1.0),
        values["haze.hazeBaseRef"],
        math.copysign(_HAZE_DEPTH / max(abs(height), 1.0), height) if layered else 0.0,
        1 - _clamped(values["haze.hazeBackgroundBlend"], 0.0, 1.0),
        _fractions(values["haze.hazeGlareColor"]) if glare else None,
        math.radians(_clamped(values["haze.hazeGlareAngle"], 0.1, 180.0)),
    )


def _bloom(values: Properties) -> Bloom:
    return Bloom(
        _clamped(values["bloom.bloomIntensity"], 0.0, 100.0),
        max(values["bloom.bloomThreshold"], 0.0),
        (0.5 + 3.5 * _clamped(values["bloom.bloomSize"], 0.0, 2.0)) * _BLOOM_TEXEL,
    )


def _clamped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _panorama(url: str, base: str) -> AssetRef | None:
    return AssetRef(urls.resolve(base, url), "sky") if url.strip() else None


def _fractions(colour: Sequence[float]) -> Rgb:
    return maths.vec3([min(max(channel / 255, 0.0), 1.0) for channel in colour])
