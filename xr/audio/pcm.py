"""The rate and the form in which samples are mixed."""

import numpy as np
from numpy.typing import NDArray

RATE = 48_000


def as_int16(samples: NDArray[np.floating]) -> NDArray[np.int16]:
    """Converts samples whose full scale is 1."""
    converted: NDArray[np.int16] = (samples.clip(-1, 1) * 32767).round().astype(np.int16)
    return converted
