"""How much gore is shown, and the gates that keep effects safe to look at."""

import math
from collections import deque
from typing import NamedTuple

from worldbridge.cache.types.material import Rgb, linear_rgb
from worldbridge.core.effects.settings import EffectSettings, TierName
from worldbridge.core.ticks import TICKS_A_SECOND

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


class FlashGate:
    """Limits flashes to three a second, as WCAG 2.1 asks in criterion 2.3.1."""

    def __init__(self) -> None:
        self._admitted: deque[int] = deque(maxlen=3)

    def admit(self, tick: int, per_second: int) -> bool:
        recent = sum(tick - earlier <= TICKS_A_SECOND for earlier in self._admitted)
        if recent >= min(max(per_second, 1), 3):
            return False
        self._admitted.append(tick)
        return True


def clear_of_aim(distance: float, radius: float, exclusion_deg: float) -> bool:
    """Whether an effect leaves the middle of the view free. Lengths are in device coordinates."""
    finite = math.isfinite(distance) and math.isfinite(radius)
    return finite and distance - radius >= exclusion_deg / 45
