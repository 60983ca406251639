"""The sky, light and fog of a whole world, or of a zone in it."""

from typing import Literal

from worldbridge.base.vectors import IDENTITY, Quat
from worldbridge.cache.types.material import Rgb
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.base import Component
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.scene_sync.components.visuals import Light

ToneMap = Literal["aces", "neutral", "none", "linear", "gamma", "reinhard", "filmic"]
"""The first three are for lit surfaces: three.js's fit to ACES, Khronos PBR Neutral, and clipping.

The others are Overte's, and apply to fog, bloom and the sky too. None changes an unlit colour.
"""

Flight = Literal["allowed", "forbidden"]


class Sky(Component, frozen=True, gc=False):
    """A plain colour, a picture tinted by it, or (given an hour) a sky with a sun and stars."""

    colour: Rgb = (0.0, 0.0, 0.0)
    texture: AssetRef | None = None
    rotation: Quat = IDENTITY
    hour: float | None = None
    """0 to 24. The sun rises in +X at 6, and stands towards +Z at noon."""
    day_length: float = 0.0
    """Seconds that 24 hours take; 0 holds the hour."""
    clouds: float = 0.0
    """The cloud cover, from 0 to 1."""


class Ambient(Component, frozen=True, gc=False):
    """Light from all round. A `colour` of 1 shows a matte colour in full."""

    colour: Rgb = (0.1, 0.1, 0.1)
    from_sky: float = 0.0
    """Adds this much of the sky's own light, or of `texture`'s."""
    texture: AssetRef | None = None
    tint: Rgb = (1.0, 1.0, 1.0)
    """Multiplies the light that `from_sky` adds."""
    rotation: Quat = IDENTITY
    """Turns `texture`."""


class Fog(Component, frozen=True, gc=False):
    """A fraction exp(-density × distance) of a surface shows through."""

    colour: Rgb = (1.0, 1.0, 1.0)
    density: float = 0.0
    base_height: float = 0.0
    height_falloff: float = 0.0
    """The density is multiplied by exp(-height_falloff × height above the base)."""
    sky_blend: float = 0.0
    """How much of it covers the sky, 0 to 1."""
    glare_colour: Rgb | None = None
    glare_angle: float = 0.35
    """The angle from the sun at which the glare has fallen to half."""


class Bloom(Component, frozen=True, gc=False):
    """A glow around bright things. With an intensity of 0 there is none."""

    intensity: float = 0.0
    threshold: float = 0.7
    """What is brighter than this glows, and what is brighter by 4 glows in full. White is 1."""
    radius: float = 0.014
    """The narrowest of its three blurs, as a standard deviation in radians."""


class Weather(Component, frozen=True, gc=False):
    kind: Literal["rain", "snow"]
    intensity: float = 0.5


class Environment(Component, frozen=True, gc=False):
    sky: Sky = Sky()
    ambient: Ambient = Ambient()
    sun: Light | None = None
    """A directional light in world space, beside any that entities carry."""
    fog: Fog = Fog()
    weather: Weather | None = None
    exposure: float = 1.0
    tone_map: ToneMap = "neutral"
    reverb: Reverb | None = None
    bloom: Bloom = Bloom()
    flight: Flight = "allowed"


class Zone(Component, frozen=True, gc=False):
    """Changes the environment while the viewer is inside the entity's `size`.

    The smallest zone wins; None leaves that part to the next larger one. The sun, the sky and the
    ambient light turn with the entity.
    """

    volume: Literal["box", "ellipsoid", "cylinder"] = "box"
    sky: Sky | None = None
    ambient: Ambient | None = None
    sun: Light | None = None
    fog: Fog | None = None
    reverb: Reverb | None = None
    """To turn off a larger zone's, give one whose `wet` is 0."""
    bloom: Bloom | None = None
    tone_map: ToneMap | None = None
    exposure: float | None = None
    flight: Flight | None = None
