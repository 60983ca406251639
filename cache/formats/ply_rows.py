"""Reads the rows of a PLY element into an array for each property."""

import struct
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.text_numbers import ranges

CUT_OFF = "the PLY file is shorter than it says: was it cut off?"
DOUBLE = np.dtype("<f8")

Columns = dict[str, NDArray[Any]]
"""An element's values by property. Lists are concatenated, with lengths under `NAME.sizes`."""


@dataclass
class Element:
    count: int
    properties: dict[str, list[np.dtype[Any]]] = field(default_factory=dict)
    """Each property's type or, for a list, the types of its length and its values."""


class Rows:
    """The data after the header. Text, which has no byte order, has been converted to doubles."""

    def __init__(self, data: memoryview, order: Literal["<", ">"] | None) -> None:
        self.data = data
        self._order = order

    def read(self, element: Element, start: int) -> tuple[Columns, int]:
        """Returns the rows that follow one another from an offset, and the offset after them."""
        if found := self._read_alike(element, start):
            return found
        edges = self._edges(element, start, element.count)
        if (gathered := self.gather(element, edges[:-1], edges[1:])) is None:
            raise AssetError(CUT_OFF)
        return gathered[0], int(edges[-1])

    def gather(
        self, element: Element, starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> tuple[Columns, NDArray[np.int64]] | None:
        """Returns the rows at these offsets and where each stopped, or None if one overruns."""
        columns, at = {}, starts
        for name, kinds in element.properties.items():
            first, last = self._stored(kinds[0]), self._stored(kinds[-1])
            if (at + first.itemsize > ends).any():
                return None
            values, at = self._at_every_byte(first)[at], at + first.itemsize
            if len(kinds) > 1:
                if not ((values >= 0) & (values <= (ends - at) // last.itemsize)).all():
                    return None
                sizes = columns[f"{name}.sizes"] = values.astype(np.int64)
                values = self._at_every_byte(last)[ranges(at, sizes, last.itemsize)]
                at = at + sizes * last.itemsize
            columns[name] = self._declared(values, kinds[-1])
        return columns, at

    def _read_alike(self, element: Element, start: int) -> tuple[Columns, int] | None:
        """Reads the rows as one array if their lists have one length throughout, as most do."""
        length = int(self._edges(element, start, 1)[1]) - start
        if start + length * element.count > len(self.data):
            return None
        fields, at = [], start
        for name, kinds in element.properties.items():
            first, last, size = self._stored(kinds[0]), self._stored(kinds[-1]), 1
            if len(kinds) > 1:
                fields.append((f"{name}.sizes", first, (1,)))
                size, at = int(self._at_every_byte(first)[at]), at + first.itemsize
            if size < 0:
                return None
            fields.append((name, last, (size,)))
            at += size * last.itemsize
        rows = np.frombuffer(self.data, np.dtype(fields), element.count, start)
        columns = {}
        for name, kinds in element.properties.items():
            if len(kinds) > 1:
                sizes = columns[f"{name}.sizes"] = rows[f"{name}.sizes"].astype(np.int64).ravel()
                if (sizes != sizes[0]).any():
                    return None
            columns[name] = self._declared(rows[name], kinds[-1]).ravel()
        return columns, start + rows.nbytes

    def _edges(self, element: Element, start: int, count: int) -> NDArray[np.int64]:
        """Steps over rows, and returns the offset of each and the offset after the last."""
        lists, fixed = [], 0
        for kinds in element.properties.values():
            first, last = self._stored(kinds[0]), self._stored(kinds[-1])
            if len(kinds) > 1:
                unpack = struct.Struct((self._order or "<") + first.char).unpack_from
                lists.append((fixed, unpack, first.itemsize, last.itemsize))
            fixed = 0 if len(kinds) > 1 else fixed + first.itemsize
        edges, at, data = [start], start, self.data
        if count > len(data) - start:
            raise AssetError(CUT_OFF)
        try:
            for _ in range(count):
                for before, unpack, head, item in lists:
                    at += before + head + item * abs(int(unpack(data, at + before)[0]))
                at += fixed
                edges.append(at)
        except (struct.error, OverflowError, ValueError):
            raise AssetError(CUT_OFF) from None
        if at > len(data):
            raise AssetError(CUT_OFF)
        return np.array(edges)

    def _at_every_byte(self, kind: np.dtype[Any]) -> NDArray[Any]:
        """Returns a view in which item n is the value that starts at byte n."""
        return np.ndarray(max(len(self.data) - kind.itemsize + 1, 0), kind, self.data, 0, (1,))

    def _stored(self, kind: np.dtype[Any]) -> np.dtype[Any]:
        return kind.newbyteorder(self._order) if self._order else DOUBLE

    def _declared(self, values: NDArray[Any], kind: np.dtype[Any]) -> NDArray[Any]:
        """Converts values to their declared type. Text keeps every digit that it was given."""
        return values.astype(DOUBLE if kind.kind == "f" and not self._order else kind)
