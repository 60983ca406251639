"""Loops of hums, plain waveforms, coloured noise and tunes."""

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
    band,
    decay,
    frequencies,
    shaped_noise,
    times,
    wander,
)

_SECONDS = 5
_LENGTH = _SECONDS * RATE
_LEVEL = 0.1
_WAVEFORM_PITCH = 220.0
_NOISE_SLOPES = {"white_noise": 0.0, "pink_noise": -0.5, "brown_noise": -1.0}
_RELEASE = 0.25


def _harmonics(frequency: float, strengths: Samples) -> Samples:
    """The spectrum of a loop that holds a whole number of cycles, and no harmonic that aliases."""
    spectrum, cycles = np.zeros(_LENGTH // 2 + 1), max(round(frequency * _SECONDS), 1)
    places = np.arange(cycles, len(spectrum) - 1, cycles)[: len(strengths)]
    spectrum[places] = strengths[: len(places)]
    return spectrum


def _hum(recipe: Recipe, random: Generator) -> Samples:
    """A steady pitch. Warmth adds overtones and a slow throb."""
    spectrum = _harmonics(recipe.frequency, (0.55 * recipe.detail) ** np.arange(8.0))
    throb = 1 + 0.3 * recipe.detail * wander(random, _LENGTH, 1)
    return at_level(np.fft.irfft(-1j * spectrum) * throb, _LEVEL)


def _filter_gains(recipe: Recipe) -> Samples:
    low = recipe.frequency if recipe.filter in ("highpass", "bandpass") else 0.0
    high = recipe.frequency if recipe.filter in ("lowpass", "bandpass") else np.inf
    return band(frequencies(_LENGTH), low, high)


def _waveform(recipe: Recipe, _: Generator) -> Samples:
    order = np.arange(1.0, 100)
    present = {"sine": order == 1, "square": order % 2 == 1, "saw": order > 0}[recipe.kind]
    spectrum = -1j * _harmonics(_WAVEFORM_PITCH, present / order) * _filter_gains(recipe)
    return np.fft.irfft(spectrum) * _LENGTH * _LEVEL * 0.6


def _noise(recipe: Recipe, random: Generator) -> Samples:
    gains = (frequencies(_LENGTH) + 1) ** _NOISE_SLOPES[recipe.kind] * _filter_gains(recipe)
    return shaped_noise(random, _LENGTH, gains) * _LEVEL


def _pluck(frequency: float, length: float) -> Samples:
    """A note of a soft plucked string, whose higher partials die sooner."""
    seconds = times(min(length, 3.0) + _RELEASE)
    note = np.zeros(len(seconds))
    for order in (1, 2, 3, 4):
        if order * frequency < RATE / 2:
            partial = np.sin(2 * np.pi * order * frequency * seconds) / order**1.6
            note += partial * decay(seconds, 0.9 / order, 0.004)
    note *= np.minimum(seconds[::-1] / _RELEASE, 1) ** 2
    return note


def _tune(recipe: Recipe, _: Generator) -> Samples:
    end = max((start + length for start, length, _ in recipe.notes), default=0.0)
    samples = np.zeros(round(max(end, _RELEASE) * RATE))
    for start, length, frequency in recipe.notes:
        if frequency:
            add(samples, _pluck(frequency, length)[: len(samples)], round(start * RATE))
    return at_peak(samples, 0.4)


TONES: dict[str, Synthesiser] = {
    "hum": _hum,
    "tune": _tune,
    **dict.fromkeys(("sine", "saw", "square"), _waveform),
    **dict.fromkeys(_NOISE_SLOPES, _noise),
}
