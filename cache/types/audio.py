"""A decoded sound file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEVELS_A_SECOND = 30


@dataclass(frozen=True, eq=False, slots=True)
class Audio:
    samples: NDArray[np.int16]
    """One row for each instant, with one column or two."""
    rate: int
    levels: NDArray[np.float32]
    """Rows of bass and highs, `LEVELS_A_SECOND` of them for each second."""
    warnings: tuple[str, ...] = ()
    path: str = ""
    """The baked file that it was read from, which the audio process maps too."""

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate

    def levels_at(self, seconds: float) -> tuple[float, float]:
        """How strong the bass and the highs are, each from 0 to 1. The time wraps round."""
        row = int(seconds % self.duration * LEVELS_A_SECOND)
        bass, highs = self.levels[min(row, len(self.levels) - 1)].tolist()
        return bass, highs
