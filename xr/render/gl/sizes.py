"""What depends on a view's size: coarser pictures of it, and the buffers kept for recent ones."""

import math
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from worldbridge.base.view import View

_KEPT = 2
"""The headset's size and the mirror's."""


class _Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


class BySize(Generic[T]):
    """Makes a thing for each size, and closes all but the latest few."""

    def __init__(self, make: Callable[..., T]) -> None:
        self._make = make
        self._things: dict[tuple[int, ...], T] = {}

    def get(self, *size: int) -> T:
        thing = self._things.pop(size, None) or self._make(*size)
        if len(self._things) >= _KEPT:
            self._things.pop(next(iter(self._things))).close()
        self._things[size] = thing
        return thing

    @property
    def latest(self) -> T:
        return next(reversed(self._things.values()))

    def clear(self) -> None:
        while self._things:
            self._things.popitem()[1].close()


def focal_length(view: View, height: int) -> float:
    """In pixels, when an eye is drawn so high."""
    _, _, up, down = view.eyes[0].fov
    return height / (math.tan(up) - math.tan(down))


def coarse_size(view: View, texels_a_radian: int, block: int) -> tuple[int, int]:
    """An eye's size at about that fineness, in whole blocks, and at most half the view's.

    It ignores the dynamic resolution, so that what is drawn coarsely stays as it is.
    """
    shrink = max(round(focal_length(view, view.height) / texels_a_radian), 2)
    width, height = (math.ceil(n / shrink / block) * block for n in (view.width, view.height))
    return width, height
