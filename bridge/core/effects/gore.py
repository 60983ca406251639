"""How much gore is shown at each level of its setting."""

from typing import NamedTuple

from worldbridge.cache.types.material import Rgb, linear_rgb
from worldbridge.core.effects.settings import EffectSettings, TierName

BLOOD: Rgb = (0.22, 0.004, 0.004)


class Tier(NamedTuple):
    """What one level of the setting `gore.tier` shows."""

    colour: Rgb
    dismemberment: bool
    screen_blood: bool
    persistence: float
    intensity: float
    wetness: float


def tier_of(settings: EffectSettings) -> Tier:
    gore = settings.gore
    tiers: dict[TierName, Tier] = {
        "stylised": Tier(linear_rgb(settings.carnage.substitute_srgb), False, False, 0.25, 0.4, 0),
        "blood": Tier(BLOOD, False, True, 0.6, 0.6, 1),
        "gore": Tier(BLOOD, True, True, 1.0, 0.6, 1),
        "gross": Tier(BLOOD, True, True, 1.5, 0.85, 1),
    }
    tier = tiers[gore.tier]
    return tier._replace(
        persistence=tier.persistence if gore.persistence_scale is None else gore.persistence_scale,
        intensity=tier.intensity if gore.intensity is None else gore.intensity,
    )
