"""Shares a kernel's rows among a few threads, where there are so many that one would miss a frame.

The caller takes a share and waits for the rest. Kernels release the GIL, so no other thread holds
it for longer than it takes to call one.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_LEAST_SHARE = 12_000
"""Fewer rows take little longer than it does to wake a thread."""
_THREADS = min(len(os.sched_getaffinity(0)) // 2, 8)
"""Half of the processors are left to the compositor, the driver and our children."""


def in_parallel(rows: int, work: Callable[[slice], T]) -> list[T]:
    """Calls `work` with slices that together cover the rows, and returns each result."""
    if (shares := min(rows // _LEAST_SHARE, _THREADS)) < 2:
        return [work(slice(0, rows))]
    first, *rest = (slice(rows * n // shares, rows * (n + 1) // shares) for n in range(shares))
    others = _pool().map(work, rest)
    return [work(first), *others]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS - 1, "kernel")
