"""How long frames take: each stage, and how much loading that leaves room for."""

import time
from collections import deque

MOST_HASTE = 20.0
_SMOOTHING = 0.05
_RECENT_FRAMES = 3
_AIM_MS = 2.8
"""A frame's CPU time while it loads."""
_SHARE_MS = 1.15
"""What loading takes with a leeway of 1."""
_LEAST_LEEWAY, _MOST_LEEWAY = 0.4, 2.0


class Timings:
    def __init__(self) -> None:
        self.latest: dict[str, float] = {}
        self.usual: dict[str, float] = {}
        """Milliseconds, smoothed over about twenty frames."""
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """The stage has just ended."""
        before, self._last = self._last, time.perf_counter()
        self.note(stage, self._last - before)

    def note(self, stage: str, seconds: float) -> None:
        taken = self.latest[stage] = seconds * 1000
        usual = self.usual.get(stage, taken)
        self.usual[stage] = usual + (taken - usual) * _SMOOTHING


class Haste:
    """How many 90 Hz frames' worth of loading one frame may do: more if all are slow anyway."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def after(self, seconds: float) -> float:
        """One late frame must not earn the next more work, so the quickest of several counts."""
        self._recent.append(seconds)
        return min(max(min(self._recent) * 90, 1.0), MOST_HASTE)


class Leeway:
    """Multiplies loading's share of a frame, so that it fills what the rest leaves of the aim."""

    def __init__(self) -> None:
        self._stepping = self._drawing = _AIM_MS / 4

    def note(self, stepping: float, drawing: float) -> None:
        """A frame's milliseconds, less those of loading. One long frame counts for little."""
        self._stepping += (min(stepping, _AIM_MS) - self._stepping) * _SMOOTHING
        self._drawing += (min(drawing, _AIM_MS) - self._drawing) * _SMOOTHING

    def after(self, stepping: float = 0.0) -> float:
        """For a frame whose step took so long, or as long as usual."""
        spare = _AIM_MS - max(stepping, self._stepping) - self._drawing
        return min(max(spare / _SHARE_MS, _LEAST_LEEWAY), _MOST_LEEWAY)
