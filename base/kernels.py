"""Decorators for kernels: loops that Numba compiles once for each machine. They release the GIL.

Numba is imported by the first call of a kernel, since it takes longer to start than all the rest.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from worldbridge.base.errors import WorldbridgeError

F = TypeVar("F", bound=Callable[..., Any])
AHEAD = 12
"""How many rows early to `prefetch`."""
int64 = cast(Callable[[Any], int], np.int64)
"""Widens an argument, so that the kernel that takes it is compiled only once."""
KERNELS: list["Kernel"] = []
"""Those of the modules that have been imported."""
_interpreting = False


class Kernel:
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        update_wrapper(self, function)
        self.function, self._options = function, options
        KERNELS.append(self)

    def __call__(self, *arguments: Any) -> Any:
        return (self.function if _interpreting else self.dispatcher)(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        """Numba's wrapper, which compiles the function or loads it for each kind of arguments."""
        return _jit(self.function, **self._options)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.dispatcher._numba_type_


def kernel(function: F) -> F:
    """Compiles a function. It may call only kernels in its own file, or the cache goes stale."""
    return cast(F, Kernel(function))


def lean_kernel(function: F) -> F:
    """Compiles a kernel that allocates no arrays, and so can skip reference counting."""
    return cast(F, Kernel(function, _nrt=False, forceinline=True))


def prefetch(array: Any, row: Any) -> None:
    """Starts to load both ends of an array's row. Scattered slots otherwise wait on memory."""


@contextmanager
def interpreted() -> Iterator[None]:
    """Runs kernels as plain Python. For a few rows, that is quicker than starting Numba."""
    global _interpreting
    before, _interpreting = _interpreting, True
    try:
        yield
    finally:
        _interpreting = before


def cache_folder() -> Path:
    """Where Numba keeps this file's kernels: beside it if it may, or else in the user's cache."""
    return Path(_jit(prefetch).stats.cache_path)


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    jit = _numba().njit(nogil=True, cache=True, error_model="numpy", **options)
    try:
        return jit(function)
    except RuntimeError as error:
        raise WorldbridgeError(
            "there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder"
        ) from error


@cache
def _numba() -> Any:
    import numba

    from worldbridge.base.intrinsics import implement_prefetch

    implement_prefetch(prefetch)
    return numba
