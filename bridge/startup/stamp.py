"""The file that says that every kernel has been compiled. It lies in Numba's cache."""

import os
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from worldbridge.base import kernels
from worldbridge.base.atomic_write import write_atomically

Times = dict[bytes, int]
"""When each source file of kernels was last changed."""


def is_current() -> bool:
    try:
        times = msgspec.msgpack.decode(_path().read_bytes(), type=Times)
        return times == times_of(map(os.fsdecode, times))
    except (OSError, msgspec.DecodeError):
        return False


def write(times: Times) -> None:
    write_atomically(_path(), msgspec.msgpack.encode(times), durable=False, mode=0o644)


def times_of(sources: Iterable[str]) -> Times:
    return {os.fsencode(source): Path(source).stat().st_mtime_ns for source in sources}


def _path() -> Path:
    """Its name depends on all else that makes Numba compile again."""
    import numba
    from llvmlite import binding

    made_by = __file__, sys.version, numba.__version__, binding.get_host_cpu_name()
    return kernels.cache_folder() / f"compiled-{zlib.crc32(ascii(made_by).encode()):08x}"
