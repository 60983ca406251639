"""Keeps garbage collection, and the return of memory, from costing a frame."""

import ctypes
import gc

_THRESHOLDS = 300, 1, 2000
"""Young objects are looked at often, and so few at a time. A look at all the others would take
several frames in a large world, and comes seldom: a world is freed by counting references."""


def freeze() -> None:
    """No collection looks again at what is alive now, which is mostly libraries' own."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)


def sweep(*, thoroughly: bool) -> None:
    """Gives memory back to the system. To free cycles among frozen objects takes ten frames."""
    if thoroughly:
        gc.unfreeze()
        freeze()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
