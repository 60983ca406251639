"""Turns noises into one-shots, at a limited rate, and never the same twice running."""

import math
from collections import Counter
from collections.abc import Iterable
from random import Random

from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.types import Noise
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.graph.audible import OneShot

SHOTS_A_SECOND, MOST_AT_ONCE = 20, 6
_VARIANTS = 5
_LEVELS = {"step": (0.6, 20.0), "landing": (0.7, 25.0), "blow": (0.9, 50.0), "break": (1.0, 80.0)}
"""The volume and range of each kind."""
_NEAR = 2.0
_LONGEST_MATERIAL = 32


class Shots:
    def __init__(self) -> None:
        self._random = Random(0)
        self._played = Counter[str]()
        self._allowance, self._time = float(MOST_AT_ONCE), 0.0
        self.requested: list[OneShot] = []
        """What triggers have asked for since the last frame."""

    def take(self, noises: Iterable[Noise], time: float, listener: Vec3) -> tuple[OneShot, ...]:
        """Returns the loudest that the rate allows. The visitor always hears their own feet."""
        self._allowance = min(self._allowance + (time - self._time) * SHOTS_A_SECOND, MOST_AT_ONCE)
        own: list[OneShot] = []
        others, self.requested, self._time = self.requested, [], time
        for noise in noises:
            (own if noise.own else others).append(self._shot(noise))
        others = [shot for shot in others if _loudness(shot, listener)]
        others.sort(key=lambda shot: -_loudness(shot, listener))
        del others[int(self._allowance) :]
        self._allowance -= len(others)
        return (*own, *others)

    def _shot(self, noise: Noise) -> OneShot:
        volume, range_ = _LEVELS[noise.kind]
        self._played[noise.kind] += self._random.randrange(1, _VARIANTS)
        variant = self._played[noise.kind] % _VARIANTS
        sound = Sound(
            recipe=Recipe(noise.kind, material=noise.material[:_LONGEST_MATERIAL], seed=variant),
            volume=volume * noise.strength * self._random.uniform(0.8, 1.0),
            loop=False,
            pitch=self._random.uniform(0.94, 1.06),
            near=_NEAR,
            range=range_,
            category="effects",
        )
        return OneShot(sound, noise.position)


def _loudness(shot: OneShot, listener: Vec3) -> float:
    sound = shot.sound
    distance = math.dist(shot.position, listener) if sound.positional else 0.0
    return sound.volume / max(distance, _NEAR) if distance < sound.range else 0.0
