"""The baked file: a model, texture or sound whose arrays are used in place, through a memory map.

Layout: the header; the index, as MessagePack; the arrays, each on a 64-byte boundary.
"""

import struct
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from msgspec import MsgspecError, msgpack

from worldbridge.cache.disk.baked_header import HEADER, MAGIC, VERSION
from worldbridge.cache.disk.memory_map import map_file
from worldbridge.cache.errors import AssetError
from worldbridge.cache.types.audio import Audio
from worldbridge.cache.types.light import LIGHT
from worldbridge.cache.types.mesh import SKIN_WEIGHTS, VERTEX
from worldbridge.cache.types.model import PART, Model
from worldbridge.cache.types.texture import Texture

Asset = Model | Texture | Audio
_ALIGNMENT = 64
_RECORDS = {"vertex": VERTEX, "skin": SKIN_WEIGHTS, "part": PART, "light": LIGHT}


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
        data = map_file(path)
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
