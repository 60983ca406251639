"""Long jobs as generators, so that a tick can do a counted share of one."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
Work = Generator[float, None, T]
"""It yields the cost of each step: a count of its work, weighted to be about microseconds."""


def finish(work: Work[T]) -> T:
    """Does it all at once."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: T = end.value
        return result
