"""Keeps garbage collection, and the return of memory, from costing a frame."""

import gc

from worldbridge.base.heap import trim_heap

_THRESHOLDS = 300, 1, 2000
"""Young objects are collected often, so each collection is short. A full collection takes several
frames in a large world, and is seldom needed, since a world is freed by reference counting."""


def freeze() -> None:
    """Exempts every living object from later collections. Most of them belong to libraries."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)


def sweep(*, thoroughly: bool) -> None:
    """Gives memory back to the system. `thoroughly` also frees cycles, which takes ten frames."""
    if thoroughly:
        gc.unfreeze()
        freeze()
    trim_heap()
