"""Loops of weather, water, fire and places."""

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
    convolved,
    decay,
    filtered,
    frequencies,
    noise,
    reverberated,
    ring,
    shaped_noise,
    times,
    wander,
)

_SHORT, _LONG = 10 * RATE, 24 * RATE
"""Lengths of loops. Those with events that the ear would recognise again are the longer."""


def _level(recipe: Recipe) -> float:
    return 0.04 + 0.1 * recipe.strength


def _resonance(random: Generator, length: int, frequency: float, sharpness: float) -> Samples:
    """Noise in a narrow band, which is heard as a breathy pitch."""
    detuning = (frequencies(length) / frequency - 1) * sharpness
    return shaped_noise(random, length, 1 / (1 + detuning**2))


def _wind(recipe: Recipe, random: Generator) -> Samples:
    """A rumble, to which each gust adds a hiss and a faint howl."""
    gusts = 0.5 + (wander(random, _LONG, 0.2 + 0.3 * recipe.detail) - 0.5) * (
        0.3 + 0.7 * recipe.detail
    )
    top = 250 + 650 * recipe.strength
    body = noise(random, _LONG, 60, top) * (0.25 + gusts)
    hiss = noise(random, _LONG, top, 2.5 * top) * 0.7 * gusts**2
    howl = _resonance(random, _LONG, 0.9 * top, 18) * 0.5 * gusts**4
    return at_level(body + hiss + howl, _level(recipe))


def _whistle(recipe: Recipe, random: Generator) -> Samples:
    """Wind in a gap. Its pitch climbs with each gust."""
    gusts = wander(random, _SHORT, 0.5)
    samples = 0.4 * noise(random, _SHORT, recipe.frequency / 4, 2 * recipe.frequency)
    for place in (0.0, 0.5, 1.0):
        pitch = _resonance(random, _SHORT, recipe.frequency * (0.9 + 0.2 * place), 25)
        samples += pitch * np.maximum(1 - 2 * np.abs(gusts - place), 0)
    return at_level(samples * (0.4 + gusts), _level(recipe))


def _bubbles(random: Generator, length: int, per_second: float, low: float, high: float) -> Samples:
    """A loop of bubbles. A small one is higher, shorter and quieter."""
    samples, count = np.zeros(length), max(round(per_second * length / RATE), 1)
    for pitch, loudness, start in random.random((count, 3)):
        frequency = low * (high / low) ** pitch
        bubble = ring(frequency, 9 / frequency, 0.1) * loudness**3 * (low / frequency) ** 0.5
        add(samples, bubble, int(start * length))
    return at_level(samples)


def _rain(recipe: Recipe, random: Generator) -> Samples:
    """A distant wash, the patter of nearer drops, and a few that land in puddles."""
    heavy = recipe.strength
    wash = noise(random, _SHORT, 700 - 400 * heavy, 6000) * (0.8 + 0.3 * wander(random, _SHORT, 1))
    patter = at_level(filtered(clicks(random, _SHORT, 150 + 2000 * heavy**2), 1200, 5000))
    drops = _bubbles(random, _SHORT, 8 + 30 * heavy, 1200, 3500)
    return at_level((0.4 + heavy) * wash + 0.6 * patter + 0.2 * drops, 0.8 * _level(recipe))


def _stream(recipe: Recipe, random: Generator) -> Samples:
    flow = recipe.strength
    babble = _bubbles(random, _SHORT, 80 + 250 * flow, 400, 3200)
    rush = noise(random, _SHORT, 400, 2500 + 2000 * flow) * (0.6 + wander(random, _SHORT, 8))
    return at_level(babble + (0.15 + 0.5 * flow) * rush, 0.8 * _level(recipe))


def _water(recipe: Recipe, random: Generator) -> Samples:
    """Water that laps and gurgles."""
    laps = 0.15 + wander(random, _SHORT, 1 + 1.5 * recipe.strength) ** 2
    gurgle = _bubbles(random, _SHORT, 20 + 90 * recipe.strength, 220, 1400)
    slosh = noise(random, _SHORT, 200, 900 + 1200 * recipe.strength)
    return at_level((gurgle + 0.7 * slosh) * laps, 0.8 * _level(recipe))


