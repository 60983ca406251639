"""Footsteps, landings, blows and breakage, by material.

A contact is a low thud, a burst of noise, and the ringing of the material's modes. Loose ground has
no modes, and its noise is made of grains. Breakage is one blow and then a shower of smaller ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.synthesis.signals import (
    Samples,
    Synthesiser,
    add,
    at_level,
    at_peak,
    clicks,
    decay,
    filtered,
    noise,
    ring,
    times,
)


class _Timbre(NamedTuple):
    low: float
    high: float
    """The noise's band, in Hz."""
    noise_seconds: float
    thud: float
    modes: tuple[float, ...] = ()
    ring_seconds: float = 0.0
    grains: float = 0.0
    """How many grains a second the noise is made of; 0 is smooth."""
    glide: float = 0.0
    """How fast the modes rise in pitch, as bubbles do."""


_TIMBRES = {
    "stone": _Timbre(500, 3500, 0.012, 0.6, (820, 1370, 2300), 0.008),
    "clay": _Timbre(700, 3500, 0.008, 0.3, (690, 1260, 2050, 3100), 0.022),
    "wood": _Timbre(250, 1800, 0.01, 0.7, (190, 410, 730, 1180), 0.028),
    "glass": _Timbre(2500, 9000, 0.006, 0.1, (2100, 3650, 5400, 7900), 0.09),
    "ice": _Timbre(1500, 7000, 0.015, 0.3, (1300, 2500, 4100), 0.02, grains=3000),
    "metal": _Timbre(900, 6000, 0.006, 0.3, (310, 855, 1420, 2310, 3480), 0.2),
    "bone": _Timbre(900, 4000, 0.007, 0.4, (560, 1330, 2400), 0.012),
    "flesh": _Timbre(150, 1100, 0.03, 1.3),
    "carpet": _Timbre(120, 700, 0.03, 0.9),
    "earth": _Timbre(200, 1600, 0.035, 0.8, grains=3000),
    "grass": _Timbre(1200, 6000, 0.06, 0.4, grains=5000),
    "gravel": _Timbre(700, 5000, 0.07, 0.3, grains=700),
    "sand": _Timbre(500, 3200, 0.07, 0.35, grains=12_000),
    "snow": _Timbre(350, 1800, 0.085, 0.3, grains=1100),
    "water": _Timbre(500, 4500, 0.1, 0.1, (420, 640, 950), 0.025, 6000, glide=0.15),
    "": _Timbre(250, 1800, 0.016, 0.8),
}
_ALIKE = {
    "spongy_bone": "bone",
    "rock": "stone",
    "concrete": "stone",
    "tile": "clay",
    "dirt": "earth",
    "mud": "earth",
    "leaves": "grass",
}


def _timbre(material: str) -> _Timbre:
    return _TIMBRES.get(_ALIKE.get(material, material), _TIMBRES[""])


def _contact(random: Generator, timbre: _Timbre, pitch: float = 1.0) -> Samples:
    pitch *= random.uniform(0.92, 1.08)
    longest = max(timbre.noise_seconds, timbre.ring_seconds, 0.03)
    seconds = times(np.ceil(longest * 150) / 25)  # a round length, which transforms quickly
    length, low, high = len(seconds), timbre.low * pitch, timbre.high * pitch
    if timbre.grains:
        burst = at_level(filtered(clicks(random, length, timbre.grains), low, high))
    else:
        burst = noise(random, length, low, high)
    attack = timbre.noise_seconds / (3 if timbre.grains else 20)
    samples = 0.5 * burst * decay(seconds, timbre.noise_seconds, attack)
    add(samples, timbre.thud * ring(105 * pitch, 0.022, -0.07), 0)
    for order, mode in enumerate(timbre.modes, 1):
        if (frequency := mode * pitch * random.uniform(0.97, 1.03)) < RATE / 2:
            ringing = ring(frequency, timbre.ring_seconds / order**0.5, timbre.glide)
            add(samples, ringing * random.uniform(0.4, 0.9) / order**0.5, 0)
    return samples


def _mixed(parts: list[tuple[float, Samples]], peak: float) -> Samples:
    """Mixes sounds that start at given times, and fades out what is left at the end."""
    samples = np.zeros(max(round(start * RATE) + len(part) for start, part in parts))
    for start, part in parts:
        add(samples, part, round(start * RATE))
    return at_peak(samples * np.minimum(np.arange(len(samples))[::-1] / (0.02 * RATE), 1), peak)


def _underfoot(material: str) -> _Timbre:
    """A sole damps what it lands on."""
    timbre = _timbre(material)
    return timbre._replace(ring_seconds=min(timbre.ring_seconds, 0.04))


def _step(recipe: Recipe, random: Generator) -> Samples:
    """The heel, and then the toe."""
    timbre = _underfoot(recipe.material)
    toe = _contact(random, timbre._replace(thud=timbre.thud / 3), 1.15) * random.uniform(0.3, 0.55)
    return _mixed([(0.0, _contact(random, timbre)), (random.uniform(0.06, 0.1), toe)], 0.5)


def _landing(recipe: Recipe, random: Generator) -> Samples:
    """Both feet, almost at once."""
    timbre = _underfoot(recipe.material)
    timbre = timbre._replace(thud=timbre.thud + 0.5, noise_seconds=1.4 * timbre.noise_seconds)
    starts = (0.0, random.uniform(0.015, 0.035))
    return _mixed([(start, _contact(random, timbre, 0.8)) for start in starts], 0.75)


def _blow(recipe: Recipe, random: Generator) -> Samples:
    return _mixed([(0.0, _contact(random, _timbre(recipe.material)))], 0.8)


def _break(recipe: Recipe, random: Generator) -> Samples:
    timbre = _timbre(recipe.material)
    crack = timbre._replace(noise_seconds=0.06, grains=2500, high=1.5 * timbre.high)
    parts = [(0.0, _contact(random, timbre, 0.8)), (0.0, 1.3 * _contact(random, crack))]
    piece = timbre._replace(thud=0.0, ring_seconds=min(timbre.ring_seconds, 0.06))
    for start in 0.02 + 0.9 * random.random(22) ** 2:
        loudness = random.uniform(0.15, 0.6) * np.exp(-2.5 * start)
        parts.append((start, loudness * _contact(random, piece, random.uniform(0.9, 2.0))))
    return _mixed(parts, 0.95)


HITS: dict[str, Synthesiser] = {"step": _step, "landing": _landing, "blow": _blow, "break": _break}
