"""Detects that a child process has frozen."""

import time

_LONGEST_STEP = 1.0


class Silence:
    """How long a child has said nothing while this process was running.

    A long gap between two checks counts for little: whatever stopped this process, such as
    SIGSTOP or a frozen cgroup, has probably stopped the child too.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._seconds, self._checked_at = 0.0, time.monotonic()

    def exceeds(self, seconds: float) -> bool:
        now = time.monotonic()
        self._seconds += min(now - self._checked_at, _LONGEST_STEP, seconds / 2)
        self._checked_at = now
        return self._seconds > seconds