def _ocean(recipe: Recipe, random: Generator) -> Samples:
    """Waves that swell, break, and hiss back down the beach."""
    waves = 4 if recipe.strength < 0.5 else 3
    swell, foam, seconds = np.zeros(_LONG), np.zeros(_LONG), times(16)
    for wave in range(waves):
        start = int((wave + random.uniform(-0.12, 0.12)) * _LONG / waves)
        size, breaks = random.uniform(0.6, 1.0), random.uniform(1.5, 2.1)
        add(swell, size * (seconds / breaks * np.exp(1 - seconds / breaks)) ** 4, start)
        add(foam, size * decay(seconds, 1.8, 0.7), start + int(breaks * RATE))
    deep = noise(random, _LONG, 45, 350) * (0.35 + swell)
    crash = noise(random, _LONG, 250, 1200 + 900 * recipe.strength) * (0.08 + swell**2)
    hiss = noise(random, _LONG, 1400, 6000) * foam * (0.7 + 0.6 * wander(random, _LONG, 6))
    return at_level(deep + crash + hiss, _level(recipe))


def _fire(recipe: Recipe, random: Generator) -> Samples:
    """The flames' flutter, the hiss of sap, and crackles that come in flurries."""
    flames = noise(random, _SHORT, 50, 300 + 500 * recipe.strength)
    flames *= 0.5 + wander(random, _SHORT, 7)
    hiss = noise(random, _SHORT, 2000, 7000) * wander(random, _SHORT, 3) ** 3
    samples = at_level(flames + 0.25 * hiss, 0.7 * _level(recipe))
    flurries, span = wander(random, _SHORT, 2) ** 2, times(0.03)
    for per_second, low, seconds, peak in ((90, 2500, 0.0007, 0.6), (9, 700, 0.003, 1.0)):
        snap = random.standard_normal(len(span)) * decay(span, seconds, 0.0001)
        sparks = clicks(random, _SHORT, per_second * recipe.detail) * flurries
        crackles = filtered(convolved(sparks, snap), low, 3 * low)
        samples += at_peak(crackles, peak * recipe.detail**0.5)
    return samples


def _birdsong(random: Generator, pitch: float, sweep: float, note_seconds: float) -> Samples:
    """A phrase of a few whistled notes."""
    progress = times(note_seconds) / note_seconds
    notes = []
    for step in np.cumsum(random.normal(0, 0.05, random.integers(2, 3 + int(0.6 / note_seconds)))):
        hertz = pitch * (1 + step + sweep * (progress - 0.5) + 0.08 * np.sin(np.pi * progress))
        note = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.sin(np.pi * progress) ** 2
        notes += [note * random.uniform(0.6, 1), np.zeros(len(note) // 2)]
    return np.concatenate(notes)


def _forest(recipe: Recipe, random: Generator) -> Samples:
    """Leaves in the wind, and four birds that each have their own voice and distance."""
    gusts = wander(random, _LONG, 0.3)
    leaves = noise(random, _LONG, 1200, 5000) * gusts**2 * (0.5 + wander(random, _LONG, 10))
    air = noise(random, _LONG, 80, 450) * (0.5 + gusts)
    voices = random.uniform((2200, -0.4, 0.05, 0.06), (4400, 0.4, 0.2, 0.25), (4, 4))
    birds = np.zeros(_LONG)
    for phrase in range(round(30 * recipe.strength)):
        pitch, sweep, seconds, loudness = voices[phrase % len(voices)]
        add(birds, loudness * _birdsong(random, pitch, sweep, seconds), int(random.integers(_LONG)))
    breeze = at_level(air + 0.7 * leaves, 0.01 + 0.05 * recipe.detail)
    return breeze + reverberated(random, birds, 1.0, 0.35)


def _cave(recipe: Recipe, random: Generator) -> Samples:
    """Drips that echo, over the murmur of a large hollow."""
    drips, pitches = np.zeros(_LONG), random.uniform(700, 2000, 5)
    for _ in range(round(40 * recipe.strength)):
        drip = ring(random.choice(pitches) * random.uniform(0.95, 1.05), 0.018, 0.2)
        add(drips, drip * random.uniform(0.1, 0.45), int(random.integers(_LONG)))
    murmur = noise(random, _LONG, 40, 160) + recipe.detail * _resonance(random, _LONG, 95, 20)
    echoing = reverberated(random, drips, 1 + 4 * recipe.detail, 0.5 + recipe.detail)
    return echoing + at_level(murmur * (0.6 + wander(random, _LONG, 0.2)), 0.025)


NATURE: dict[str, Synthesiser] = {
    "wind": _wind,
    "whistle": _whistle,
    "rain": _rain,
    "stream": _stream,
    "water": _water,
    "ocean": _ocean,
    "fire": _fire,
    "forest": _forest,
    "cave": _cave,
}
