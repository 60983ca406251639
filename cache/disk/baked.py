"""The baked file: a model, texture or sound whose arrays are used in place, through a memory map.

Layout: the header; the index, as MessagePack; the arrays, each on a 64-byte boundary.
"""

import ctypes
import mmap
import os
import struct
import weakref
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from msgspec import MsgspecError, msgpack
from numpy.typing import NDArray

from worldbridge.cache.disk.baked_header import HEADER, MAGIC, VERSION
from worldbridge.cache.errors import AssetError
from worldbridge.cache.types.audio import Audio
from worldbridge.cache.types.light import LIGHT
from worldbridge.cache.types.mesh import SKIN_WEIGHTS, VERTEX
from worldbridge.cache.types.model import PART, Model
from worldbridge.cache.types.texture import Texture

Asset = Model | Texture | Audio
_ALIGNMENT = 64
_RECORDS = {"vertex": VERTEX, "skin": SKIN_WEIGHTS, "part": PART, "light": LIGHT}

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


@dataclass(frozen=True, slots=True)
class _Index:
    model: Model | None = None
    texture: Texture | None = None
    audio: Audio | None = None


def write(file: BinaryIO, asset: Asset, *, lasting: bool = True) -> None:
    """Writes an asset. Only a `lasting` file, which later runs may read, gets a checksum."""
    blocks: list[bytes | memoryview] = []
    size = 0

    def place(array: Any) -> Any:
        nonlocal size
        if isinstance(array, np.generic):
            return array.item()
        kind = next((n for n, dtype in _RECORDS.items() if dtype == array.dtype), array.dtype.str)
        entry = size, kind, array.shape
        padding = bytes(-array.nbytes % _ALIGNMENT)
        blocks.extend((np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, padding))
        size += array.nbytes + len(padding)
        return entry

    content = _Index(
        asset if isinstance(asset, Model) else None,
        asset if isinstance(asset, Texture) else None,
        asset if isinstance(asset, Audio) else None,
    )
    index = msgpack.encode(content, enc_hook=place)
    blocks[:0] = index, bytes(-(HEADER.size + len(index)) % _ALIGNMENT)
    checksum = 0
    for block in blocks if lasting else ():
        checksum = zlib.crc32(block, checksum)
    file.write(HEADER.pack(MAGIC, VERSION, len(index), checksum))
    file.writelines(blocks)


def read(path: Path) -> Asset:
    def view(_: object, entry: Any) -> Any:
        offset, kind, shape = entry
        return np.ndarray(shape, _RECORDS.get(kind, kind), data, start + offset)

    try:
        data = _mapped(path)
        end = HEADER.size + HEADER.unpack_from(data.data)[2]
        start = end + -end % _ALIGNMENT
        index = msgpack.decode(data[HEADER.size : end].data, type=_Index, dec_hook=view)
    except (OSError, TypeError, ValueError, struct.error, MsgspecError) as error:
        raise AssetError(f"its cached copy cannot be read: {error}") from None
    if index.audio:
        return replace(index.audio, path=str(path))
    if (asset := index.model or index.texture) is None:
        raise AssetError("its cached copy cannot be read: it holds nothing")
    return asset


def _mapped(path: Path) -> NDArray[np.uint8]:
    """Maps a file. Python's mmap would hold a descriptor open for each of thousands of assets."""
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
        weakref.finalize(self, _libc.munmap, address, size)
