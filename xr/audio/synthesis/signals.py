"""The parts that sounds are built from: noise, filters, slow changes and ringing."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.xr.audio.pcm import RATE

Samples = NDArray[np.float64]
Synthesiser = Callable[[Recipe, Generator], Samples]
_LOWEST_HEARD = 25.0


def times(seconds: float) -> Samples:
    return np.arange(round(seconds * RATE), dtype=np.float64) / RATE


def frequencies(length: int) -> Samples:
    return np.arange(length // 2 + 1, dtype=np.float64) * (RATE / length)


def band(hertz: Samples, low: float, high: float) -> Samples:
    """The gain of a filter that falls by 12 dB an octave below `low` and above `high`."""
    rising = (hertz / max(low, _LOWEST_HEARD)) ** 4
    return np.sqrt(rising / (1 + rising) / (1 + (hertz / high) ** 4))


def filtered(samples: Samples, low: float, high: float) -> Samples:
    """Filters a loop."""
    gains = band(frequencies(len(samples)), low, high)
    return np.fft.irfft(np.fft.rfft(samples) * gains, len(samples))


def at_level(samples: Samples, rms: float = 1.0) -> Samples:
    return samples * (rms / max(float(np.sqrt(np.mean(samples**2))), 1e-12))


def at_peak(samples: Samples, peak: float = 1.0) -> Samples:
    return samples * (peak / max(float(np.abs(samples).max()), 1e-12))


def shaped_noise(random: Generator, length: int, gains: Samples) -> Samples:
    """A loop of noise with that gain at each of `frequencies(length)`, and an RMS of 1."""
    spectrum = random.standard_normal(2 * len(gains)).view(np.complex128)
    return at_level(np.fft.irfft(spectrum * gains, length))


def noise(random: Generator, length: int, low: float, high: float) -> Samples:
    """A loop of pink noise between two frequencies."""
    hertz = frequencies(length)
    return shaped_noise(random, length, band(hertz, low, high) / np.sqrt(hertz + 1))


def wander(random: Generator, length: int, rate: float) -> Samples:
    """A loop that drifts smoothly between 0 and 1, turning about `rate` times a second."""
    turns = max(round(rate * length / RATE), 3)
    spectrum = random.standard_normal(2 * turns).view(np.complex128)
    coarse = np.fft.irfft(spectrum, 64 * turns)
    coarse = np.append(coarse, coarse[0])
    curve = np.interp(np.arange(length) * (64 * turns / length), np.arange(len(coarse)), coarse)
    return np.asarray((curve - curve.min()) / np.ptp(curve))


def decay(seconds: Samples, time_constant: float, attack: float = 0.0005) -> Samples:
    """An envelope that rises quickly and dies away."""
    return np.asarray((1 - np.exp(-seconds / attack)) * np.exp(-seconds / time_constant))


def ring(frequency: float, time_constant: float, glide: float = 0.0) -> Samples:
    """A dying sine. Its pitch rises by the fraction `glide` in each time constant."""
    seconds = times(6 * time_constant)
    cycles = frequency * seconds * (1 + glide * seconds / (2 * time_constant))
    return np.sin(2 * np.pi * cycles) * decay(seconds, time_constant)


def add(loop: Samples, sound: Samples, start: int) -> None:
    """Mixes in a sound that is no longer than the loop, wrapping round at the end."""
    start %= len(loop)
    fits = min(len(sound), len(loop) - start)
    loop[start : start + fits] += sound[:fits]
    loop[: len(sound) - fits] += sound[fits:]


def clicks(random: Generator, length: int, per_second: float) -> Samples:
    """A loop of impulses at random times: many faint ones, and a few strong."""
    count = max(round(per_second * length / RATE), 1)
    impulses = np.zeros(length)
    impulses[random.integers(length, size=count)] = random.uniform(-1, 1, count) ** 3
    return impulses


def convolved(loop: Samples, response: Samples) -> Samples:
    return np.fft.irfft(np.fft.rfft(loop) * np.fft.rfft(response, len(loop)), len(loop))


def reverberated(random: Generator, loop: Samples, seconds: float, wet: float) -> Samples:
    """Adds a room in which sound takes that long to fall by 60 dB."""
    span = times(seconds)
    tail = random.standard_normal(len(span)) * decay(span, seconds / 6.9, 0.02)
    return loop + wet * convolved(loop, tail / np.linalg.norm(tail))
