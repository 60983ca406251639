"""Pauses between tries to reach a server."""

import random

_FIRST = 0.25


class Backoff:
    """Pauses that double each time, with jitter so that visitors do not all return at once."""

    def __init__(self, longest: float) -> None:
        self._longest, self._pause = longest, _FIRST

    def reset(self) -> None:
        self._pause = _FIRST

    def next(self) -> float:
        pause, self._pause = self._pause, min(self._pause * 2, self._longest)
        return pause * random.uniform(0.75, 1.0)
