"""Shares out a frame's time among the kinds of loading.

Loading has four steps, each of which feeds the next: `deltas` from the source, `assets` from the
cache, the `rebuild` of the renderables that waited for those, and their `upload` to the GPU. Each
step asks for time with `grant`, and reports what it took with `spent`.

A step costs most the first time that a frame runs it, since its code and data are not in the
processor's caches. So apart from deltas, which cannot wait, a frame runs one step for as many
models as fit. A later step goes before an earlier one, so that work does not pile up between them.

Loading goes by time, and not by frames. A frame that lasts as long as several gets as much as
they would have together, and runs every step. So does one that shows only darkness.
"""

import math
import time
from collections import deque
from typing import Literal

Step = Literal["deltas", "assets", "rebuild", "upload"]

_USUAL_SECONDS: dict[Step, float] = {
    "deltas": 1.8e-3,
    "assets": 6e-4,
    "rebuild": 1e-3,
    "upload": 1e-3,
}
"""Each step's time in a usual frame at 90 Hz."""
_SUBSTANTIAL = 1 / 3
"""A step that uses more than this part of its grant is the frame's one step."""
_MOST_FRAMES_DEFERRED = 4
_TARGET_SECONDS = 2.8e-3
"""The CPU time of a whole frame while a world loads."""
_USUAL_SPARE_SECONDS = 1.15e-3
"""What a usual frame leaves of the target. A grant is in proportion to what this frame leaves."""
_LEAST_PROPORTION, _MOST_PROPORTION = 0.6, 2.0
_LONG_SCALE = 1.4
"""Frames of 60 Hz and slower are long."""
_DARK_SCALE, _UNWATCHED_SCALE, _LARGEST_SCALE = 8.0, 20.0, 90.0
_SMOOTHING = 0.05


class Budget:
    """Grants each step `scale` times its usual time, whatever the others take."""

    def __init__(self, scale: float) -> None:
        self.scale = scale

    @property
    def long(self) -> bool:
        """Whether the frame has room for work that would otherwise get a frame to itself."""
        return self.scale >= _LONG_SCALE

    def grant(self, step: Step) -> float:
        """Returns the seconds that the step may take now. With zero it must wait."""
        return _USUAL_SECONDS[step] * self.scale

    def spent(self, step: Step, seconds: float, *, more: bool = False) -> None:
        """Reports what the step took. `more` says that it has work left for the next frame."""


UNLIMITED = Budget(math.inf)
"""For a picture that must show everything."""
UNWATCHED = Budget(_UNWATCHED_SCALE)
"""For loading with no display. It returns often enough for progress and commands."""
NOTHING = Budget(0.0)


class FrameBudget(Budget):
    """The frame loop's budget. Call `begin` before a frame's work, and `end` after it."""

    def __init__(self) -> None:
        super().__init__(1.0)
        self._periods: deque[float] = deque(maxlen=3)
        self._granted: dict[Step, float] = {}
        self._spent: dict[Step, float] = {}
        self._ran: set[Step] = set()
        """The steps that have done substantial work in this frame."""
        self._unfinished: set[Step] = set()
        self._left_unfinished: set[Step] = set()
        self._deferred, self._frames_deferred = False, 0
        self._began = self._upload_began = 0.0
        # The usual seconds of a frame's other work, before and after its uploads.
        self._simulating = self._drawing = _TARGET_SECONDS / 4

    def begin(self, period: float, *, dark: bool = False) -> None:
        """`period` is the time since the last frame. Nobody sees a `dark` frame come late."""
        self._periods.append(period)
        # The shortest counts, so that one late frame does not make the next late too.
        self.scale = min(max(min(self._periods) * 90, _DARK_SCALE * dark, 1.0), _LARGEST_SCALE)
        self._frames_deferred = self._frames_deferred + 1 if self._deferred else 0
        self._left_unfinished, self._unfinished = self._unfinished, set()
        self._granted, self._spent, self._ran, self._deferred = {}, {}, set(), False
        self._began, self._upload_began = time.perf_counter(), 0.0

    def grant(self, step: Step) -> float:
        seconds = _USUAL_SECONDS[step] * self.scale
        if step != "deltas":
            simulating = self._simulating
            if step == "upload":
                self._upload_began = time.perf_counter()
                simulating = max(simulating, self._upload_began - self._began)
            if not self.long and self._hold_back(step):
                return 0.0
            spare = _TARGET_SECONDS - (simulating + self._drawing) / self.scale
            if self.long and step != "upload" and "upload" in self._left_unfinished:
                spare = 0.0  # a later step goes first
            seconds *= min(max(spare / _USUAL_SPARE_SECONDS, _LEAST_PROPORTION), _MOST_PROPORTION)
        self._granted[step] = seconds
        # While the visitor travels, two worlds load. They share all but the deltas' time.
        return seconds if step == "deltas" else max(seconds - self._spent.get(step, 0.0), 0.0)

    def spent(self, step: Step, seconds: float, *, more: bool = False) -> None:
        total = self._spent[step] = self._spent.get(step, 0.0) + seconds
        if total > self._granted.get(step, math.inf) * _SUBSTANTIAL:
            self._ran.add(step)
        if more:
            self._unfinished.add(step)

    def end(self) -> None:
        """Learns how much of the target a frame's other work leaves for loading."""
        if not self._upload_began:  # nothing was drawn
            return
        spent = self._spent.get
        simulating = self._upload_began - self._began - spent("assets", 0) - spent("rebuild", 0)
        drawing = time.perf_counter() - self._upload_began - spent("upload", 0)
        # Each is capped, so that one long frame counts for little.
        self._simulating += (min(simulating, _TARGET_SECONDS) - self._simulating) * _SMOOTHING
        self._drawing += (min(drawing, _TARGET_SECONDS) - self._drawing) * _SMOOTHING

    def _hold_back(self, step: Step) -> bool:
        """Decides whether the step must wait for a later frame, and notes it if it is deferred.

        It waits if another step has had this frame. Assets and rebuilding also defer to uploads
        and to a large delta, but only for a few frames in a row.
        """
        ran = self._ran
        if ran - {step, "deltas"} or (step == "assets" and "rebuild" in self._left_unfinished):
            return True
        if step == "upload" or self._frames_deferred >= _MOST_FRAMES_DEFERRED:
            return False
        self._deferred = "deltas" in ran or "upload" in self._left_unfinished
        return self._deferred
