"""The one form that voice has inside the audio process: 10 ms of 16-bit samples at 48 kHz."""

import numpy as np
from numpy.typing import NDArray

FRAME_SAMPLES = 480
Samples = NDArray[np.int16]
"""One frame, with a column for each channel."""


def silence(channels: int) -> Samples:
    return np.zeros((FRAME_SAMPLES, channels), np.int16)


def samples_of(data: bytes, channels: int) -> Samples:
    return np.frombuffer(data, np.int16).reshape(-1, channels)


def loudness_of(samples: Samples) -> float:
    """The mean size of a sample, where full scale is 1."""
    return float(np.abs(samples, dtype=np.float32).mean()) / 32768
