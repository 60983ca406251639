"""Draco meshes. The decoder allocates whatever a header declares, so that is checked first."""

import io
from typing import Any

from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits

_POINT_CLOUD, _SEQUENTIAL, _HAS_METADATA = 0, 0, 0x8000


def decode(data: bytes, limits: Limits) -> Any:
    import DracoPy

    faces, points = declared_size(data)
    limits.check("triangles", max(faces, points // 3), "a Draco mesh has {} triangles")
    return DracoPy.decode(data)


def declared_size(data: bytes) -> tuple[int, int]:
    """Reads the numbers of faces and points from the header, by Draco's bitstream specification."""
    stream = _Stream(data)
    if stream.read(5) != b"DRACO":
        raise AssetError("its Draco data is damaged")
    version = stream.fixed(1), stream.fixed(1)
    kind, method, flags = stream.fixed(1), stream.fixed(1), stream.fixed(2)
    if version >= (1, 3) and flags & _HAS_METADATA:
        for _ in range(stream.varint()):
            stream.varint()  # the attribute that it describes
            stream.skip_metadata()
        stream.skip_metadata()
    if kind == _POINT_CLOUD:
        return 0, stream.fixed(4)
    first_with_varints = (2, 2) if method == _SEQUENTIAL else (2, 0)

    def count() -> int:
        return stream.varint() if version >= first_with_varints else stream.fixed(4)

    if method == _SEQUENTIAL:
        return count(), count()
    stream.fixed(1)  # the kind of traversal
    if version < (2, 2):
        count()  # vertices added by splitting
    points = count()
    return count(), points


class _Stream(io.BytesIO):
    def fixed(self, size: int) -> int:
        if len(data := self.read(size)) < size:
            raise AssetError("its Draco data is cut off")
        return int.from_bytes(data, "little")

    def varint(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise AssetError("its Draco data is damaged")

    def skip_metadata(self) -> None:
        for _ in range(self.varint()):
            self.read(self.fixed(1))
            self.read(self.varint())
        for _ in range(self.varint()):
            self.read(self.fixed(1))
            self.skip_metadata()
