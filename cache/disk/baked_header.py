"""The header of a baked file. It needs no NumPy, so the asset process starts quickly."""

import struct
import zlib
from pathlib import Path

VERSION = 5
"""Raise it when a loader's results change: entries are then baked again from their downloads."""

MAGIC = b"WBBAKED\n"
HEADER = struct.Struct("<8sIII")
"""Magic, version, the index's length, and the CRC-32 of all that follows."""


def intact(path: Path) -> bool:
    with path.open("rb") as file:
        header, found = file.read(HEADER.size), 0
        while block := file.read(1 << 20):
            found = zlib.crc32(block, found)
    if len(header) < HEADER.size:
        return False
    magic, version, _, checksum = HEADER.unpack(header)
    return bool((magic, version, checksum) == (MAGIC, VERSION, found))
