"""How long each stage of a frame takes, as `status` and the mirror's overlay show it."""

import time

_SMOOTHING = 0.05


class Timings:
    def __init__(self) -> None:
        self.latest: dict[str, float] = {}
        self.usual: dict[str, float] = {}
        """Milliseconds, smoothed over about twenty frames."""
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Notes that the stage has just ended."""
        before, self._last = self._last, time.perf_counter()
        self.note(stage, self._last - before)

    def note(self, stage: str, seconds: float) -> None:
        taken = self.latest[stage] = seconds * 1000
        usual = self.usual.get(stage, taken)
        self.usual[stage] = usual + (taken - usual) * _SMOOTHING
