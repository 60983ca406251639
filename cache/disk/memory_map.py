"""Maps a file for as long as any array refers to it.

Python's mmap would hold a descriptor open for each of thousands of assets. Unmapping can take a
millisecond for every 3 MB, so for a large file a thread does it, which holds no GIL meanwhile.
"""

import ctypes
import mmap
import os
import threading
import weakref
from functools import cache
from pathlib import Path
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

_SLOW_TO_UNMAP = 1 << 20

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def map_file(path: Path) -> NDArray[np.uint8]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        size = os.fstat(descriptor).st_size
        address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_PRIVATE, descriptor, 0)
    finally:
        os.close(descriptor)
    if address == ctypes.c_void_p(-1).value:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return np.asarray(_Mapping(address, size))


class _Mapping:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, True),
            "version": 3,
        }
        if size < _SLOW_TO_UNMAP:
            weakref.finalize(self, _libc.munmap, address, size)
        else:
            weakref.finalize(self, _unmapping_queue().put, (address, size))


@cache
def _unmapping_queue() -> SimpleQueue[tuple[int, int]]:
    """Starts the thread that serves it. No other kind of queue is safe to fill in a finalizer."""
    queue: SimpleQueue[tuple[int, int]] = SimpleQueue()

    def unmap() -> None:
        while True:
            _libc.munmap(*queue.get())

    threading.Thread(target=unmap, name="unmapping", daemon=True).start()
    return queue
