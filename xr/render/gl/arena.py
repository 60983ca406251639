"""Ranges of a large buffer, which are reused once freed."""

from bisect import bisect
from typing import Any

import numpy as np

from worldbridge.scene_sync.graph.columns import grown
from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.gl.staging import StagingRing


class Ranges:
    """A first-fit allocator of ranges of integers."""

    def __init__(self) -> None:
        self.top = 0
        """Everything in use lies below this."""
        self._gaps: list[tuple[int, int]] = []

    def take(self, length: int) -> range:
        for index, (start, end) in enumerate(self._gaps):
            if end - start >= length:
                self._gaps[index : index + 1] = [(start + length, end)] * (end - start > length)
                return range(start, start + length)
        self.top += length
        return range(self.top - length, self.top)

    def give_back(self, taken: range) -> None:
        if not taken:
            return
        start, end = taken.start, taken.stop
        index = bisect(self._gaps, (start, end))
        if index < len(self._gaps) and self._gaps[index][0] == end:
            end = self._gaps.pop(index)[1]
        if index and self._gaps[index - 1][1] == start:
            index -= 1
            start = self._gaps.pop(index)[0]
        if end == self.top:
            self.top = start
        else:
            self._gaps.insert(index, (start, end))


class Arena(Ranges):
    """Ranges of items in a buffer, which grows to hold them."""

    def __init__(self, itemsize: int, binding: int | None = None) -> None:
        super().__init__()
        self.itemsize, self.buffer = itemsize, Buffer(binding)

    def take(self, length: int) -> range:
        taken = super().take(length)
        self.buffer.reserve(self.top * self.itemsize)
        return taken


class Table(Arena):
    """An arena of small rows that are written here, and sent together by `flush`."""

    def __init__(self, dtype: np.dtype[Any], binding: int) -> None:
        super().__init__(dtype.itemsize, binding)
        self.rows = np.zeros(0, dtype)
        self._dirty: range | None = None

    def add(self, rows: Any) -> range:
        taken = self.take(len(rows))
        self.rows = grown(self.rows, self.top)
        self.rows[taken.start : taken.stop] = rows
        dirty = self._dirty or taken
        self._dirty = range(min(dirty.start, taken.start), max(dirty.stop, taken.stop))
        return taken

    def flush(self, staging: StagingRing) -> None:
        if dirty := self._dirty:
            rows = self.rows[dirty.start : dirty.stop]
            staging.send(rows, self.buffer, dirty.start * self.itemsize)
        self._dirty = None
