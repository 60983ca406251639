"""Detects that a child process has frozen."""

import time
from pathlib import Path

_LONGEST_STEP = 1.0
_STATE, _USER_TICKS, _SYSTEM_TICKS = 0, 11, 12
"""Fields of /proc/PID/stat, counted from the one after the name."""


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


class Inactivity:
    """How long a child has not run at all, which tells a frozen one from a busy or starting one."""

    def __init__(self) -> None:
        self._since_sample = Silence()
        self._ticks: int | None = None

    def reset(self) -> None:
        self._since_sample.reset()
        self._ticks = None

    def exceeds(self, seconds: float, pid: int) -> bool:
        """Compares two samples, so that a child that answers in time costs no system call."""
        if not self._since_sample.exceeds(seconds / 2):
            return False
        self._since_sample.reset()
        before, self._ticks = self._ticks, _cpu_ticks_if_asleep(pid)
        return before is not None and before == self._ticks


def _cpu_ticks_if_asleep(pid: int) -> int | None:
    """The process's CPU time, or None if a thread of it runs, or waits for a core or a disk."""
    try:
        threads = [_stat(task) for task in Path(f"/proc/{pid}/task").iterdir()]
        process = _stat(Path(f"/proc/{pid}"))
    except OSError:
        return None
    if any(thread[_STATE] in (b"R", b"D") for thread in threads):
        return None
    return int(process[_USER_TICKS]) + int(process[_SYSTEM_TICKS])


def _stat(folder: Path) -> list[bytes]:
    return (folder / "stat").read_bytes().rpartition(b")")[2].split()
