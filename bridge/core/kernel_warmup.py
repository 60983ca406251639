"""Compiles and loads a feature's kernels without stalling a frame.

Compiling takes many seconds, so a child process does it and leaves a stamp file beside Numba's
cache. This process then loads the kernels by running a small example, a step at a time.
"""

import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

from worldbridge.base.process import Child


class KernelWarmup:
    """Loads some kernels now if they are compiled; if not, has a child compile them."""

    def __init__(self, steps: Iterator[object], stamp: Path, compiler: str) -> None:
        """`compiler` is the child's `module:function`, which calls `compile_and_stamp`."""
        self._steps = steps
        self._child: Child | None = None
        if stamp.exists():
            for _ in self._steps:
                pass
        else:
            self._child = Child(compiler)
            self._child.socket.close()

    def step(self) -> bool:
        """Advances the warm-up, and returns whether the kernels are ready. Call it in each tick."""
        if self._child and self._child.process.poll() is None:
            return False
        return next(self._steps, None) is None


def stamp_of(name: str, kernel: Any, sources: Iterable[Path]) -> Path:
    """Returns the file that marks some kernels as compiled. Its name changes with the sources."""
    made_from = sys.version, numba.__version__, [path.stat().st_mtime for path in sources]
    return Path(kernel.stats.cache_path, f"{name}-{zlib.crc32(repr(made_from).encode()):x}.ready")


def compile_and_stamp(steps: Iterator[object], stamp: Path) -> None:
    for _ in steps:
        pass
    with suppress(OSError):  # without the stamp, the next start merely asks a child again
        stamp.touch()
