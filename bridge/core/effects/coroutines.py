"""Long jobs written as generators, so that each tick can run a limited share of one."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
Work = Generator[float, None, T]
"""A job that yields the estimated cost of each step, in about microseconds, and returns a T."""


def finish(work: Work[T]) -> T:
    """Runs a job to its end, and returns its result."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: T = end.value
        return result


def advanced(work: Work[None], budget: float) -> Work[None] | None:
    """Runs one tick's share of the work. Returns the work, or None once it is finished."""
    for cost in work:
        budget -= cost
        if budget <= 0:
            return work
    return None
