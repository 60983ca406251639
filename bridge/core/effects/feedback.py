"""How an impact is felt: as shake and hit-stop in the mirror, and as haptics in a headset."""

import math

from worldbridge.base.input import Haptic, Side
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.ticks import TICKS_A_SECOND

_TRAUMA_DECAY_PER_SECOND = 1.5


class Feedback:
    def __init__(self, settings: EffectSettings) -> None:
        self.settings = settings
        self.in_headset = False
        """A headset's view is never shaken or stopped."""
        self._trauma = self._pause = self._paused_lately = 0.0
        self._ticks = 0
        self._haptics: dict[Side, Haptic] = {}

    def feel(self, severity: float, hand: Side | None) -> None:
        """Adds the feedback for one impact. `severity` is from 0 to 1."""
        carnage = self.settings.carnage
        if hand is not None:
            self._haptics[hand] = Haptic(hand, 0.3 + 0.7 * severity, 0.03 + 0.09 * severity)
        if not self.in_headset:
            self._trauma = min(self._trauma + carnage.trauma_per_wound * severity, 1.0)
            allowed = carnage.hitstop_budget_per_second - self._paused_lately
            self._pause = max(self._pause, min(carnage.hitstop_seconds * severity, allowed))

    def tick(self) -> None:
        self._ticks += 1
        self._trauma = max(self._trauma - _TRAUMA_DECAY_PER_SECOND / TICKS_A_SECOND, 0.0)
        refund = self.settings.carnage.hitstop_budget_per_second / TICKS_A_SECOND
        self._paused_lately = max(self._paused_lately - refund, 0.0)

    @property
    def shake(self) -> Vec3:
        """The offset by which the view is shaken."""
        if self.in_headset or not self._trauma:
            return ZERO
        carnage = self.settings.carnage
        size = carnage.shake_amplitude * self.settings.gore.shake_scale * self._trauma**2
        phase = math.tau * self._ticks / carnage.shake_ticks
        sideways = size * math.cos(phase)
        return (
            sideways * math.cos(phase / 3),
            size * math.sin(phase),
            sideways * math.sin(phase / 3),
        )

    def hold(self, seconds: float) -> float:
        """Returns how much of a frame's time passes in the world, after hit-stop takes its part."""
        held = 0.0 if self.in_headset else min(self._pause, seconds)
        self._pause = 0.0 if self.in_headset else self._pause - held
        self._paused_lately += held
        return seconds - held

    def take_haptics(self) -> tuple[Haptic, ...]:
        haptics, self._haptics = tuple(self._haptics.values()), {}
        return haptics
