"""A signal that codecs and echo cancellers take for speech, and ways to find it again."""

import numpy as np
from scipy import signal

RATE, FRAME = 48_000, 480


def speech(seconds, seed=0):
    """Syllables of 0.25 s, each with its own pitch and vowel, as frames of 16-bit samples."""
    random, syllables = np.random.default_rng(seed), []
    length = RATE // 4
    for _ in range(round(4 * seconds)):
        phase = np.cumsum(np.linspace(*random.uniform(95, 220, 2), length)) / RATE
        sound = np.diff(phase // 1, prepend=0) + random.normal(0, 0.004, length)
        formants = random.uniform((350, 1000, 2400), (800, 2000, 3000))
        sound = sum(signal.lfilter(*signal.iirpeak(f, f / 150, RATE), sound) for f in formants)
        envelope = np.pad(signal.windows.tukey(length // 2, 0.4), (0, length // 2))
        syllables.append(sound * envelope * 3000 / sound.std())
    return np.concatenate(syllables).astype(np.int16).reshape(-1, FRAME, 1)


def match(spoken, heard):
    """The peak normalised correlation, and the number of samples by which `heard` is late."""
    spoken, heard = (np.ravel(samples).astype(float) for samples in (spoken, heard))
    products = signal.correlate(heard, spoken)
    best = np.abs(products).argmax()
    scale = np.linalg.norm(spoken) * np.linalg.norm(heard)
    return abs(products[best]) / max(scale, 1e-9), best - len(spoken) + 1


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)) + 1e-9)
