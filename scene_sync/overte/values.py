"""How an entity's property values are encoded, and plans that read many in few steps."""

import struct
from collections.abc import Callable, Container
from operator import itemgetter
from typing import Any, NamedTuple

from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.protocols import ENUMS, Property

_FIXED = {
    "bool": "?",
    "u8": "B",
    "u16": "H",
    "u32": "I",
    "u64": "Q",
    "f32": "f",
    "vec2": "ff",
    "vec3": "fff",
    "color": "BBB",
    "quat": "HHHH",
    "aacube": "ffff",
    "rect": "iiii",
    "sampler": "ffffIBBBBBBBB",
}


def _quaternion(packed: tuple[int, ...]) -> tuple[float, ...]:
    x, y, z, w = packed
    return x / 32767.5 - 1, y / 32767.5 - 1, z / 32767.5 - 1, w / 32767.5 - 1


def _rectangle(edges: tuple[int, ...]) -> tuple[int, ...]:
    """Packets give its first and last pixels, where exports and scripts give its size."""
    left, top, right, bottom = edges
    return left, top, right - left + 1, bottom - top + 1


def _guids(data: bytes) -> tuple[bytes, ...]:
    """A list of UUIDs is raw memory, in which the first three groups are little-endian."""
    return tuple(
        a[::-1] + b[::-1] + c[::-1] + d for a, b, c, d in struct.iter_unpack("4s2s2s8s", data)
    )


def _uuid(data: bytes) -> bytes | None:
    return data if len(data) == 16 and any(data) else None


Measure = Callable[[bytes, int, int], int]
"""From the data, a place in it and a count of items, to their size."""


def _size_of_strings(data: bytes, start: int, count: int) -> int:
    at = start
    for _ in range(count):
        at += 2 + struct.unpack_from("<H", data, at)[0]
    return at - start


def _strings(data: bytes) -> tuple[str, ...]:
    found, at = [], 0
    while at < len(data):
        end = at + _size_of_strings(data, at, 1)
        found.append(data[at + 2 : end].decode(errors="replace"))
        at = end
    return tuple(found)


# After a u16 count: the size of an item, or how to measure them all; and how to read them.
_COUNTED: dict[str, tuple[int | Measure, Callable[[bytes], Any]]] = {
    "string": (1, lambda data: data.decode(errors="replace")),
    "bytes": (1, bytes),
    "simulationOwner": (1, bytes),
    "uuid": (1, _uuid),
    "uuid[]": (16, _guids),
    "f32[]": (4, lambda data: struct.unpack(f"<{len(data) // 4}f", data)),
    "vec3[]": (12, lambda data: tuple(struct.iter_unpack("<fff", data))),
    "quat[]": (8, lambda data: tuple(map(_quaternion, struct.iter_unpack("<HHHH", data)))),
    "bool[]": (lambda _data, _at, count: (count + 7) // 8, bytes),
    "string[]": (_size_of_strings, _strings),
}


class _Step(NamedTuple):
    """A run of fixed-size values, and the counted one that ends it."""

    unpack: Callable[[bytes, int], tuple[Any, ...]]
    size: int
    unit: int | Measure
    read: Callable[[bytes], Any] | None
    empty: Any


class ReadPlan:
    """Reads one sequence of properties, and skips those that are not wanted."""

    def __init__(self, present: list[Property], wanted: Container[str]) -> None:
        self._steps: list[_Step] = []
        self._names: list[str] = []
        self._conversions: list[tuple[str, Callable[[Any], Any]]] = []
        places: list[int | slice] = []
        run, filled = "<", 0
        for name, _, encoding, enum in present:
            keep, codes = name in wanted, _FIXED.get(encoding)
            width = len(codes or "H")
            if keep:
                self._names.append(name)
                places.append(filled if width == 1 else slice(filled, filled + width))
                filled += width
                if conversion := _conversion(encoding, enum):
                    self._conversions.append((name, conversion))
            if codes:
                run += codes if keep else f"{struct.calcsize('<' + codes)}x"
                continue
            unit, read = _COUNTED[encoding]
            layout, run = struct.Struct(run + "H"), "<"
            self._steps.append(
                _Step(layout.unpack_from, layout.size, unit, read if keep else None, read(b""))
            )
        self._tail = struct.Struct(run)
        # The spare items make the result a tuple, however few are wanted.
        self._pick = itemgetter(*places, slice(0), slice(0))

    def read(self, data: bytes, at: int) -> tuple[Properties, int]:
        """The values, and where they end. Raises struct.error if the data ends first."""
        flat: list[Any] = []
        for unpack, size, unit, read, empty in self._steps:
            flat += unpack(data, at)
            at += size
            if count := flat.pop():
                length = count * unit if isinstance(unit, int) else unit(data, at, count)
                if read:
                    flat.append(read(data[at : at + length]))
                at += length
            elif read:
                flat.append(empty)
        flat += self._tail.unpack_from(data, at)
        values = dict(zip(self._names, self._pick(tuple(flat)), strict=False))
        for name, convert in self._conversions:
            values[name] = convert(values[name])
        return values, at + self._tail.size


def write_value(value: Any, encoding: str) -> bytes:
    """Encodes a value of a fixed size, or one that is given as bytes."""
    if encoding == "quat":
        value = tuple(int((min(max(part, -1), 1) + 1) * 32767.5) for part in value)
    if codes := _FIXED.get(encoding):
        return struct.pack("<" + codes, *(value if len(codes) > 1 else (value,)))
    return struct.pack(f"<H{len(value)}s", len(value), value)


def _conversion(encoding: str, enum: str) -> Callable[[Any], Any] | None:
    if names := ENUMS.get(enum):
        return lambda number: names[number] if number < len(names) else names[0]
    return {"quat": _quaternion, "rect": _rectangle}.get(encoding)
